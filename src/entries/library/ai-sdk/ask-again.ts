// A reply that is blocked goes back to the model within the step, and the SDK gets all the replies as one.
import { endingOf, MOST_TRIES, sumOfCounts } from "../../../formats/held-reply.ts";
import { KEEP_ALIVE_MILLISECONDS } from "../../../formats/relay.ts";
import { type ModelReply, type Parts, textIn } from "./model-reply.ts";
import type { OfType, Prompt, ReplyPart } from "./sdk-types.ts";
import type { Step } from "./step.ts";

type Finish = OfType<ReplyPart, "finish">;

/** Gives an empty raw chunk now and then. The SDK drops it, and in version 6 it restarts the timer between chunks. */
function keepingAlive(isWanted: boolean): () => ReplyPart[] {
  let lastSent = Date.now();
  return () => {
    if (!isWanted || Date.now() - lastSent < KEEP_ALIVE_MILLISECONDS) return [];
    lastSent = Date.now();
    return [{ type: "raw", rawValue: undefined }];
  };
}

/** Output tokens are summed. Input tokens are the last request's, since agents read them as the size of their context. */
function finishOf(replies: readonly ModelReply[]): Finish {
  const finishes = replies.map(({ finish }) => finish as Finish);
  const last = finishes.at(-1) as Finish;
  const outputTokens = finishes.map(({ usage }): unknown => usage.outputTokens).reduce(sumOfCounts);
  const lostCalls = replies.at(-1)?.isSentBack && last.finishReason.unified === "tool-calls";
  return {
    ...last,
    usage: { ...last.usage, outputTokens: outputTokens as Finish["usage"]["outputTokens"] },
    finishReason: lostCalls ? { ...last.finishReason, unified: "stop" } : last.finishReason,
  };
}

function textBlock(text: string, isStreamed: boolean): ReplyPart[] {
  const id = "tool-repair";
  if (text === "") return [];
  if (!isStreamed) return [{ type: "text", text }];
  return [
    { type: "text-start", id },
    { type: "text-delta", id, delta: text },
    { type: "text-end", id },
  ];
}

/** The SDK joins the texts of a step with nothing between them. */
function asNewParagraph(parts: ReplyPart[], before: string): ReplyPart[] {
  const first = parts.find((part) => textIn(part) !== "");
  if (!first || !/\S/.test(before.slice(-1)) || /^\s/.test(textIn(first))) return parts;
  const field = first.type === "text" ? "text" : "delta";
  return parts.with(parts.indexOf(first), { ...first, [field]: `\n\n${textIn(first)}` });
}

function describeFailure(error: unknown): string {
  const status = (error as { statusCode?: unknown } | undefined)?.statusCode;
  return typeof status === "number" ? `the server answered with status ${status}` : "the request failed";
}

/**
 * Gives the parts of a step. The first reply's go out as they come. Each later reply is read whole, since one that
 * fails part-way must leave no trace.
 */
export async function* settleStep(
  step: Step,
  first: Parts,
  ask: (prompt: Prompt) => Promise<Parts>,
  { isStreamed, signal }: { isStreamed: boolean; signal: AbortSignal | undefined },
): AsyncGenerator<ReplyPart> {
  const keepAlive = keepingAlive(isStreamed && !step.params.includeRawChunks);
  let last = step.nextReply(true);
  for await (const parts of last.read(first))
    yield* parts[0] || last.finish ? parts.map((part) => step.annotate(part)) : keepAlive();
  if (!last.isSentBack) return;

  const replies = new Map<ModelReply, ReplyPart[]>([[last, []]]);
  let { prompt } = step;
  let failure: string | undefined;
  while (last.isSentBack && replies.size <= MOST_TRIES && !failure) {
    prompt = [...prompt, ...last.sendBack()];
    const next = step.nextReply(replies.size < MOST_TRIES);
    const kept: ReplyPart[] = [];
    try {
      signal?.throwIfAborted();
      for await (const parts of next.read(await ask(prompt))) {
        for (const part of parts) if (part.type !== "finish" && part.type !== "stream-start") kept.push(part);
        yield* keepAlive();
      }
      if (next.hasFailed || !next.finish) failure = "the server's reply broke off";
    } catch (error) {
      failure = describeFailure(error);
    }
    signal?.throwIfAborted();
    if (failure) break;
    replies.set(next, kept);
    last = next;
  }

  const all = [...replies.keys()];
  let shown = "";
  for (const [at, reply] of all.entries()) {
    const ending = reply.isSentBack ? endingOf(reply, all.slice(at + 1), failure) : "";
    const parts = [...(replies.get(reply) ?? []), ...textBlock(ending, isStreamed)];
    yield* asNewParagraph(parts, shown).map((part) => step.annotate(part));
    shown += reply.text + ending;
  }
  yield finishOf(all);
}
