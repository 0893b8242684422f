import { existsSync, lstatSync, readFileSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { statePath } from "../config/home.ts";
import { decodeText, encodingOf } from "../util/encoding.ts";
import { PRIVATE_FILE, writeAtomically } from "../util/files.ts";

const BOM = "\ufeff";

/** A file's exact text, byte order mark included, or `undefined` if it does not exist. */
export function readText(path: string): string | undefined {
  if (!existsSync(path)) return undefined;
  const bytes = readFileSync(path);
  if (encodingOf(bytes) !== "utf-8") throw new Error("it is UTF-16, which the host does not read; save it as UTF-8");
  const text = decodeText(bytes);
  return bytes[0] === 0xef && bytes[1] === 0xbb ? BOM + text : text;
}

/** For files that are only looked through, where one that cannot be read says nothing. */
export function peekText(path: string): string | undefined {
  try {
    return statSync(path).isFile() ? readText(path) : undefined;
  } catch {
    return undefined;
  }
}

export function withoutBom(text: string): string {
  return text.startsWith(BOM) ? text.slice(1) : text;
}

export function keepingBom(text: string, edit: (text: string) => string): string {
  return text.startsWith(BOM) ? BOM + edit(text.slice(1)) : edit(text);
}

/** Where a write must land for a symlink to stay one, even if it points at nothing yet. */
export function behindLinks(path: string): string {
  if (existsSync(path)) return realpathSync(path);
  const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? behindLinks(resolve(realpathSync(dirname(path)), readlinkSync(path))) : path;
}

export function writeKeepingMode(path: string, text: string, modeIfNew = PRIVATE_FILE): void {
  const real = behindLinks(path);
  writeAtomically(real, text, existsSync(real) ? statSync(real).mode & 0o7777 : modeIfNew);
}

/** Backups stay private and out of the project, since settings can hold keys. */
export function backUp(path: string): string {
  const backup = statePath("backups", `${basename(path)}.${new Date().toISOString().replace(/[:.]/g, "-")}.bak`);
  writeAtomically(backup, readFileSync(path));
  return backup;
}
