// Reading the user's own files exactly, and making folders with the right owner.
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
import { unlessThrown } from "../util/values.ts";

const BOM = "\ufeff";

/** Windows refuses to replace or remove what another program has open, even if only for a moment. */
export function isInUse(error: unknown): boolean {
  return (
    process.platform === "win32" && ["EPERM", "EACCES", "EBUSY"].includes(String((error as NodeJS.ErrnoException).code))
  );
}

/** Returns `null` if there is no such file. */
export function bytesOf(path: string): Buffer | null {
  try {
    return existsSync(path) ? readFileSync(path) : null;
  } catch (error) {
    throw new Error(`cannot read ${path}: ${causeOf(error)}`);
  }
}

/** Decodes a file so that writing the text gives the same bytes again, byte order mark included. */
export function exactText(bytes: Buffer): string {
  if (bytes.includes(0)) throw new Error("it is UTF-16, which the host does not read; save it as UTF-8");
  const text = decodeText(bytes);
  return bytes[0] === 0xef && bytes[1] === 0xbb ? BOM + text : text;
}

/** A file's exact text, or `undefined` if it does not exist. */
export function readText(path: string): string | undefined {
  const bytes = bytesOf(path);
  return bytes ? exactText(bytes) : undefined;
}

/** Like `readText`, but a file that cannot be read counts as missing. */
export function tryReadText(path: string): string | undefined {
  return unlessThrown(() => (statSync(path).isFile() ? readText(path) : undefined));
}

export function withoutBom(text: string): string {
  return text.startsWith(BOM) ? text.slice(1) : text;
}

export function keepingBom(text: string, edit: (text: string) => string): string {
  return text.startsWith(BOM) ? BOM + edit(text.slice(1)) : edit(text);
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

export function removeIfEmpty(folders: readonly string[]): void {
  for (const folder of folders.toSorted((a, b) => b.length - a.length)) {
    try {
      rmdirSync(folder);
    } catch {
      // It is not empty, or is already gone.
    }
  }
}
