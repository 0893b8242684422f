import { isRecord, tryParse } from "../../util/values.ts";

export type EventData = Record<string, unknown>;

/** Gives the arguments to run a finished call with. */
export type Settle = (call: { id: string; name: string; text: string }) => Promise<string>;

/** One wire format's way of holding back argument pieces and sending each call's arguments whole. */
export interface CallHolder {
  /** The events to send in place of this one, or `undefined` to pass it on untouched. */
  replace(data: EventData): Promise<EventData[] | undefined>;
  /** The events for calls that are still open when the stream ends. */
  finish(): Promise<EventData[]>;
}

const EVENT_END = /(?<=\r\n\r\n|\n\n|\r\r)/;

function printEvents(events: EventData[]): string {
  return events
    .map((data) => `${typeof data.type === "string" ? `event: ${data.type}\n` : ""}data: ${JSON.stringify(data)}\n\n`)
    .join("");
}

/** Passes on server-sent events as they come, each untouched unless a holder replaces it. */
export function rewriteEvents(holders: readonly CallHolder[]): TransformStream<Uint8Array, Uint8Array> {
  const decoder = new TextDecoder();
  const encoder = new TextEncoder();
  let partial = "";
  const finish = async (): Promise<string> =>
    printEvents((await Promise.all(holders.map((holder) => holder.finish()))).flat());
  const rewrite = async (event: string): Promise<string> => {
    const text = [...event.matchAll(/^data: ?([^\r\n]*)/gm)].map((match) => match[1]).join("\n");
    if (text === "[DONE]") return (await finish()) + event;
    const data = tryParse(text);
    for (const holder of isRecord(data) ? holders : []) {
      const replaced = await holder.replace(data as EventData);
      if (replaced) return printEvents(replaced);
    }
    return event;
  };
  return new TransformStream({
    async transform(chunk, controller): Promise<void> {
      const events = (partial + decoder.decode(chunk, { stream: true })).split(EVENT_END);
      partial = /(?:\r\n\r\n|\n\n|\r\r)$/.test(events.at(-1) ?? "") ? "" : (events.pop() ?? "");
      for (const event of events) controller.enqueue(encoder.encode(await rewrite(event)));
    },
    async flush(controller): Promise<void> {
      const last = await rewrite(partial + decoder.decode());
      const open = await finish();
      controller.enqueue(encoder.encode(open ? `${last}\n\n${open}` : last));
    },
  });
}
