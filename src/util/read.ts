import { closeSync, openSync, readFileSync, readSync, statSync } from "node:fs";
import { unlessThrown } from "./values.ts";

/** The one wording of a file error. */
export function causeOf(error: unknown): string {
  const { code, message } = error as NodeJS.ErrnoException;
  if (code === "ENOENT") return "there is no such file";
  return code === "EISDIR" ? "it is a folder" : (code ?? message);
}

/** A file's size, and 0 for what is absent or, like a pipe or a device, might never end. */
export function bytesIn(path: string): number {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() ? stats.size : 0;
  } catch {
    return 0;
  }
}

/** Gives less than was asked for where the file ends sooner. */
export function readRange(path: string, start: number, end: number): Buffer {
  const bytes = Buffer.allocUnsafe(Math.max(0, end - start));
  const descriptor = openSync(path, "r");
  try {
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, start));
  } finally {
    closeSync(descriptor);
  }
}

/** Gives `undefined` when there is no such file, and throws for any other failure. */
export function readBytes(path: string): Uint8Array | undefined {
  try {
    return readFileSync(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    throw new Error(`cannot read ${path}: ${causeOf(error)}`);
  }
}

/** For state that is replaced whole and can be rebuilt: a file that cannot be read is as good as absent. */
export function readState(path: string): string | undefined {
  return unlessThrown(() => readFileSync(path, "utf8"));
}

/** A short, file-safe name for any text. */
export function fingerprint(content: string | Uint8Array): string {
  return Bun.hash(content).toString(36);
}
