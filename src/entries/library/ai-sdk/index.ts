// `tool-repair/ai-sdk`: the middleware and the repair function. Only types are imported from `ai`.

import type { LanguageModelMiddleware, ToolCallRepairFunction, ToolSet } from "ai";
import { unreadableSchema } from "../../../engine/tools.ts";
import { SdkAttempt } from "../../../formats/ai-sdk/reply.ts";
import { type CallOptions, limitsOf, type Model, type ReplyPart } from "../../../formats/ai-sdk/request.ts";
import { generate, type Step, stream } from "../../../formats/ai-sdk/step.ts";
import { instructionsIn } from "../../../formats/fields.ts";
import type { CheckedDecision } from "../../../session/checker.ts";
import { correctsFinish } from "../../../session/modes.ts";
import type { Turn } from "../../../session/turn.ts";
import { readSchema, readTools } from "../../../state/schemas/tool-lists.ts";
import { unlessRejected } from "../../../util/values.ts";
import { memorySession, reportCall, reportReply, turnOf } from "../memory-session.ts";
import type { AdapterOptions } from "../types.ts";
import { type CallNotes, replayPrompt, withNotes } from "./notes.ts";

export type { AdapterOptions as ToolRepairOptions, DecidedOutcome } from "../types.ts";

/** Gives one step of `generateText` or `streamText` a session of its own, and connects the relay to it. */
async function startStep(options: AdapterOptions, params: CallOptions, model: Model): Promise<Step> {
  const { provider, modelId, specificationVersion } = model;
  if (/^v[12]$/.test(specificationVersion))
    throw new TypeError("toolRepairMiddleware needs version 6 or later of `ai`");
  const session = memorySession();
  const shared = turnOf(options);
  const base: Turn = {
    ...shared,
    ...(!options.model && { origin: { provider, model: modelId } }),
    // The SDK validates each call itself, and a Zod schema may coerce what its JSON Schema does not allow.
    tools: { ...shared.tools, offered: readTools(params.tools), runBy: "unknown-client" },
  };
  const { prompt, promptId, history, callCount } = await replayPrompt(params.prompt, session, base);
  const limits = limitsOf(params);
  const notes = new Map<string, CallNotes>();
  let [replies, hasNudged] = [0, false];

  function newAttempt(canRetry: boolean, isStreamed: boolean): SdkAttempt {
    const ids = { prompt: promptId, reply: `${replies++}`, request: "step" };
    // The response names its model only once it has begun.
    const turn = (): Turn => ({
      ...base,
      origin: { ...base.origin, ...attempt.served },
      ids,
      limits,
      history: () => ({ messages: history, instructions: instructionsIn(prompt) }),
      delivery: {
        ...base.delivery,
        canAsk: () => canRetry,
        canBlock: () => attempt.canBeRetried,
        reportsResults: false,
      },
    });
    const attempt: SdkAttempt = new SdkAttempt(params, {
      model: base.origin.model,
      correctsFinish: correctsFinish({ ...base, limits }),
      // Generated ids count the conversation's calls. An id that the provider reuses stays.
      takenIds: { size: callCount, has: () => false },
      // Anthropic's API refuses the ids that some models use.
      needsPlainIds: /anthropic|bedrock|messages/.test(base.origin.provider ?? ""),
      beforeCall: (call) => session.beforeCall(call, turn()),
      async onReply(reply) {
        if (!reply.parseError && attempt.hasOtherContent)
          return { action: "passed", calls: [], content: reply.content };
        const decision = await session.onReply(reply, turn());
        reportReply(options, decision);
        hasNudged ||= decision.action === "blocked" && decision.outcome.stalled === true;
        return decision;
      },
      // A reply that is not streamed is complete already, and its calls may follow the repeated text.
      onRunaway: async () =>
        isStreamed && !attempt.hasOtherContent ? (await session.onRunaway(turn())).note : undefined,
      onCall(id, decision: CheckedDecision) {
        notes.set(id, { note: decision.note, failureNote: decision.failureNote, copies: decision.copies });
        reportCall(options, id, decision);
      },
    });
    return attempt;
  }

  function annotate(part: ReplyPart): ReplyPart {
    if (part.type !== "tool-call" || part.providerExecuted) return part;
    const followsNudge = hasNudged;
    hasNudged = false;
    return withNotes(part, { ...notes.get(part.toolCallId), followsNudge });
  }

  return { params: { ...params, prompt }, newAttempt, annotate };
}

/**
 * For `wrapLanguageModel`: repairs calls, recovers those sent as text, and asks the model again after a stall or a call
 * that must not run. It keeps nothing between steps. Throws for an invalid `config`.
 */
export function toolRepairMiddleware(options: AdapterOptions = {}): LanguageModelMiddleware {
  turnOf(options);
  return {
    // Version 7 of the SDK takes this too.
    specificationVersion: "v3",
    async wrapGenerate({ params, model }) {
      const step = await startStep(options, params, model);
      return params.tools?.length ? generate(step, model) : model.doGenerate(step.params);
    },
    async wrapStream({ params, model }) {
      const step = await startStep(options, params, model);
      return params.tools?.length ? stream(step, model) : model.doStream(step.params);
    },
  };
}

/**
 * For the SDK's option of this name, which it calls when a call's name or input has failed. Where there is no safe
 * repair, the SDK's own error stands. The SDK does not say which model it is, so give `model`.
 */
export function repairToolCall<Tools extends ToolSet = ToolSet>(
  options: AdapterOptions = {},
): ToolCallRepairFunction<Tools> {
  const base = turnOf(options);
  // The SDK refuses any call that we do not repair, and has no way to pass on a note.
  const delivery = { ...base.delivery, canBlock: () => false };
  return async ({ toolCall, tools: toolSet, inputSchema }) => {
    const { toolCallId: id, toolName: tool, input, providerExecuted } = toolCall;
    if (providerExecuted) return null;
    const tools = await Promise.all(
      Object.keys(toolSet).map(async (name) => {
        const schema = readSchema(await unlessRejected(async () => inputSchema({ toolName: name })));
        return { name, schema: schema ?? unreadableSchema("the SDK could not give its JSON Schema") };
      }),
    );
    const decision = await memorySession().beforeCall(
      { tool, arguments: input },
      { ...base, delivery, tools: { ...base.tools, offered: tools } },
    );
    reportCall(options, id, decision);
    return decision.action === "rewritten" ? { ...toolCall, toolName: decision.tool, input: decision.arguments } : null;
  };
}
