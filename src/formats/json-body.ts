import { hasTooManyValues } from "../util/json-size.ts";
import { isRecord, textOf, unlessThrown } from "../util/values.ts";
import type { Codec, Deciders, Served } from "./parts.ts";
import { Relay } from "./relay.ts";

/** A server-sent event's data, or a whole response body. */
export type EventData = Record<string, unknown>;

const FRACTION_OR_LONG_NUMBER = /[:,[]\s*-?(?:\d+[.eE]|\d{16})/;

function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  if (typeof value !== "number" || String(value) === context?.source) return value;
  return (JSON as JSON & { rawJSON(text?: string): unknown }).rawJSON(context?.source);
}

/** Parses an object such that `JSON.stringify` gives each number back with every digit. */
export function parseData(text: string): EventData | undefined {
  if (hasTooManyValues(text)) return undefined;
  const data: unknown = unlessThrown(() =>
    JSON.parse(text, FRACTION_OR_LONG_NUMBER.test(text) ? keepDigits : undefined),
  );
  return isRecord(data) ? data : undefined;
}

/** The text of arguments that came as a value. It is empty for no fields, as when a call is streamed. */
export function inputText(input: unknown): string {
  const text = typeof input === "string" ? input : JSON.stringify(input ?? {});
  return text === "{}" ? "" : text;
}

/** Has a codec note the model, and a router's provider, which every format names in the head of its response. */
export function withServed(codec: Codec<EventData>): Codec<EventData> {
  const served: Served = {};
  return {
    ...codec,
    served: () => served,
    read(data) {
      const head = "model" in data ? data : (data.response ?? data.message);
      if (isRecord(head) && textOf(head.model)) served.servedModel = textOf(head.model);
      if (isRecord(head) && textOf(head.provider)) served.servedBy = textOf(head.provider);
      return codec.read(data);
    },
  };
}

/** Checks a response that was not streamed, as a stream of one event. Gives the same text if nothing changes. */
export async function repairJsonBody(text: string, codec: Codec<EventData>, deciders: Deciders): Promise<string> {
  const body = parseData(text);
  if (!body) return text;
  const relay = new Relay(codec, deciders);
  const [repaired = body] = [...(await relay.push(body)), ...(await relay.close())];
  return repaired === body ? text : JSON.stringify(repaired);
}
