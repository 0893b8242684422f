import { statePath } from "../state/config/environment.ts";
import { listFolder } from "../util/files.ts";
import { dig, tryParse } from "../util/values.ts";
import { tryReadText } from "./user-files.ts";

const RECEIPT_FORMAT = 1;

/** The record of one install: what `uninstall` must know and cannot learn from the installed files. */
export interface Receipt {
  host: string;
  folder: string;
  createdFolders: string[];
  /** The settings text without our entries (`null` if there was no file), and the hash of the text with them. */
  settings?: { before: string | null; after: string } | undefined;
}

export function sha256(text: string): string {
  return new Bun.CryptoHasher("sha256").update(text).digest("hex");
}

export const receiptsFolder = (): string => statePath("installs");

export function receiptPath(host: string, folder: string): string {
  return `${receiptsFolder()}/${host}-${sha256(folder).slice(0, 16)}.json`;
}

function readAt(path: string): Receipt | undefined {
  const stored = tryParse(tryReadText(path) ?? "");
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
