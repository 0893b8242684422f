// Turns the verdicts on a call's replacements into the call's outcome.
import { repairEdit } from "../../engine/edits/repair-edit.ts";
import { occurrences } from "../../engine/edits/text.ts";
import type { Outcome } from "../../engine/types.ts";
import type { Judged, Judging } from "./judge-in-order.ts";
import { withStrings } from "./with-strings.ts";

/** Whether the model has seen each line of the file that the repaired old text touches. */
function isSeen({ oldText, edit: { text, mayShow } }: Judged): boolean {
  const lines = text.split(/\r?\n/);
  const plain = lines.join("\n");
  const part = oldText.replaceAll("\r\n", "\n").trim();
  const first = plain.slice(0, occurrences(plain, part, 1)[0]).split("\n").length - 1;
  return lines.slice(first, first + part.split("\n").length).every((line) => mayShow?.(line));
}

export function outcomeOf(before: Outcome, all: readonly Judged[], { name, canRewriteText }: Judging): Outcome {
  const rejected = all.find(({ status }) => status === "rejected");
  if (rejected) {
    const { repairs, arguments: text } = before;
    return {
      ...before,
      status: "rejected",
      repairs: [],
      message: rejected.message,
      problems: [{ kind: "edit", path: rejected.sent.oldPointer }],
      ...(repairs.length > 0 && { partial: { arguments: text, repairs } }),
    };
  }
  const repaired = all.filter(({ status }) => status === "repaired");
  const [first] = repaired;
  if (!first) return before;
  const strings = repaired.flatMap(({ sent, oldText, newText }): [string, string][] => [
    [sent.oldPointer, oldText],
    [sent.newPointer, newText],
  ]);
  const changes = repaired.map(({ sent }) => ({
    rule: "edit" as const,
    path: sent.oldPointer,
    detail: "the file has other white space, backslashes or quote marks there",
  }));
  const outcome = withStrings(before, name, strings, changes);
  // Where the repair is applied, the message is needed only for a warning. A command hook shows the corrected call
  // instead, unless that holds lines which the model has not seen.
  if (canRewriteText) return { ...outcome, message: before.message };
  const isShown = outcome.message?.includes(outcome.arguments) && repaired.every(isSeen);
  return isShown ? outcome : { ...outcome, message: repairEdit({ ...first.edit, mayRepair: false }).message };
}
