// Turns what is found of a call's replacements into its outcome.
import { repairEdit } from "../../engine/edits/repair-edit.ts";
import { occurrences } from "../../engine/edits/search.ts";
import type { Outcome } from "../../engine/types.ts";
import type { Replacement } from "./file-use.ts";
import { type Judged, type Judging, judgeAll, MAX_REPLACEMENTS, textAfter } from "./judge-in-order.ts";
import type { Foreseen } from "./pending-files.ts";
import { withStrings } from "./with-strings.ts";

interface Finding {
  all: Judged[];
  next: Foreseen;
}

const hasStatus = (all: readonly Judged[], wanted: Judged["status"]): boolean =>
  all.some(({ status }) => status === wanted);

/** Judges a call against the file as the reply's earlier calls leave it, if there were any. */
export function judgeInOrder(
  text: string,
  foreseen: Foreseen | undefined,
  replacements: readonly Replacement[],
  judging: Judging,
): Finding | undefined {
  const current = foreseen ? foreseen() : text;
  if (current === undefined || replacements.length > MAX_REPLACEMENTS) return undefined;
  const all = judgeAll(current, replacements, judging);
  if (current !== text && all.some(({ status }) => status !== "valid")) {
    // An earlier call may be denied, or be of an attempt that was dropped. Then this one must work as it would have.
    const alone = judgeAll(text, replacements, judging);
    const worksAlone = !hasStatus(alone, "rejected") && textAfter(text, alone) !== undefined;
    if (worksAlone && (hasStatus(all, "rejected") || !hasStatus(alone, "repaired"))) return undefined;
  }
  return { all, next: () => textAfter(current, all) };
}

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
  // Where the repair is applied, the message is heard only for a warning.
  if (canRewriteText) return { ...outcome, message: before.message };
  const isShown = outcome.message?.includes(outcome.arguments) && repaired.every(isSeen);
  return isShown ? outcome : { ...outcome, message: repairEdit({ ...first.edit, mayRepair: false }).message };
}
