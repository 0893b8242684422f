// Reads a command hook's payload, and tells which host sent it.
import type { Call, Reply } from "../../engine/types.ts";
import type { Ports, Turn } from "../../session/turn.ts";
import { hasTooManyValues, itemSources, sourceAt, TOO_MANY_VALUES } from "../../util/json-source.ts";
import { isRecord, listOf, own, textOf, tryParse } from "../../util/values.ts";
import type { SessionHost } from "../stored-session.ts";

export type Payload = Readonly<Record<string, unknown>>;

export interface HookCall extends Call {
  /** `tool_input`, parsed. */
  input: unknown;
  /** The tool's result or error, in the events that have one. */
  response: unknown;
  /** The arguments that the tool is given, where the host reads the model's text in its own way. */
  runsWith?: string;
}

/** How one host runs `check` as a command hook. The payloads of all hosts are variants of Claude Code's. */
export interface HookDialect extends SessionHost {
  /** Whether a payload looks like this dialect's. It is asked only when `--host` names none. */
  recognises?(payload: Payload): boolean;
  /** Whether a payload is certainly this dialect's. That overrules `--host`. */
  isUnmistakable?(payload: Payload): boolean;
  /** Whether the host's plugin is at work in this session, so that the hook has nothing to do. */
  isLeftToPlugin?(payload: Payload): boolean;
  /** Whether the host runs the `updatedInput` of a PreToolUse hook. */
  canRewrite?: boolean;
  /** Whether the model is shown the `additionalContext` of a PreToolUse hook. */
  hearsNotesBeforeCall?: boolean;
  /** Whether it shows the person a `systemMessage`. */
  showsNotices?: boolean;
  /** For a Stop hook: the reply that ends the turn, if the model can be sent back after it. */
  replyOf?(payload: Payload): Reply | undefined | Promise<Reply | undefined>;
  /** The current model, for a host that sends our notes as user messages. Not every server accepts those everywhere. */
  modelOf?(payload: Payload): Promise<string | undefined>;
  /** Set where the payload's `model` is only a label. The model that the log names is then preferred. */
  labelsModel?: boolean;
  /** The host's logs of this session, the most specific first. */
  logPaths?(payload: Payload): string[];
  /** Returns the call as the model sent it, where the payload shows it changed or incomplete. */
  restore?(call: HookCall, payload: Payload, event: string): HookCall | Promise<HookCall>;
  /** Whether the host checks this tool's arguments itself before any hook sees them. */
  validatesItself?(tool: string, payload: Payload): boolean;
  /** Whether a tool's result is the host's own refusal of the call's name or arguments. */
  isRefusal?(response: string): boolean;
  /** Set where PostToolBatch is the one event that shows every result. */
  followsBatches?: boolean;
  /** Whether the model has been sent this call's result. True where the session's log cannot tell. */
  hasSeenResult?(callId: string, payload: Payload): Promise<boolean>;
  /** For a host whose sandbox may let a hook store nothing. */
  loggedHistory?(payload: Payload): LoggedHistory | undefined;
}

/** Takes the place of a session's store. Each function reads no more of the host's log than its one question needs. */
export interface LoggedHistory {
  /** Tells the session what the model was shown of the file that `edit` names. */
  replayFile(edit: Call, ports: Ports, turn: Turn): Promise<void>;
  /** Tells it of the calls since the last user message. Returns false, and tells nothing, if `call` can end no loop. */
  replayCalls(call: Call, ports: Ports, turn: Turn): Promise<boolean>;
  /** Tells it of the calls, questions and nudges since the last user message. */
  replayReplies(ports: Ports, turn: Turn): Promise<void>;
  /** How often the model has seen this same call blocked. */
  timesBlocked(call: Call): Promise<number>;
}

const CALL_EVENTS = ["PreToolUse", "PostToolUse", "PostToolUseFailure"];
const STOP_EVENTS = ["Stop", "SubagentStop"];

export interface HookInput {
  payload: Payload;
  event: string;
  /** Empty for an event that is not about tool calls. */
  calls: HookCall[];
  /** Whether the event is the end of the model's turn. */
  isStop?: boolean;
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
  return { payload, event, calls: [], isStop: STOP_EVENTS.includes(event) };
}

/** `named` is the value of `--host`. As a last resort, the host whose bundled schemas have the tool is chosen. */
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
