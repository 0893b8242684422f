// Refuses a path that holds a line break. It is not trimmed, because a call that deletes a junk file `a.md\n` would
// then delete the real `a.md`.
import { Refusal } from "../errors.ts";
import { mapText } from "../json/tree.ts";
import { isPath, nameEndsIn } from "../names.ts";
import type { Finding } from "../types.ts";
import type { CallRule } from "./rule.ts";

/** A field such as `env_file` may hold the file itself. */
const FILE_WORD = /(?:^| )files?$/;
const FILE_NAME = /^[^\s=]+(?:[\r\n]+[^\s=]*)?\.\w{1,5}$/;
const LONGEST_FILE_NAME = 1024;
/** The first line of an SVG path, or of prose. */
const NAMES_NO_FILE = /^[Mm] ?-?[\d.]+[ ,]|^(?!.*(?:[/\\]|\.\w+$)).* /;

/** Whether text that is meant as one path holds a line break. */
export function isBrokenPath(name: string, text: string, isItem: boolean): boolean {
  if (!(text.includes("\n") || text.includes("\r")) || !isPath(name)) return false;
  // One string for `paths` may hold one on each line.
  if (!isItem && /s$/i.test(name)) return false;
  const start = text.trim().slice(0, LONGEST_FILE_NAME);
  if (nameEndsIn(FILE_WORD, name)) return start.length < LONGEST_FILE_NAME && FILE_NAME.test(start);
  const [firstLine = ""] = start.split(/[\r\n]/, 1);
  return firstLine === start || !NAMES_NO_FILE.test(firstLine);
}

const DETAIL =
  "holds a line break, which would become part of the name. Send the path on one line, with nothing around it";

export const pathLineBreak: CallRule = {
  name: "path-line-break",
  cause: "holds a line break",
  lesson: "send a path on one line",
  problem: "line-break",
  stage: "after",
  apply(root) {
    const findings: Finding[] = [];
    mapText(root, {
      value(text, name, path) {
        if (!isBrokenPath(name, text, /\/\d+$/.test(path))) return text;
        // `"C:\new"` is valid JSON, and holds a line break.
        const hint = /^[A-Za-z]:|\\/.test(text) ? ", and write each backslash as \\\\" : "";
        findings.push({ kind: "line-break", path, detail: DETAIL + hint });
        return text;
      },
    });
    if (findings.length > 0) throw new Refusal(findings);
    return undefined;
  },
};
