// Checks a call that came as text: whether it is valid, and how sure it is that the model meant it to run.
import { FAMILIES, familiesNamed } from "../families/index.ts";
import { questionNote } from "../notes.ts";
import type { Toolbox } from "../toolbox.ts";
import type { Reply } from "../types.ts";
import { type Attempt, findAttempt } from "./attempt.ts";
import { MAX_CALLS } from "./echo.ts";
import type { Grammar } from "./grammar.ts";
import type { Doubt, Leak, RecoveredCall, ReplyOutcome } from "./outcome.ts";
import { unframed } from "./reasoning.ts";
import { type Obstacle, recoverAll, soleTool } from "./recover.ts";
import type { BlockScanner } from "./scanner.ts";

/** The text in which a reply's calls are looked for. */
export interface ScannedText {
  field: "content" | "reasoning";
  text: string;
  scanner: BlockScanner;
}

const FAULTS = {
  unfinished: "It was cut off before its end. A long call has to be split into several smaller ones.",
  split: "Other text or a damaged call stood among the calls, so none of them ran.",
  malformed: undefined,
  followed: undefined,
  whole: undefined,
  tooMany: `It held more than ${MAX_CALLS} calls, which is too many for one reply.`,
};
/** A fault can quote a key or a value, and a model that reads a leaked tag tends to write it again. */
const MAY_HOLD_TAG = /<[^\s=]|｜/;

function grammarsOf(toolbox: Toolbox): Grammar[] | undefined {
  const names = toolbox.families?.();
  return names && familiesNamed(names).flatMap(({ grammars }) => grammars);
}

/** The markup of the families that write this grammar, and of the model's own. */
function markupOf({ grammar }: Attempt, ownGrammars: readonly Grammar[] = []): string[] {
  const families = FAMILIES.filter(({ grammars }) =>
    grammars.some((each) => each === grammar || (grammar?.isBare && ownGrammars.includes(each))),
  );
  return [...new Set(families.flatMap(({ callMarkup }) => callMarkup))];
}

/**
 * Text before a lone `</think>` usually is reasoning. It may be prose if it ends in a colon, or if the reply has
 * separate reasoning.
 */
function mayLeadWithProse({ text, scanner: { inlineReasoning } }: ScannedText, { reasoning }: Reply): boolean {
  const lead = inlineReasoning.wasUnopened ? unframed(text.slice(0, inlineReasoning.answerStart)) : "";
  return lead !== "" && (!!reasoning?.trim() || /[:：]$/.test(lead));
}

/** Judges from an attempt's position and grammar whether the model meant it to run. */
function assessIntent(
  { form, grammar, placement }: Attempt,
  scanned: ScannedText,
  reply: Reply,
  ownGrammars: Grammar[] | undefined,
): Pick<Leak, "isAlone"> & { doubt: Doubt | undefined } {
  const isInReasoning = scanned.field === "reasoning" || scanned.scanner.inlineReasoning.isOpen;
  const isWholeAnswer = !isInReasoning && placement === "alone" && !mayLeadWithProse(scanned, reply);
  const isAlone = isWholeAnswer || (isInReasoning && (placement === "alone" || placement === "after-prose"));
  if (form !== "whole" || placement === "inline" || !grammar) return { isAlone, doubt: "other" };
  if (grammar.isBare) return { isAlone, doubt: isWholeAnswer ? "bare" : "other" };
  if (ownGrammars && !ownGrammars.includes(grammar)) return { isAlone, doubt: "other" };
  return { isAlone, doubt: isWholeAnswer ? undefined : "prose" };
}

function validate({ calls, tool: named }: Attempt, toolbox: Toolbox, cutOff: boolean): RecoveredCall[] | Obstacle {
  const tool = soleTool(named, toolbox);
  if (cutOff) return { tool, fault: FAULTS.unfinished };
  if (calls && calls.length > MAX_CALLS) return { tool, fault: FAULTS.tooMany };
  return calls && toolbox.offered ? recoverAll(calls, toolbox) : { tool };
}

function rejected(leak: Leak, content: string, tool: string | undefined): ReplyOutcome {
  const message = questionNote(leak.fault);
  return { status: "rejected", calls: [], content, message, leak, ...(tool !== undefined && { tool }) };
}

/** The outcome of a reply that holds an attempt at a call, or `undefined` if it has none. */
export function checkLeak(reply: Reply, scanned: ScannedText, toolbox: Toolbox): ReplyOutcome | undefined {
  const { content, cutOff = false } = reply;
  const { field, text, scanner } = scanned;
  const ownGrammars = grammarsOf(toolbox);
  const isTool = (name: string | undefined): boolean => soleTool(name, toolbox) !== undefined;
  const attempt = findAttempt(text, scanner, { ownGrammars, isTool, cutOff });
  // If the reasoning goes on after a call, the model has only considered the call.
  if (!attempt || (attempt.form === "followed" && (field === "reasoning" || scanner.inlineReasoning.isOpen)))
    return undefined;

  const { doubt, isAlone } = assessIntent(attempt, scanned, reply, ownGrammars);
  const leak: Leak = {
    written: text.slice(attempt.start),
    writtenCalls: attempt.writtenCalls,
    markup: markupOf(attempt, ownGrammars),
    toolNames: (attempt.calls ?? []).slice(0, MAX_CALLS).flatMap(({ tool }) => [tool, soleTool(tool, toolbox) ?? tool]),
    isAlone,
    ...(doubt && { doubt }),
  };
  const calls = validate(attempt, toolbox, cutOff);
  if (Array.isArray(calls)) leak.validCalls = calls;
  if (!Array.isArray(calls) || attempt.form !== "whole") {
    const obstacle = Array.isArray(calls) ? { tool: calls[0]?.tool } : calls;
    const fault = obstacle.fault ?? FAULTS[attempt.form];
    return rejected(fault && !MAY_HOLD_TAG.test(fault) ? { ...leak, fault } : leak, content, obstacle.tool);
  }
  leak.recovered = { calls, content, [field]: text.slice(0, attempt.start) };
  const isTrusted = !doubt || (doubt !== "other" && toolbox.policyOf("").trustsTextCalls);
  if (!isTrusted && doubt !== "prose") return rejected(leak, content, calls[0]?.tool);
  return { status: "repaired", ...leak.recovered, leak, ...(!isTrusted && { confirm: true }) };
}
