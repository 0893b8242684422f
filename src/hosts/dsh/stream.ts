import { dig, textOf } from "../../util/values.ts";

/** A chunk of DSH's `llm/stream`. Only tool-call chunks are read; all others pass as they are. */
export interface StreamChunk {
  type: string;
}

export interface StreamedCall {
  id: string;
  name: string;
  /** The raw text that the model sent. */
  arguments: string;
}

export interface StreamTool {
  name: string;
  parameters: object;
}

/** Gives each finished tool call the arguments that `replace` returns for it, if it returns any. */
export async function* mapToolCalls<Chunk extends StreamChunk>(
  stream: AsyncIterable<Chunk>,
  replace: (call: StreamedCall) => Promise<string | undefined> | string | undefined,
): AsyncGenerator<Chunk> {
  const deltas = new Map<unknown, string>();
  for await (const chunk of stream) {
    const index = dig(chunk, "index");
    if (chunk.type === "tool-call-delta")
      deltas.set(index, (deltas.get(index) ?? "") + (textOf(dig(chunk, "argumentsDelta")) ?? ""));
    if (chunk.type !== "block-end" || dig(chunk, "block", "type") !== "tool-call") {
      yield chunk;
      continue;
    }
    const block = dig(chunk, "block") as StreamedCall;
    // By the block's end the pi-ai adapter has turned bad JSON into `{}` and closed cut-off strings.
    const sent = deltas.get(index) || block.arguments || "{}";
    deltas.delete(index);
    const text = await replace({ id: block.id, name: block.name, arguments: sent });
    yield text === undefined ? chunk : { ...chunk, block: { ...block, arguments: text } };
  }
}
