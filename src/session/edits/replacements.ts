// Judges the replacements of one call as its tool will apply them.
import type { BuiltInFileTool } from "../../engine/built-in.ts";
import { type CheckedEdit, checkEdit, type Edit, isExact } from "../../engine/edits/repair-edit.ts";
import { occurrences, straightPunctuation, straightQuotes, withLineFeeds } from "../../engine/edits/text.ts";
import { dottedPath } from "../../engine/messages.ts";
import type { Outcome } from "../../engine/types.ts";
import type { Replacement } from "./file-use.ts";
import type { KnownFile } from "./known-file.ts";
import { withStrings } from "./with-strings.ts";

/** A file as it will be once the reply's earlier calls have run, or `undefined` if that is not known. */
export type PredictedText = () => string | undefined;

interface Judged extends CheckedEdit {
  sent: Replacement;
  /** What it was judged against, and how. */
  edit: Edit;
}

interface Judging {
  tool: BuiltInFileTool;
  name: string;
  known: KnownFile;
  canApplyRepair: boolean;
}

/** Each replacement that misses costs a pass over the file, and each of a sequence a copy. */
const MAX_REPLACEMENTS = 100;

function editOf(text: string, sent: Replacement, { tool, name, known }: Judging): Edit {
  const { oldText, newText, replaceAll } = sent;
  const edit = {
    text,
    oldText,
    newText,
    replaceAll,
    tool: name,
    field: dottedPath(sent.oldPointer),
    mayShow: (line: string) => known.hasSeenLine(line),
    wasShown: (quote: string) => known.hasSeenText(quote),
  };
  if (tool.refusesCarriageReturns && oldText.includes("\r\n")) return { ...edit, text: withLineFeeds(text) };
  return { ...edit, evensLineEnds: tool.evensLineEnds };
}

function isFoundByHost(edit: Edit, { straightens }: BuiltInFileTool): boolean {
  if (!straightens || edit.oldText === edit.newText) return false;
  const straight = straightens === "quotes" ? straightQuotes : straightPunctuation;
  return isExact({ ...edit, text: straight(edit.text), oldText: straight(edit.oldText) });
}

function judge(text: string, sent: Replacement, judging: Judging): Judged {
  const edit = editOf(text, sent, judging);
  const outcome = checkEdit(edit);
  const wouldBlock = outcome.status === "rejected" || (outcome.status === "repaired" && !judging.canApplyRepair);
  const isLeft = wouldBlock && isFoundByHost(edit, judging.tool);
  return { ...(isLeft ? { status: "valid", oldText: sent.oldText, newText: sent.newText } : outcome), sent, edit };
}

/** The text after an edit that goes on, unless that depends on how the host deals with a miss. */
function applied(text: string, { oldText, newText, edit }: Judged): string | undefined {
  const even = edit.evensLineEnds || edit.text !== text ? withLineFeeds : (part: string): string => part;
  const [whole, part] = [even(text), even(oldText)];
  if (part === "" || !isExact({ text: whole, oldText: part, newText })) return undefined;
  const replacement = (): string => even(newText);
  return edit.replaceAll ? whole.replaceAll(part, replacement) : whole.replace(part, replacement);
}

/** Ends at the first replacement that is rejected, or whose effect on the next is not known. */
function judgeAll(text: string, replacements: readonly Replacement[], judging: Judging): Judged[] {
  const all: Judged[] = [];
  for (const sent of replacements) {
    const last = all.at(-1);
    const current = last && !judging.tool.editsAtOnce ? applied(last.edit.text, last) : text;
    if (current === undefined || last?.status === "rejected") break;
    all.push(judge(current, sent, judging));
  }
  return all;
}

/** The file after a whole call, where that is known. A call with a rejected replacement changes nothing. */
function textAfter(text: string, all: readonly Judged[]): string | undefined {
  if (all.some(({ status }) => status === "rejected")) return text;
  return all.reduce<string | undefined>((current, judged) => current && applied(current, judged), text);
}

interface JudgedCall {
  all: Judged[];
  /** The file after this call. */
  next: PredictedText;
}

const hasStatus = (all: readonly Judged[], wanted: Judged["status"]): boolean =>
  all.some(({ status }) => status === wanted);

/** Judges a call against the file as the reply's earlier calls leave it, if there were any. */
export function judgeCall(
  text: string,
  predicted: PredictedText | undefined,
  replacements: readonly Replacement[],
  judging: Judging,
): JudgedCall | undefined {
  const current = predicted ? predicted() : text;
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

/** Adds the verdicts on a call's replacements to the call's outcome. */
export function outcomeOf(before: Outcome, all: readonly Judged[], { name, canApplyRepair }: Judging): Outcome {
  const rejected = all.find(({ status }) => status === "rejected");
  if (rejected) {
    const { repairs, arguments: text } = before;
    return {
      ...before,
      status: "rejected",
      repairs: [],
      note: rejected.note,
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
  // Where the repair is applied, the note is needed only for a warning. Otherwise the note shows the corrected
  // call, unless that holds lines which the model has not seen.
  if (canApplyRepair) return { ...outcome, note: before.note };
  const isShown = outcome.note?.showsCorrectedCall && repaired.every(isSeen);
  return isShown ? outcome : { ...outcome, note: checkEdit({ ...first.edit, mayRepair: false }).note };
}
