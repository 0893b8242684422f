// Reads the user's own files, and makes folders with the right owner.

import {
  chownSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmdirSync,
  statSync,
} from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { causeOf, PRIVATE_FOLDER } from "../util/files.ts";
import { decodeText } from "../util/input.ts";
import { tryParse, unlessThrown } from "../util/values.ts";

/** Returns `null` if there is no such file. */
export function bytesOf(path: string): Buffer | null {
  try {
    return existsSync(path) ? readFileSync(path) : null;
  } catch (error) {
    throw new Error(`cannot read ${path}: ${causeOf(error)}`);
  }
}

/** A file's text without its byte order mark. A file that does not exist is empty. */
export function readText(path: string, bytes = bytesOf(path)): string {
  if (bytes?.includes(0)) throw new Error("it is UTF-16, which the host does not read; save it as UTF-8");
  return bytes ? decodeText(bytes) : "";
}

/** Like `readText`, but gives `undefined` for a file that is missing or cannot be read. */
export function tryReadText(path: string): string | undefined {
  return unlessThrown(() => (statSync(path).isFile() ? readText(path) : undefined));
}

export function tryReadJson(path: string): unknown {
  return tryParse(tryReadText(path) ?? "");
}

/** The file at the end of any symlinks, even if it does not exist yet. Writing there keeps the links. */
export function followLinks(path: string): string {
  const entry = existsSync(dirname(path)) ? lstatSync(path, { throwIfNoEntry: false }) : undefined;
  if (!entry) return path;
  // `realpath` of the file itself fails if another command replaces it just then.
  const folder = realpathSync(dirname(path));
  return entry.isSymbolicLink() ? followLinks(resolve(folder, readlinkSync(path))) : resolve(folder, basename(path));
}

/** Gives `path` the owner and group of `model`, and says whether that was allowed. */
export function copyOwner(model: string, path: string): boolean {
  const [wanted, actual] = [statSync(model), statSync(path)];
  try {
    if (wanted.uid !== actual.uid || wanted.gid !== actual.gid) chownSync(path, wanted.uid, wanted.gid);
    return true;
  } catch {
    return false;
  }
}

/** The folders above `path` that do not exist, innermost first. */
export function missingFolders(path: string): string[] {
  const folder = dirname(path);
  return existsSync(folder) ? [] : [folder, ...missingFolders(folder)];
}

/** Makes the missing folders above `path`, each owned like its parent, and lists them in `created` for the clean-up. */
export function makeFoldersFor(path: string, created: string[]): void {
  for (const folder of missingFolders(path).reverse()) {
    created.push(folder);
    mkdirSync(folder, { recursive: true, mode: PRIVATE_FOLDER });
    copyOwner(dirname(folder), folder);
  }
}

/** Removes inner folders first. One that is not empty, or is already gone, is passed over. */
export function removeIfEmpty(folders: readonly string[]): void {
  for (const folder of folders.toSorted((a, b) => b.length - a.length)) unlessThrown(() => rmdirSync(folder));
}
