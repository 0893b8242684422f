import { dig, textOf } from "../../util/values.ts";
import type { CallHolder, EventData, Settle } from "./event-stream.ts";

/** Anthropic Messages, which several open-model providers also speak. */
export function holdMessageCalls(settle: Settle): CallHolder {
  const calls = new Map<unknown, { id: string; name: string; text: string }>();
  const piece = (index: unknown, json: string): EventData => ({
    type: "content_block_delta",
    index,
    delta: { type: "input_json_delta", partial_json: json },
  });
  const close = async (index: unknown): Promise<EventData[]> => {
    const call = calls.get(index);
    calls.delete(index);
    // With no pieces, the input came whole in the block's start, and is judged when the tool runs.
    return call?.text ? [piece(index, await settle(call))] : [];
  };

  return {
    finish: async () => (await Promise.all([...calls.keys()].map(close))).flat(),
    async replace(data) {
      const { type, index, content_block: block } = data;
      if (type === "content_block_start" && dig(block, "type") === "tool_use") {
        calls.set(index, { id: String(dig(block, "id")), name: String(dig(block, "name")), text: "" });
      }
      const call = calls.get(index);
      if (call && type === "content_block_stop") return [...(await close(index)), data];
      if (!call || dig(data, "delta", "type") !== "input_json_delta") return undefined;
      call.text += textOf(dig(data, "delta", "partial_json")) ?? "";
      return [piece(index, "")];
    },
  };
}
