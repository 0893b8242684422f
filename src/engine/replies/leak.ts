import { familiesNamed } from "../families/index.ts";
import type { Toolbox } from "../toolbox.ts";
import { type Attempt, findAttempt } from "./attempt.ts";
import { MAX_CALLS } from "./echo.ts";
import { unframed } from "./framing.ts";
import type { Grammar } from "./grammar.ts";
import type { Leak, RecoveredCall, ReplyOutcome, SentReply } from "./outcome.ts";
import { questionOn } from "./outcome.ts";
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
  tooMany: `It held more than ${MAX_CALLS} calls, which is too many for one reply.`,
};
/** A fault can quote a key or a value, and a model that reads a leaked tag tends to write it again. */
const MAY_HOLD_TAG = /<[^\s=]|｜/;

function grammarsOf(toolbox: Toolbox): Grammar[] | undefined {
  const names = toolbox.families?.();
  return names && familiesNamed(names).flatMap(({ grammars }) => grammars);
}

/** Whether what came before a lone `</think>` may be addressed to the user: it leads up to something, or is no reasoning. */
function mayLeadWithProse({ text, scanner: { thought } }: ScannedText, { reasoning }: SentReply): boolean {
  const lead = thought.wasUnopened ? unframed(text.slice(0, thought.answerStart)) : "";
  return lead !== "" && (!!reasoning?.trim() || /[:：]$/.test(lead));
}

function doubtOn(attempt: Attempt, scanned: ScannedText, reply: SentReply, own: Grammar[] | undefined): Leak["doubt"] {
  if (attempt.form !== "whole" || attempt.placement === "inline") return "other";
  const isAlone = attempt.placement === "alone" && !mayLeadWithProse(scanned, reply);
  if (attempt.grammar.isBare) return isAlone ? "bare" : "other";
  if (own && !own.includes(attempt.grammar)) return "other";
  // Reasoning is not addressed to the user, so a call at its end is not being shown.
  return isAlone || scanned.field === "reasoning" || scanned.scanner.thought.isOpen ? undefined : "prose";
}

function callsOf(attempt: Attempt, toolbox: Toolbox, cutOff: boolean): RecoveredCall[] | Obstacle {
  const tool = soleTool(attempt.form === "whole" ? attempt.calls[0]?.tool : attempt.tool, toolbox);
  if (cutOff) return { tool, fault: FAULTS.unfinished };
  if (attempt.form !== "whole") return { tool, fault: FAULTS[attempt.form] };
  if (attempt.calls.length > MAX_CALLS) return { tool, fault: FAULTS.tooMany };
  return toolbox.offered ? recoverAll(attempt.calls, toolbox) : { tool };
}

function rejected(leak: Leak, content: string, tool: string | undefined): ReplyOutcome {
  const message = questionOn({ leak });
  return { status: "rejected", calls: [], content, message, leak, ...(tool !== undefined && { tool }) };
}

/** The outcome of a reply that ends in an attempt at a call, or `undefined` if it has none. */
export function checkLeak(reply: SentReply, scanned: ScannedText, toolbox: Toolbox): ReplyOutcome | undefined {
  const { content, cutOff = false } = reply;
  const { field, text, scanner } = scanned;
  const ownGrammars = grammarsOf(toolbox);
  const isTool = (name: string | undefined): boolean => soleTool(name, toolbox) !== undefined;
  const attempt = findAttempt(text, scanner, { ownGrammars, isTool, cutOff });
  if (!attempt) return undefined;

  const doubt = doubtOn(attempt, scanned, reply, ownGrammars);
  const leak: Leak = {
    written: text.slice(attempt.start),
    writtenCalls: attempt.writtenCalls,
    ...(doubt && { doubt }),
  };
  const calls = callsOf(attempt, toolbox, cutOff);
  if (!Array.isArray(calls)) {
    const { tool, fault } = calls;
    return rejected(fault && !MAY_HOLD_TAG.test(fault) ? { ...leak, fault } : leak, content, tool);
  }
  leak.recovered = { calls, content, [field]: text.slice(0, attempt.start) };
  const isTrusted = !doubt || (doubt !== "other" && toolbox.policyOf("").trustsTextCalls);
  if (!isTrusted && doubt !== "prose") return rejected(leak, content, calls[0]?.tool);
  return { status: "repaired", ...leak.recovered, leak, ...(!isTrusted && { confirm: true }) };
}
