import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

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
