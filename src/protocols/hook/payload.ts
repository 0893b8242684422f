import { claudeCode } from "../../hosts/claude-code/host.ts";
import { dsh, dshCodex } from "../../hosts/dsh/host.ts";
import { exactText, rawArguments } from "../../session/sent-arguments.ts";
import { isRecord, listOf, own, textOf, tryParse } from "../../util/values.ts";
import type { HookCall, HookHost, Payload, SentArguments } from "./dialect.ts";

const TOOL_EVENTS = ["PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch"];

export interface HookInput {
  payload: Payload;
  event: string;
  /** Empty for an event that is not about tool calls. */
  calls: HookCall[];
}

function argumentsOf(input: unknown, document: string, keys: (string | number)[]): SentArguments {
  if (typeof input !== "string") return { value: input, text: () => exactText(document, keys, input) };
  // DSH passes on text that it could not parse. Text that does parse was therefore encoded twice.
  return rawArguments(tryParse(input) === undefined ? input : JSON.stringify(input));
}

function callOf(entry: unknown, document: string, keys: (string | number)[]): HookCall {
  const fields = isRecord(entry) ? entry : {};
  const tool = textOf(fields.tool_name);
  if (tool === undefined) throw new Error('it has no "tool_name"');
  if (!Object.hasOwn(fields, "tool_input")) throw new Error('it has no "tool_input"');
  return {
    tool,
    id: textOf(fields.tool_use_id),
    arguments: argumentsOf(fields.tool_input, document, [...keys, "tool_input"]),
    response: fields.tool_response ?? fields.error,
  };
}

/** An error names the cause and never quotes the payload, which may hold secrets. */
export async function hookInputOf(text: string, payload: unknown): Promise<HookInput> {
  if (payload === undefined) {
    if (text.trim() === "") throw new Error("it is empty");
    throw new Error((await import("../../util/jsonc.ts")).explainStrictFailure(text));
  }
  if (!isRecord(payload)) throw new Error("it is not a JSON object");
  const event = textOf(payload.hook_event_name) ?? "PreToolUse";
  if (!TOOL_EVENTS.includes(event)) return { payload, event, calls: [] };
  if (event !== "PostToolBatch") return { payload, event, calls: [callOf(payload, text, [])] };
  return {
    payload,
    event,
    calls: listOf(payload.tool_calls).map((entry, index) => callOf(entry, text, ["tool_calls", index])),
  };
}

/** Goes by the payload's keys and log path, then by which bundled table knows the tool. */
export async function detectHost({ payload, event, calls }: HookInput, named: HookHost | undefined): Promise<HookHost> {
  // Whatever was named, judging the Codex bridge's flattened input would block every call.
  if (Object.hasOwn(payload, "turn_id") && !Object.hasOwn(payload, "prompt_id")) return dshCodex;
  if (named) return named;
  const log = payload.transcript_path;
  if (event === "PostToolBatch" || Object.hasOwn(payload, "prompt_id") || Object.hasOwn(payload, "permission_mode"))
    return claudeCode;
  if (typeof log === "string" && /(?:^|[\\/])session\.jsonl$|\.jsonl\.zstd$/.test(log)) return dsh;
  const tool = calls[0]?.tool ?? "";
  if (/^[A-Z]|^mcp__/.test(tool)) return claudeCode;
  return own(await dsh.bundledSchemas(), tool) === undefined ? claudeCode : dsh;
}
