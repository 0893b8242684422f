// `tool-repair/ai-sdk`: the middleware and the repair function. Only types are imported from `ai`.
import type { LanguageModelMiddleware, ToolCallRepairFunction, ToolSet } from "ai";
import { unreadableSchema } from "../../../engine/tools.ts";
import { parseErrorIn } from "../../../formats/ai-sdk/codec.ts";
import { checkParts, partsOfRequest, type SdkRetryContext } from "../../../formats/ai-sdk/reply.ts";
import type {
  Generated,
  Model,
  OfType,
  Prompt,
  ReplyPart,
  Streamed,
  StreamPart,
} from "../../../formats/ai-sdk/request.ts";
import { readSchema } from "../../../state/schemas/tool-lists.ts";
import { unlessRejected } from "../../../util/values.ts";
import { memorySession, reportCall, turnOf } from "../memory-session.ts";
import type { AdapterOptions } from "../types.ts";
import { SdkStep } from "./step.ts";

export type { AdapterOptions as ToolRepairOptions, DecidedOutcome } from "../types.ts";

async function* checkStep(
  step: SdkStep,
  first: AsyncIterable<ReplyPart> | ReplyPart[],
  context: Pick<SdkRetryContext, "send" | "isStreamed" | "signal">,
): AsyncGenerator<ReplyPart> {
  const newAttempt = step.newAttempt.bind(step);
  for await (const part of checkParts(first, { ...context, prompt: step.prompt, newAttempt }))
    yield step.annotate(part);
}

function partsOf({ response, content, finishReason, usage, providerMetadata }: Generated): ReplyPart[] {
  return [
    { type: "response-metadata", modelId: response?.modelId },
    ...content,
    { type: "finish", finishReason, usage, providerMetadata },
  ];
}

async function generate(step: SdkStep, model: Model): Promise<Generated> {
  const { params } = step;
  let last: Generated | undefined;
  const send = async (prompt: Prompt): Promise<ReplyPart[]> => {
    last = await model.doGenerate({ ...params, prompt });
    return partsOf(last);
  };
  const parts: ReplyPart[] = [];
  const context = { send, isStreamed: false, signal: params.abortSignal };
  for await (const part of checkStep(
    step,
    partsOfRequest(() => send(step.prompt)),
    context,
  ))
    parts.push(part);
  const { type: _type, ...finish } = parts.pop() as OfType<ReplyPart, "finish">;
  const content = parts.filter(
    ({ type }) => !/^(response-metadata|tool-input-|raw$)/.test(type),
  ) as Generated["content"];
  return { warnings: [], ...last, ...finish, content };
}

/** Reads a stream, and cancels it as soon as the signal fires rather than when its next part arrives. */
async function* partsIn(source: ReadableStream<StreamPart>, signal: AbortSignal): AsyncGenerator<StreamPart> {
  const reader = source.getReader();
  const cancel = (): void => void reader.cancel(signal.reason).catch(() => {});
  if (signal.aborted) cancel();
  signal.addEventListener("abort", cancel);
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } finally {
    // A runaway is not read to its end.
    cancel();
  }
}

/** Reads the whole step before it returns a stream, so that an error is still thrown where the SDK expects it. */
async function streamAfterError(parts: AsyncIterable<ReplyPart>): Promise<Streamed> {
  const all: ReplyPart[] = [{ type: "stream-start", warnings: [] }];
  for await (const part of parts) {
    if (part.type === "error") throw part.error;
    all.push(part);
  }
  return {
    stream: new ReadableStream<StreamPart>({
      start(controller) {
        for (const part of all) controller.enqueue(part as StreamPart);
        controller.close();
      },
    }),
  };
}

async function stream(step: SdkStep, model: Model): Promise<Streamed> {
  const { params } = step;
  const cancelled = new AbortController();
  const signal = AbortSignal.any([cancelled.signal, ...(params.abortSignal ? [params.abortSignal] : [])]);
  const send = async (prompt: Prompt): Promise<AsyncIterable<StreamPart>> =>
    partsIn((await model.doStream({ ...params, prompt, abortSignal: signal })).stream, cancelled.signal);
  const context = { send, isStreamed: true, signal };
  let first: Streamed;
  try {
    first = await model.doStream({ ...params, prompt: step.prompt });
  } catch (error) {
    if (!parseErrorIn(error)) throw error;
    return streamAfterError(
      checkStep(
        step,
        partsOfRequest(() => Promise.reject(error)),
        context,
      ),
    );
  }
  const parts = checkStep(step, partsIn(first.stream, cancelled.signal), context);
  return {
    ...first,
    stream: new ReadableStream<StreamPart>({
      async pull(controller) {
        const next = await parts.next();
        if (next.done) controller.close();
        else controller.enqueue(next.value as StreamPart);
      },
      cancel: (reason) => cancelled.abort(reason),
    }),
  };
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
      const step = await SdkStep.start(options, params, model);
      return params.tools?.length ? generate(step, model) : model.doGenerate({ ...params, prompt: step.prompt });
    },
    async wrapStream({ params, model }) {
      const step = await SdkStep.start(options, params, model);
      return params.tools?.length ? stream(step, model) : model.doStream({ ...params, prompt: step.prompt });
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
