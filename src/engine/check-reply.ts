// Checks a reply that has no real call. The steps are in replies/: `scanner.ts` finds blocks of tags, `attempt.ts`
// reads the calls in them, `leak.ts` decides whether those may run, and `stall.ts` looks at a reply that has none.
import { resetLimits } from "./limits.ts";
import { nudgeNote } from "./notes.ts";
import { hasNoContent } from "./replies/damage.ts";
import { checkLeak, type ScannedText } from "./replies/leak.ts";
import type { ReplyOutcome } from "./replies/outcome.ts";
import { unframed } from "./replies/reasoning.ts";
import { BlockScanner, MAX_REPLY_LENGTH } from "./replies/scanner.ts";
import { findStall } from "./replies/stall.ts";
import type { Toolbox } from "./toolbox.ts";
import type { Reply } from "./types.ts";

export { type Leak, publicOutcome, type RecoveredCall, type ReplyOutcome } from "./replies/outcome.ts";

function scan(field: ScannedText["field"], text: string): ScannedText {
  const scanner = new BlockScanner();
  // White space at the end would hide which line the text ends on.
  scanner.push(text.trimEnd());
  return { field, text, scanner };
}

function findFault(reply: Reply, toolbox: Toolbox): ReplyOutcome | undefined {
  const { content, reasoning = "" } = reply;
  if (content.length > MAX_REPLY_LENGTH) return undefined;
  const { disabledRules } = toolbox.policyOf("");
  resetLimits();
  const scanned = scan("content", content);
  const isEmpty = hasNoContent(content);
  const searched = isEmpty ? scan("reasoning", reasoning.length <= MAX_REPLY_LENGTH ? reasoning : "") : scanned;
  const leaked = checkLeak(reply, searched, toolbox);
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
export function checkReply(reply: Reply, toolbox: Toolbox): ReplyOutcome {
  const ordinary: ReplyOutcome = { status: "valid", calls: [], content: reply.content };
  // With no tool on offer, there is no real call to ask for.
  if (toolbox.offered?.length === 0) return ordinary;
  try {
    return findFault(reply, toolbox) ?? ordinary;
  } catch {
    return ordinary;
  }
}
