import { closeSync, openSync, readFileSync, readSync, statSync } from "node:fs";
import { unlessThrown } from "./values.ts";

/** A file error in a few words, for messages. */
export function causeOf(error: unknown): string {
  const { code, message } = error as NodeJS.ErrnoException;
  if (code === "ENOENT") return "there is no such file";
  return code === "EISDIR" ? "it is a folder" : (code ?? message);
}

/** A file's size. It is 0 for a missing file, and for a pipe or device, which might never end. */
export function bytesIn(path: string): number {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() ? stats.size : 0;
  } catch {
    return 0;
  }
}

/** Returns fewer bytes if the file ends before `end`. */
export function readRange(path: string, start: number, end: number): Buffer {
  const bytes = Buffer.allocUnsafe(Math.max(0, end - start));
  const descriptor = openSync(path, "r");
  try {
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, start));
  } finally {
    closeSync(descriptor);
  }
}

/** Returns `undefined` when there is no such file, and throws for any other failure. */
export function readBytes(path: string): Uint8Array | undefined {
  try {
    return readFileSync(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    throw new Error(`cannot read ${path}: ${causeOf(error)}`);
  }
}

/** Reads state that can be rebuilt. A file that cannot be read counts as missing. */
export function readState(path: string): string | undefined {
  return unlessThrown(() => readFileSync(path, "utf8"));
}

/** A short, non-cryptographic hash that is safe to use in a file name. */
export function fingerprint(content: string | Uint8Array): string {
  return Bun.hash(content).toString(36);
}
