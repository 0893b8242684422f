import { dig, listOf, textOf } from "../../util/values.ts";
import type { CallHolder, EventData, Settle } from "./event-stream.ts";

interface OpenCall {
  index: unknown;
  id: string;
  name: string;
  text: string;
}

/** OpenAI chat completions. Emptied pieces still go out, which keeps the host's idle timer from firing. */
export function holdChatCalls(settle: Settle): CallHolder {
  const calls: OpenCall[] = [];
  let template: EventData = {};

  const hold = (piece: unknown): unknown => {
    const [index, id] = [dig(piece, "index"), textOf(dig(piece, "id"))];
    const name = textOf(dig(piece, "function", "name"));
    // Some gateways leave out the index, or give every call the same one.
    let call = calls.findLast(
      (open) => (index === undefined || open.index === index) && (!id || !name || open.id === id),
    );
    if (!call) {
      call = { index, id: id ?? "", name: "", text: "" };
      calls.push(call);
    }
    call.name ||= name ?? "";
    call.text += textOf(dig(piece, "function", "arguments")) ?? "";
    return {
      ...(piece as object),
      index: calls.indexOf(call),
      function: { ...(dig(piece, "function") as object), arguments: "" },
    };
  };

  const finish = (): Promise<EventData[]> =>
    Promise.all(
      calls.splice(0).map(async (call, index) => {
        const piece = { index, function: { arguments: await settle(call) } };
        return { ...template, choices: [{ index: 0, delta: { tool_calls: [piece] }, finish_reason: null }] };
      }),
    );

  return {
    finish,
    async replace(data) {
      const choice = listOf(data.choices)[0] as EventData | undefined;
      const pieces = listOf(dig(choice, "delta", "tool_calls"));
      const ends = Boolean(choice?.finish_reason);
      if (pieces.length === 0 && !(ends && calls.length > 0)) return undefined;
      const { usage: _usage, ...rest } = data;
      template = rest;
      if (pieces.length === 0) return [...(await finish()), data];
      const delta = { ...(choice?.delta as object), tool_calls: pieces.map(hold) };
      if (!ends) return [{ ...data, choices: [{ ...choice, delta }] }];
      const emptied = { ...rest, choices: [{ ...choice, delta, finish_reason: null }] };
      return [emptied, ...(await finish()), { ...data, choices: [{ ...choice, delta: {} }] }];
    },
  };
}
