import { isBrokenPath } from "../fields.ts";
import { mapText } from "../map-tree.ts";
import { Refusal } from "../refusal.ts";
import type { Finding } from "../types.ts";
import type { CallRule } from "./rule.ts";

const DETAIL =
  "holds a line break, which would become part of the name. Send the path on one line, with nothing around it";

/** It only refuses: a call that deletes a junk file `a.md\n` would, once trimmed, delete the real `a.md`. */
export const pathLineBreak: CallRule<"path-line-break"> = {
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
