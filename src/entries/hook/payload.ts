import { hasTooManyValues, TOO_MANY_VALUES } from "../../util/json-size.ts";
import { itemSources, sourceAt } from "../../util/json-source.ts";
import { isRecord, listOf, own, textOf, tryParse } from "../../util/values.ts";
import type { HookCall, HookDialect, Payload } from "./dialect.ts";

const CALL_EVENTS = ["PreToolUse", "PostToolUse", "PostToolUseFailure"];
const STOP_EVENTS = ["Stop", "SubagentStop"];

export interface HookInput {
  payload: Payload;
  event: string;
  /** Empty for an event that is not about tool calls. */
  calls: HookCall[];
  /** The text of the reply that ends the turn, for an event that has one. */
  reply?: string | undefined;
}

/** `source` is the JSON text of `entry`. */
function callOf(entry: unknown, source: string): HookCall {
  const fields = isRecord(entry) ? entry : {};
  const tool = textOf(fields.tool_name);
  const input = fields.tool_input;
  if (tool === undefined) throw new Error('it has no "tool_name"');
  if (input === undefined) throw new Error('it has no "tool_input"');
  // DSH passes on text that it could not parse. Text that does parse was therefore encoded twice.
  const isUnparsed = typeof input === "string" && tryParse(input) === undefined;
  return {
    tool,
    id: textOf(fields.tool_use_id),
    input,
    arguments: isUnparsed ? input : (sourceAt(source, "tool_input") as string),
    response: fields.tool_response ?? fields.error,
  };
}

/** An error names the cause and never quotes the payload, which may hold secrets. */
export async function parsePayload(text: string): Promise<HookInput> {
  const payload = tryParse(text);
  if (payload === undefined) {
    if (hasTooManyValues(text)) throw new Error(`it holds ${TOO_MANY_VALUES}`);
    if (text.trim() === "") throw new Error("it is empty");
    throw new Error((await import("../../util/jsonc.ts")).explainStrictFailure(text));
  }
  if (!isRecord(payload)) throw new Error("it is not a JSON object");
  const event = textOf(payload.hook_event_name) ?? "PreToolUse";
  if (CALL_EVENTS.includes(event)) return { payload, event, calls: [callOf(payload, text)] };
  if (event === "PostToolBatch") {
    const sources = itemSources(text, "tool_calls");
    return { payload, event, calls: listOf(payload.tool_calls).map((entry, at) => callOf(entry, sources[at] ?? "")) };
  }
  const reply = STOP_EVENTS.includes(event) ? textOf(payload.last_assistant_message) : undefined;
  return { payload, event, calls: [], reply };
}

/** Goes by the payload's keys and log path, then by which bundled table knows the tool, then takes the first. */
export async function detectDialect(
  { payload, calls }: HookInput,
  dialects: readonly HookDialect[],
  named: string | undefined,
): Promise<HookDialect> {
  const found =
    dialects.find((dialect) => dialect.isUnmistakable?.(payload)) ??
    dialects.find(({ name }) => name === named) ??
    dialects.find((dialect) => dialect.recognises?.(payload));
  if (found) return found;
  for (const dialect of dialects)
    if (own((await dialect.bundledSchemas?.()) ?? {}, calls[0]?.tool ?? "")) return dialect;
  return dialects[0] as HookDialect;
}
