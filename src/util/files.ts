// Reading and writing files, for code that must go on when a file is missing or a disk is read-only.
import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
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

export const PRIVATE_FILE = 0o600;
export const PRIVATE_FOLDER = 0o700;

/** Runs a write, and again after making the folder if that was missing. */
export function inFolderOf<T>(path: string, write: () => T): T {
  try {
    return write();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    mkdirSync(dirname(path), { recursive: true, mode: PRIVATE_FOLDER });
    return write();
  }
}

/** Writes a file beside `path`, then moves it there, so that nobody ever reads a half-written file. */
export function writeAtomically(path: string, content: string | Uint8Array): void {
  const temporary = `${path}.${process.pid}-${Math.random().toString(36).slice(2)}.tmp`;
  try {
    inFolderOf(path, () => writeFileSync(temporary, content, { mode: PRIVATE_FILE }));
    renameSync(temporary, path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOTDIR") rmSync(temporary, { force: true });
    throw error;
  }
}

/** Saves state that we can work without. Errors, such as a read-only or full disk, are ignored. */
export function saveState(path: string, content: string): void {
  try {
    writeAtomically(path, content);
  } catch {}
}

/** Creates a marker file. True for the first process that does so, and for every process if it cannot be written. */
export function claim(path: string): boolean {
  // Asking is quicker than a write that fails.
  if (existsSync(path)) return false;
  try {
    inFolderOf(path, () => writeFileSync(path, "", { flag: "wx", mode: PRIVATE_FILE }));
    return true;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "EEXIST";
  }
}

export function listFolder(path: string): string[] {
  try {
    return readdirSync(path).sort();
  } catch {
    return [];
  }
}

export function removeOlderThan(folder: string, days: number): void {
  const oldest = Date.now() - days * 86_400_000;
  for (const name of listFolder(folder)) {
    try {
      if (statSync(join(folder, name)).mtimeMs < oldest) rmSync(join(folder, name), { recursive: true });
    } catch {
      // Another hook got there first, or the disk is read-only.
    }
  }
}
