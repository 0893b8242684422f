// Checks a reply that has no real call. The steps are in replies/: scanner.ts finds blocks of tags, candidate.ts reads
// the calls in them, recover.ts checks those like real calls, and stall.ts looks at a reply that has none.

import { unlessThrown } from "../util/values.ts";
import { withinLimits } from "./errors.ts";
import type { Grammar } from "./families/family.ts";
import { FAMILIES, familiesNamed } from "./families/index.ts";
import { nudgeNote, questionNote } from "./notes/wording.ts";
import { type Candidate, findCandidate } from "./replies/candidate.ts";
import { hasNoContent } from "./replies/fragments.ts";
import { withoutFraming } from "./replies/prose.ts";
import { type RecoveredCall, recoverAll, soleTool, type Unrecoverable } from "./replies/recover.ts";
import { BlockScanner, MAX_REPLY_LENGTH } from "./replies/scanner.ts";
import { findStall, type StallKind } from "./replies/stall.ts";
import type { ToolRegistry } from "./tools.ts";
import type { Reply } from "./types.ts";

/** No more calls than this are recovered from one reply, which keeps the search for their echoes linear. */
export const MAX_CALLS = 128;

/**
 * Calls that were sent as text, because the server's parser missed them. Text cannot prove that it was meant as a call,
 * so this tells the session how doubtful they are, and the session decides whether they run.
 */
export interface Leak {
  /** Their text, as the model wrote it. */
  written: string;
  /** The text of each call that could be read, without the block's outer tags. */
  callTexts: string[];
  /** Pieces of the tags that calls of this family are written with. */
  markup: string[];
  /** The tools that they call, both as written and as offered. */
  toolNames: string[];
  /**
   * Why they may not have been meant to run: they follow `prose` or end the reasoning; the reply is only `bare` JSON or
   * a Python list, with no tags; or some `other`, more serious reason. `trustTextCalls` overrules only the first two.
   * Absent when the reply is only complete calls, in the model's own grammar or with its family unknown.
   */
  doubt?: "prose" | "bare" | "other" | undefined;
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
  /** The tool that a rejected call named, if it is one of the session's. */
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

/** The text in which a reply's calls are looked for. */
interface ScannedText {
  field: "content" | "reasoning";
  text: string;
  scanner: BlockScanner;
}

const TOO_MANY_CALLS = `It held more than ${MAX_CALLS} calls, which is too many for one reply.`;
const UNFINISHED = "It was cut off before its end. A long call has to be split into several smaller ones.";
const FAULT_OF_FORM: Partial<Record<Candidate["form"], string>> = {
  unfinished: UNFINISHED,
  split: "Other text or a damaged call stood among the calls, so none of them ran.",
};
/** A fault can quote a key or a value, and a model that reads a leaked tag tends to write it again. */
const MAY_HOLD_TAG = /<[^\s=]|｜/;

/** Looks for calls sent as text, then for a stall. Never throws: a reply that cannot be checked is `valid`. */
export function checkReply(reply: Reply, registry: ToolRegistry): ReplyOutcome {
  // With no tool on offer, there is no real call to ask for.
  const hasTools = registry.offered?.length !== 0;
  const faulty = hasTools ? unlessThrown(() => withinLimits(() => findFault(reply, registry))) : undefined;
  return faulty ?? { status: "valid", calls: [], content: reply.content };
}

function findFault(reply: Reply, registry: ToolRegistry): ReplyOutcome | undefined {
  const { content, reasoning = "" } = reply;
  if (content.length > MAX_REPLY_LENGTH) return undefined;
  const { disabledRules } = registry.policyOf("");
  const scanned = scan("content", content);
  const isEmpty = hasNoContent(content);
  const searched = isEmpty ? scan("reasoning", reasoning.length <= MAX_REPLY_LENGTH ? reasoning : "") : scanned;
  const leaked = checkLeak(reply, searched, registry);
  // A reply that tries to make a call is not a stall, even if the call is not recovered.
  if (leaked) return disabledRules.has("leaked-call") ? undefined : leaked;
  const stall = disabledRules.has("stall") ? undefined : findStall(reply, scanned.scanner.inlineReasoning);
  return stall && { status: "valid", calls: [], content, stalled: true, stall, message: nudgeNote(stall === "limit") };
}

function scan(field: ScannedText["field"], text: string): ScannedText {
  const scanner = new BlockScanner();
  // White space at the end would hide which line the text ends on.
  scanner.push(text.trimEnd());
  return { field, text, scanner };
}

/** The outcome of a reply whose text looks like a call, or `undefined` if it does not. */
function checkLeak(reply: Reply, scanned: ScannedText, registry: ToolRegistry): ReplyOutcome | undefined {
  const { content, cutOff = false } = reply;
  const { field, text, scanner } = scanned;
  const families = registry.families();
  const ownGrammars = families && familiesNamed(families).flatMap(({ grammars }) => grammars);
  const isTool = (name: string | undefined): boolean => soleTool(name, registry) !== undefined;
  const candidate = findCandidate(text, scanner, { ownGrammars, isTool, cutOff });
  // If the reasoning goes on after a call, the model has only considered the call.
  if (!candidate || (candidate.form === "followed" && isReasoning(scanned))) return undefined;

  const names = (candidate.calls ?? []).slice(0, MAX_CALLS).map(({ tool }) => tool);
  const leak: Leak = {
    written: text.slice(candidate.start),
    callTexts: candidate.callTexts,
    markup: markupOf(candidate, ownGrammars),
    toolNames: names.flatMap((name) => [name, soleTool(name, registry) ?? name]),
    ...assessIntent(candidate, scanned, reply, ownGrammars),
  };
  const rejected = ({ tool, fault = FAULT_OF_FORM[candidate.form] }: Unrecoverable): ReplyOutcome => {
    if (fault && !MAY_HOLD_TAG.test(fault)) leak.fault = fault;
    const message = questionNote(leak.fault);
    return { status: "rejected", calls: [], content, message, leak, ...(tool !== undefined && { tool }) };
  };

  const calls = validate(candidate, registry, cutOff);
  if (!Array.isArray(calls)) return rejected(calls);
  leak.validCalls = calls;
  if (candidate.form !== "whole") return rejected({ tool: calls[0]?.tool });
  leak.recovered = { calls, content, [field]: text.slice(0, candidate.start) };
  const isTrusted = !leak.doubt || (leak.doubt !== "other" && registry.policyOf("").trustsTextCalls);
  if (!isTrusted && leak.doubt !== "prose") return rejected({ tool: calls[0]?.tool });
  return { status: "repaired", ...leak.recovered, leak, ...(!isTrusted && { confirm: true }) };
}

const isReasoning = ({ field, scanner }: ScannedText): boolean =>
  field === "reasoning" || scanner.inlineReasoning.isOpen;

/** The markup of the families that write this grammar, and of the model's own. */
function markupOf({ grammar }: Candidate, ownGrammars: readonly Grammar[] = []): string[] {
  const families = FAMILIES.filter(({ grammars }) =>
    grammars.some((each) => each === grammar || (grammar?.isBare && ownGrammars.includes(each))),
  );
  return [...new Set(families.flatMap(({ callMarkup }) => callMarkup))];
}

/** Text before a lone `</think>` is reasoning, unless it ends in a colon or the reply has separate reasoning. */
function mayLeadWithProse({ text, scanner: { inlineReasoning } }: ScannedText, { reasoning }: Reply): boolean {
  const lead = inlineReasoning.wasUnopened ? withoutFraming(text.slice(0, inlineReasoning.answerStart)) : "";
  return lead !== "" && (!!reasoning?.trim() || /[:：]$/.test(lead));
}

/** Judges from a candidate's position and grammar whether the model meant it to run. */
function assessIntent(
  { form, grammar, placement }: Candidate,
  scanned: ScannedText,
  reply: Reply,
  ownGrammars: Grammar[] | undefined,
): Pick<Leak, "isAlone" | "doubt"> {
  const isInReasoning = isReasoning(scanned);
  const isWholeAnswer = !isInReasoning && placement === "alone" && !mayLeadWithProse(scanned, reply);
  const isAlone = isWholeAnswer || (isInReasoning && (placement === "alone" || placement === "after-prose"));
  if (form !== "whole" || placement === "inline" || !grammar) return { isAlone, doubt: "other" };
  if (grammar.isBare) return { isAlone, doubt: isWholeAnswer ? "bare" : "other" };
  if (ownGrammars && !ownGrammars.includes(grammar)) return { isAlone, doubt: "other" };
  return { isAlone, doubt: isWholeAnswer ? undefined : "prose" };
}

function validate(
  { calls, tool: named }: Candidate,
  registry: ToolRegistry,
  cutOff: boolean,
): RecoveredCall[] | Unrecoverable {
  const tool = soleTool(named, registry);
  if (cutOff) return { tool, fault: UNFINISHED };
  if (calls && calls.length > MAX_CALLS) return { tool, fault: TOO_MANY_CALLS };
  return calls && registry.offered ? recoverAll(calls, registry) : { tool };
}
