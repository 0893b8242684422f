// Checks a reply that has no real call. The steps are in replies/: `scanner.ts` finds blocks of tags, `attempt.ts`
// reads the calls in them, `leak.ts` decides whether those may run, and `stall.ts` looks at a reply that has none.

import { resetLimits } from "./errors.ts";
import type { Grammar } from "./families/family.ts";
import { FAMILIES, familiesNamed } from "./families/index.ts";
import { nudgeNote, questionNote } from "./notes/wording.ts";
import { type Attempt, findAttempt, MAX_CALLS } from "./replies/candidate.ts";
import { hasNoContent } from "./replies/fragments.ts";
import { unframed } from "./replies/prose.ts";
import { type Obstacle, type RecoveredCall, recoverAll, soleTool } from "./replies/recover.ts";
import { BlockScanner, MAX_REPLY_LENGTH } from "./replies/scanner.ts";
import { findStall, type StallKind } from "./replies/stall.ts";
import type { ToolRegistry } from "./tools.ts";
import type { Reply } from "./types.ts";

function scan(field: ScannedText["field"], text: string): ScannedText {
  const scanner = new BlockScanner();
  // White space at the end would hide which line the text ends on.
  scanner.push(text.trimEnd());
  return { field, text, scanner };
}

function findFault(reply: Reply, registry: ToolRegistry): ReplyOutcome | undefined {
  const { content, reasoning = "" } = reply;
  if (content.length > MAX_REPLY_LENGTH) return undefined;
  const { disabledRules } = registry.policyOf("");
  resetLimits();
  const scanned = scan("content", content);
  const isEmpty = hasNoContent(content);
  const searched = isEmpty ? scan("reasoning", reasoning.length <= MAX_REPLY_LENGTH ? reasoning : "") : scanned;
  const leaked = checkLeak(reply, searched, registry);
  // A reply that attempts a call is not a stall, even if the call is not recovered.
  if (leaked) return disabledRules.has("leaked-call") ? undefined : leaked;
  if (disabledRules.has("stall")) return undefined;

  const { isOpen, wasUnopened, answerStart } = scanned.scanner.inlineReasoning;
  const hasOwnReasoning = reasoning.trim() !== "";
  // If the server has already separated the reasoning, a lone closing tag in the content is stray, and the text before
  // it is part of the answer.
  const answer = isOpen ? "" : unframed(content.slice(hasOwnReasoning && wasUnopened ? 0 : answerStart));
  const stall = findStall(answer, hasOwnReasoning || isOpen || answerStart > 0, reply.cutOff ?? false);
  return stall && { status: "valid", calls: [], content, stalled: true, stall, message: nudgeNote(stall === "limit") };
}

/** Looks for calls that were sent as text, then for a stall. Never throws: a reply that cannot be checked is `valid`. */
export function checkReply(reply: Reply, registry: ToolRegistry): ReplyOutcome {
  const ordinary: ReplyOutcome = { status: "valid", calls: [], content: reply.content };
  // With no tool on offer, there is no real call to ask for.
  if (registry.offered?.length === 0) return ordinary;
  try {
    return findFault(reply, registry) ?? ordinary;
  } catch {
    return ordinary;
  }
}

// The types of a checked reply.

/**
 * Why calls that came as text may not have been meant to run: they follow `prose` or end the reasoning; the reply is
 * only `bare` JSON or a Python list, with no tags; or some `other`, more serious reason. `trustTextCalls` overrules
 * only the first two.
 */
export type Doubt = "prose" | "bare" | "other";

/** Calls that were sent as text. */
export interface Leak {
  /** Their text, as the model wrote it. */
  written: string;
  /** The text of each call that could be read, without the block's outer tags. */
  writtenCalls: string[];
  /** Pieces of the tags that calls of this family are written with. */
  markup: string[];
  /** The tools that they call, both as written and as offered. */
  toolNames: string[];
  /** Absent when the reply is only complete calls in a trusted grammar. */
  doubt?: Doubt;
  /** Whether the reply shows the user nothing but the calls. */
  isAlone: boolean;
  /** Set if all the calls are valid, even where they may not run from this reply because prose stands among them. */
  validCalls?: RecoveredCall[];
  /** Set if all the calls may run from this reply. The texts are what is left without them. */
  recovered?: { calls: RecoveredCall[]; content: string; reasoning?: string };
  /** For the model: why the calls may not run as they are. */
  fault?: string;
}

export interface ReplyOutcome {
  /** `repaired`: run `calls` and show `content`. `rejected`: nothing runs, and the model gets `message`. */
  status: "valid" | "repaired" | "rejected";
  calls: RecoveredCall[];
  /** The reply's text, less the calls that were recovered from its end. */
  content: string;
  /** The reasoning less the calls, when they were recovered from there. */
  reasoning?: string;
  message?: string;
  /** The tool that a rejected attempt named, if it is one of the session's. */
  tool?: string;
  /** The calls follow prose or end the reasoning, so the model may only have shown them. */
  confirm?: true;
  /** The reply ended with no answer and no call. `message` is the nudge. */
  stalled?: true;
  stall?: StallKind;
  /** Set whenever `status` is not `valid`. */
  leak?: Leak;
}

export interface PublicReplyOutcome extends Omit<ReplyOutcome, "calls" | "stall" | "leak"> {
  calls: Omit<RecoveredCall, "repairs">[];
}

/** The answer of `repairReply` and `repair`. */
export function publicOutcome({ stall: _stall, leak: _leak, ...outcome }: ReplyOutcome): PublicReplyOutcome {
  return { ...outcome, calls: outcome.calls.map(({ repairs: _repairs, ...call }) => call) };
}

// Checks a call that came as text: whether it is valid, and how sure it is that the model meant it to run.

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

function grammarsOf(registry: ToolRegistry): Grammar[] | undefined {
  const names = registry.families?.();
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

function validate(
  { calls, tool: named }: Attempt,
  registry: ToolRegistry,
  cutOff: boolean,
): RecoveredCall[] | Obstacle {
  const tool = soleTool(named, registry);
  if (cutOff) return { tool, fault: FAULTS.unfinished };
  if (calls && calls.length > MAX_CALLS) return { tool, fault: FAULTS.tooMany };
  return calls && registry.offered ? recoverAll(calls, registry) : { tool };
}

function rejected(leak: Leak, content: string, tool: string | undefined): ReplyOutcome {
  const message = questionNote(leak.fault);
  return { status: "rejected", calls: [], content, message, leak, ...(tool !== undefined && { tool }) };
}

/** The outcome of a reply that holds an attempt at a call, or `undefined` if it has none. */
export function checkLeak(reply: Reply, scanned: ScannedText, registry: ToolRegistry): ReplyOutcome | undefined {
  const { content, cutOff = false } = reply;
  const { field, text, scanner } = scanned;
  const ownGrammars = grammarsOf(registry);
  const isTool = (name: string | undefined): boolean => soleTool(name, registry) !== undefined;
  const attempt = findAttempt(text, scanner, { ownGrammars, isTool, cutOff });
  // If the reasoning goes on after a call, the model has only considered the call.
  if (!attempt || (attempt.form === "followed" && (field === "reasoning" || scanner.inlineReasoning.isOpen)))
    return undefined;

  const { doubt, isAlone } = assessIntent(attempt, scanned, reply, ownGrammars);
  const leak: Leak = {
    written: text.slice(attempt.start),
    writtenCalls: attempt.writtenCalls,
    markup: markupOf(attempt, ownGrammars),
    toolNames: (attempt.calls ?? [])
      .slice(0, MAX_CALLS)
      .flatMap(({ tool }) => [tool, soleTool(tool, registry) ?? tool]),
    isAlone,
    ...(doubt && { doubt }),
  };
  const calls = validate(attempt, registry, cutOff);
  if (Array.isArray(calls)) leak.validCalls = calls;
  if (!Array.isArray(calls) || attempt.form !== "whole") {
    const obstacle = Array.isArray(calls) ? { tool: calls[0]?.tool } : calls;
    const fault = obstacle.fault ?? FAULTS[attempt.form];
    return rejected(fault && !MAY_HOLD_TAG.test(fault) ? { ...leak, fault } : leak, content, obstacle.tool);
  }
  leak.recovered = { calls, content, [field]: text.slice(0, attempt.start) };
  const isTrusted = !doubt || (doubt !== "other" && registry.policyOf("").trustsTextCalls);
  if (!isTrusted && doubt !== "prose") return rejected(leak, content, calls[0]?.tool);
  return { status: "repaired", ...leak.recovered, leak, ...(!isTrusted && { confirm: true }) };
}
