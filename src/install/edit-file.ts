import { decodeText } from "../util/encoding.ts";
import { type Change, planAndApply } from "./changes.ts";
import { withLock } from "./lock.ts";
import { behindLinks, bytesOf } from "./user-files.ts";

/** Edits a user's text file with the care that an install takes, and saves it as UTF-8. Says whether it changed. */
export async function editFile(path: string, edit: (text: string) => string): Promise<boolean> {
  const plan = (): { changes: Change[] } => {
    const before = bytesOf(path);
    try {
      const text = before ? decodeText(before) : "";
      const content = edit(text);
      return { changes: content === text ? [] : [{ path, content, before }] };
    } catch (error) {
      throw new Error(`${path} is left untouched: ${(error as Error).message}`);
    }
  };
  // An edit that changes nothing needs no lock, and so no right to write.
  if (plan().changes.length === 0) return false;
  return (await withLock(behindLinks(path), () => planAndApply(plan))).changes.length > 0;
}
