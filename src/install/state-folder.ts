// What `install` keeps in the state folder: the copy of the binary that hosts run, and a receipt for each install.
import { accessSync, constants, existsSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join, resolve, sep } from "node:path";
import { statePath } from "../state/config/environment.ts";
import { listFolder } from "../util/files.ts";
import { dig, unlessThrown } from "../util/values.ts";
import { tryReadJson } from "./user-files.ts";

/** Hosts run this copy, which keeps working after an npm upgrade, a moved checkout or a deleted download. */
export function installedBinary(): string {
  return resolve(statePath("bin", process.platform === "win32" ? "tool-repair.exe" : "tool-repair"));
}

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function isThisBuild(path: string): boolean {
  if (!existsSync(path) || statSync(path).size !== statSync(process.execPath).size) return false;
  return readFileSync(path).equals(readFileSync(process.execPath));
}

/** The binary that a project's wiring would run: the installed one, or else one on the PATH outside the project. */
export function findBinary(): string | undefined {
  if (isExecutable(installedBinary())) return installedBinary();
  const isOutside = (folder: string): boolean => isAbsolute(folder) && !(folder + sep).startsWith(process.cwd() + sep);
  const PATH = (process.env.PATH ?? "").split(delimiter).filter(isOutside).join(delimiter);
  return Bun.which("tool-repair", { PATH }) ?? undefined;
}

/** Lets a project's wiring find the binary in a temporary state folder. Without the link, it searches the PATH. */
export function linkBinaryInto(state: string): void {
  unlessThrown(() => symlinkSync(dirname(installedBinary()), join(state, "bin"), "junction"));
}

const RECEIPT_FORMAT = 1;

/** The record of one install: what `uninstall` must know and cannot learn from the installed files. */
export interface Receipt {
  host: string;
  folder: string;
  createdFolders: string[];
  /** The settings text without our entries (`null` if there was no file), and the hash of the text with them. */
  settings?: { before: string | null; after: string } | undefined;
}

export function sha256(content: string | Buffer): string {
  return new Bun.CryptoHasher("sha256").update(content).digest("hex");
}

export const receiptsFolder = (): string => statePath("installs");

export function receiptPath(host: string, folder: string): string {
  return `${receiptsFolder()}/${host}-${sha256(folder).slice(0, 16)}.json`;
}

function readAt(path: string): Receipt | undefined {
  const stored = tryReadJson(path);
  return dig(stored, "version") === RECEIPT_FORMAT ? (stored as Receipt) : undefined;
}

export function readReceipt(host: string, folder: string): Receipt | undefined {
  return readAt(receiptPath(host, folder));
}

export function allReceipts(): Receipt[] {
  return listFolder(receiptsFolder()).flatMap((name) => readAt(`${receiptsFolder()}/${name}`) ?? []);
}

export function receiptText(receipt: Receipt): string {
  return JSON.stringify({ version: RECEIPT_FORMAT, ...receipt });
}
