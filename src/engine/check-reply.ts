import { isRecord, tryParse } from "../util/values.ts";
import { checkCall } from "./check-call.ts";
import { Declined, resetLimits } from "./limits.ts";
import { PREFIX } from "./messages.ts";
import { Refusal } from "./refusal.ts";
import { type Attempt, findAttempt } from "./replies/attempt.ts";
import type { WrittenCall } from "./replies/grammar.ts";
import { MAX_REPLY_LENGTH } from "./replies/holdback.ts";
import type { Leak, RecoveredCall, ReplyOutcome, SentReply } from "./replies/outcome.ts";
import { questionOn } from "./replies/question.ts";
import { findStall, nudgeOn } from "./replies/stall.ts";
import { typeArguments } from "./replies/typed-arguments.ts";
import { toolsNamedBy } from "./tool-names/match.ts";
import type { Toolbox } from "./toolbox.ts";

export { type Leak, publicOutcome, type RecoveredCall, type ReplyOutcome, type SentReply } from "./replies/outcome.ts";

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
  const start = attempt.form === "whole" ? attempt.start : 0;
  const written = text.slice(start);
  const reject = (leak: Leak, tool: string | undefined): ReplyOutcome => ({
    status: "rejected",
    calls: [],
    content,
    message: questionOn({ leak }),
    leak,
    ...(tool !== undefined && { tool }),
  });
  if (!Array.isArray(result)) {
    const { advice } = result;
    return reject({ written, ...(advice && !MAY_HOLD_TAG.test(advice) && { fault: advice }) }, result.tool);
  }
  const before = text.slice(0, start);
  const recovered = { calls: result, ...(isInReasoning ? { content, reasoning: before } : { content: before }) };
  const families = toolbox.policyOf("").markerFamilies;
  if (attempt.form !== "whole" || attempt.isInline || (families.length > 0 && !families.includes(attempt.family)))
    return reject({ written, doubt: "other", recovered }, result[0]?.tool);
  if (isInReasoning || before.trim() === "") return { status: "repaired", ...recovered, leak: { written, recovered } };
  return { status: "repaired", ...recovered, confirm: true, leak: { written, doubt: "prose", recovered } };
}

/** Looks for calls that were sent as text, and then for a stall. Never throws: a reply that cannot be checked is `valid`. */
export function checkReply(reply: SentReply, toolbox: Toolbox): ReplyOutcome {
  const ordinary: ReplyOutcome = { status: "valid", calls: [], content: reply.content };
  // With no tool on offer, there is no real call to ask for.
  if (toolbox.offered?.length === 0) return ordinary;
  const { disabledRules } = toolbox.policyOf("");
  try {
    const leaked = checkText(reply, toolbox);
    if (leaked) return disabledRules.has("leaked-call") ? ordinary : leaked;
    const stall = disabledRules.has("stall") ? undefined : findStall(reply);
    return stall ? { ...ordinary, stalled: true, stall, message: nudgeOn(stall) } : ordinary;
  } catch {
    return ordinary;
  }
}
