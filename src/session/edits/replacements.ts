// Checks the replacements of one call, in the order in which its tool will apply them.

import { withStrings } from "../../engine/check-arguments.ts";
import { type CheckedEdit, checkEdit, type Edit, isExact } from "../../engine/check-edit.ts";
import { linesOf, occurrences, straightPunctuation, straightQuotes, withLineFeeds } from "../../engine/edits/text.ts";
import { dottedPath } from "../../engine/notes/calls.ts";
import type { BuiltInFileTool } from "../../engine/tools.ts";
import type { Outcome } from "../../engine/types.ts";
import type { Replacement } from "./file-use.ts";
import type { KnownFile } from "./known-file.ts";

/** A file as it will be once the reply's earlier calls have run, or `undefined` if that is not known. */
export type PredictedText = () => string | undefined;

interface CheckedReplacement extends CheckedEdit {
  sent: Replacement;
  /** The file's text and the options with which it was checked. */
  edit: Edit;
}

interface EditContext {
  tool: BuiltInFileTool;
  name: string;
  known: KnownFile;
  /** Whether the entry can make the host run an edit with repaired text. */
  canApplyRepair: boolean;
}

/**
 * A call with more is not checked. Each replacement that misses costs a pass over the file, and each one applied costs
 * a copy.
 */
const MAX_REPLACEMENTS = 100;

function editOf(text: string, sent: Replacement, { tool, name, known }: EditContext): Edit {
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

/** Whether the host's own search, which may ignore typographic punctuation, will find the old text. */
function isFoundByHost(edit: Edit, { straightens }: BuiltInFileTool): boolean {
  if (!straightens || edit.oldText === edit.newText) return false;
  const straight = straightens === "quotes" ? straightQuotes : straightPunctuation;
  return isExact({ ...edit, text: straight(edit.text), oldText: straight(edit.oldText) });
}

function checkReplacement(text: string, sent: Replacement, context: EditContext): CheckedReplacement {
  const edit = editOf(text, sent, context);
  const outcome = checkEdit(edit);
  const wouldBlock = outcome.status === "rejected" || (outcome.status === "repaired" && !context.canApplyRepair);
  const isLeftToHost = wouldBlock && isFoundByHost(edit, context.tool);
  return {
    ...(isLeftToHost ? { status: "valid", oldText: sent.oldText, newText: sent.newText } : outcome),
    sent,
    edit,
  };
}

/** The file after one replacement, or `undefined` if that depends on how the host handles an inexact match. */
function textAfterReplacement(text: string, { oldText, newText, edit }: CheckedReplacement): string | undefined {
  const even = edit.evensLineEnds || edit.text !== text ? withLineFeeds : (part: string): string => part;
  const [whole, part] = [even(text), even(oldText)];
  if (part === "" || !isExact({ text: whole, oldText: part, newText })) return undefined;
  const replacement = (): string => even(newText);
  return edit.replaceAll ? whole.replaceAll(part, replacement) : whole.replace(part, replacement);
}

/** Stops at the first replacement that is rejected, or whose effect on the file is not known. */
function checkInOrder(text: string, replacements: readonly Replacement[], context: EditContext): CheckedReplacement[] {
  const all: CheckedReplacement[] = [];
  for (const sent of replacements) {
    const last = all.at(-1);
    const current = last && !context.tool.editsAtOnce ? textAfterReplacement(last.edit.text, last) : text;
    if (current === undefined || last?.status === "rejected") break;
    all.push(checkReplacement(current, sent, context));
  }
  return all;
}

/** The file after a whole call, where that is known. A call with a rejected replacement changes nothing. */
function textAfterCall(text: string, all: readonly CheckedReplacement[]): string | undefined {
  if (hasStatus(all, "rejected")) return text;
  return all.reduce<string | undefined>(
    (current, replacement) => current && textAfterReplacement(current, replacement),
    text,
  );
}

interface CheckedReplacements {
  all: CheckedReplacement[];
  /** The file after this call. */
  next: PredictedText;
}

const hasStatus = (all: readonly CheckedReplacement[], wanted: CheckedReplacement["status"]): boolean =>
  all.some(({ status }) => status === wanted);

/**
 * Checks a call against the file as the reply's earlier calls will leave it. Gives `undefined` if the call should be
 * left alone.
 */
export function checkReplacements(
  text: string,
  predicted: PredictedText | undefined,
  replacements: readonly Replacement[],
  context: EditContext,
): CheckedReplacements | undefined {
  const current = predicted ? predicted() : text;
  if (current === undefined || replacements.length > MAX_REPLACEMENTS) return undefined;
  const all = checkInOrder(current, replacements, context);
  if (current !== text && all.some(({ status }) => status !== "valid")) {
    // The earlier call may never run: the user may deny it, or its reply may be dropped for a retry. So a call that
    // works on the unchanged file must not be blocked or spoilt.
    const alone = checkInOrder(text, replacements, context);
    const worksAlone = !hasStatus(alone, "rejected") && textAfterCall(text, alone) !== undefined;
    if (worksAlone && (hasStatus(all, "rejected") || !hasStatus(alone, "repaired"))) return undefined;
  }
  return { all, next: () => textAfterCall(current, all) };
}

/** Whether the model has seen each line of the file that the repaired old text touches. */
function hasSeenRepairedLines({ oldText, edit: { text, mayShow } }: CheckedReplacement): boolean {
  const lines = linesOf(text);
  const plain = lines.join("\n");
  const part = withLineFeeds(oldText).trim();
  const first = plain.slice(0, occurrences(plain, part, 1)[0]).split("\n").length - 1;
  return lines.slice(first, first + part.split("\n").length).every((line) => mayShow?.(line));
}

/** Adds the outcomes of a call's replacements to the call's outcome. */
export function withEditOutcomes(
  before: Outcome,
  all: readonly CheckedReplacement[],
  { name, canApplyRepair }: EditContext,
): Outcome {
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
  const isShown = outcome.note?.showsCorrectedCall && repaired.every(hasSeenRepairedLines);
  return isShown ? outcome : { ...outcome, note: checkEdit({ ...first.edit, mayRepair: false }).note };
}
