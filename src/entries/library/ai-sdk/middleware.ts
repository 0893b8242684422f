import type { LanguageModelMiddleware } from "ai";
import { checkParts, type SdkRetryContext } from "../../../formats/ai-sdk/reply.ts";
import type {
  Generated,
  Model,
  OfType,
  Prompt,
  ReplyPart,
  Streamed,
  StreamPart,
} from "../../../formats/ai-sdk/request.ts";
import { turnOf } from "../memory-session.ts";
import type { AdapterOptions } from "../types.ts";
import { Step } from "./step.ts";

async function* checkStep(
  step: Step,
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

async function generate(step: Step, model: Model): Promise<Generated> {
  const { params } = step;
  let last: Generated | undefined;
  const send = async (prompt: Prompt): Promise<ReplyPart[]> => {
    last = await model.doGenerate({ ...params, prompt });
    return partsOf(last);
  };
  const parts: ReplyPart[] = [];
  const context = { send, isStreamed: false, signal: params.abortSignal };
  for await (const part of checkStep(step, await send(step.prompt), context)) parts.push(part);
  const { type: _type, ...finish } = parts.pop() as OfType<ReplyPart, "finish">;
  const content = parts.filter(
    ({ type }) => !/^(response-metadata|tool-input-|raw$)/.test(type),
  ) as Generated["content"];
  return { ...(last as Generated), ...finish, content };
}

/** Cancels the source as soon as the signal fires. A generator that waits for a part would hear of it only after that. */
async function* partsIn(source: ReadableStream<StreamPart>, signal: AbortSignal): AsyncGenerator<StreamPart> {
  const reader = source.getReader();
  const cancel = (): void => void reader.cancel(signal.reason).catch(() => {});
  if (signal.aborted) cancel();
  signal.addEventListener("abort", cancel);
  for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
}

async function stream(step: Step, model: Model): Promise<Streamed> {
  const { params } = step;
  const cancelled = new AbortController();
  const signal = AbortSignal.any([cancelled.signal, ...(params.abortSignal ? [params.abortSignal] : [])]);
  const first = await model.doStream({ ...params, prompt: step.prompt });
  const send = async (prompt: Prompt): Promise<AsyncIterable<StreamPart>> =>
    partsIn((await model.doStream({ ...params, prompt, abortSignal: signal })).stream, cancelled.signal);
  const parts = checkStep(step, partsIn(first.stream, cancelled.signal), { send, isStreamed: true, signal });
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
      const step = await Step.start(options, params, model);
      return params.tools?.length ? generate(step, model) : model.doGenerate({ ...params, prompt: step.prompt });
    },
    async wrapStream({ params, model }) {
      const step = await Step.start(options, params, model);
      return params.tools?.length ? stream(step, model) : model.doStream({ ...params, prompt: step.prompt });
    },
  };
}
