import { isRecord, tryParse } from "../util/values.ts";
import { checkCall } from "./check-call.ts";
import { Declined, resetLimits } from "./limits.ts";
import { PREFIX } from "./messages.ts";
import { Refusal } from "./refusal.ts";
import { type Attempt, findAttempt } from "./replies/attempt.ts";
import type { WrittenCall } from "./replies/grammar.ts";
import { MAX_REPLY_LENGTH } from "./replies/holdback.ts";
import { typeArguments } from "./replies/typed-arguments.ts";
import { toolsNamedBy } from "./tool-names/match.ts";
import type { Toolbox } from "./toolbox.ts";
import type { Repair } from "./types.ts";

/** A reply that has no call. */
export interface SentReply {
  content: string;
  reasoning?: string | undefined;
  /** Whether it hit the token limit. */
  cutOff?: boolean | undefined;
}

export interface RecoveredCall {
  tool: string;
  arguments: string;
  repairs: Repair[];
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
}

const HEADLINE = `${PREFIX} The reply ended with a tool call written as text, so nothing ran.`;
const REQUEST = "Send it as a real tool call. If it was only an example, put it in a code fence.";
const CUT_OFF = "It was cut off before its end. If it is long, send less at once, in several smaller calls.";
/** Advice can quote a key or a value, and a model that reads a leaked tag tends to write it again. */
const MAY_HOLD_TAG = /<[^\s=]|｜/;

/** Why a call may not run. `advice` is for the model, where there is more to say than to send a real call. */
interface Obstacle {
  tool?: string | undefined;
  advice?: string | undefined;
}

function soleTool(name: string | undefined, toolbox: Toolbox): string | undefined {
  const tools = name === undefined ? [] : toolsNamedBy(name, toolbox.offered ?? toolbox.known ?? [], toolbox);
  return tools.length === 1 ? tools[0] : undefined;
}

function recover({ tool: name, arguments: written }: WrittenCall, toolbox: Toolbox): RecoveredCall | Obstacle {
  const tool = soleTool(name, toolbox);
  const { text, doubtful } =
    typeof written === "string"
      ? { text: written, doubtful: [] }
      : typeArguments(written, tool === undefined ? undefined : toolbox.validatorsOf(tool));
  const outcome = checkCall({ tool: name, arguments: text }, toolbox);
  const value = tryParse(outcome.arguments);
  const isFaulty =
    outcome.status === "rejected" ||
    (outcome.status === "unchecked" && outcome.message !== undefined) ||
    outcome.warnings?.some(({ dryRun }) => dryRun);
  if (isFaulty) return { tool, advice: outcome.message?.replace(`${PREFIX} `, "") };
  const isInDoubt = !isRecord(value) || doubtful.some((key) => Object.hasOwn(value, key));
  if (tool === undefined || outcome.reason !== undefined || isInDoubt) return { tool };
  return { tool, arguments: outcome.arguments, repairs: [{ rule: "leaked-call", path: "" }, ...outcome.repairs] };
}

/** All of a block's calls run, or none does. */
function recoverAll(attempt: Attempt, toolbox: Toolbox, cutOff: boolean): RecoveredCall[] | Obstacle {
  const tool = soleTool(attempt.form === "whole" ? attempt.calls[0]?.tool : attempt.tool, toolbox);
  if (cutOff || attempt.form === "unfinished") return { tool, advice: CUT_OFF };
  if (attempt.form !== "whole" || !toolbox.offered) return { tool };
  if (!toolbox.policyOf(tool ?? "").markerFamilies.includes(attempt.family)) return { tool };
  const calls: RecoveredCall[] = [];
  try {
    for (const written of attempt.calls) {
      const call = recover(written, toolbox);
      if (!("arguments" in call)) return call;
      calls.push(call);
    }
    return calls;
  } catch (error) {
    if (error instanceof Refusal || error instanceof Declined) return { tool };
    throw error;
  }
}

function checkText({ content, reasoning, cutOff = false }: SentReply, toolbox: Toolbox): ReplyOutcome | undefined {
  const isInReasoning = content.trim() === "" && !!reasoning;
  const text = isInReasoning ? reasoning : content;
  resetLimits();
  const attempt = text.length > MAX_REPLY_LENGTH ? undefined : findAttempt(text, cutOff);
  if (!attempt || (attempt.form === "json" && soleTool(attempt.tool, toolbox) === undefined)) return undefined;

  const result = recoverAll(attempt, toolbox, cutOff);
  if (!Array.isArray(result)) {
    const { advice } = result;
    const message = [HEADLINE, REQUEST, ...(advice && !MAY_HOLD_TAG.test(advice) ? [advice] : [])].join("\n");
    return { status: "rejected", calls: [], content, message, ...(result.tool !== undefined && { tool: result.tool }) };
  }
  const before = text.slice(0, attempt.form === "whole" ? attempt.start : undefined);
  return {
    status: "repaired",
    calls: result,
    ...(isInReasoning ? { content, reasoning: before } : { content: before }),
  };
}

/** Looks for calls that were sent as text. Never throws: a reply that cannot be checked is `valid`. */
export function checkReply(reply: SentReply, toolbox: Toolbox): ReplyOutcome {
  const ordinary: ReplyOutcome = { status: "valid", calls: [], content: reply.content };
  // With no tool on offer, there is no real call to ask for.
  if (toolbox.offered?.length === 0 || toolbox.policyOf("").disabledRules.has("leaked-call")) return ordinary;
  try {
    return checkText(reply, toolbox) ?? ordinary;
  } catch {
    return ordinary;
  }
}
