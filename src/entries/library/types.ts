// The public types of the adapters. Their declarations must need neither Node's types nor Bun's.

import type { PublicOutcome } from "../../engine/types.ts";
import type { Decision } from "../../session/decision.ts";
import type { Config } from "../../state/config/settings.ts";
import type { ToolDefinition } from "./repair-tool-call.ts";

/** What the engine found in a call or reply, with what the session did about it. */
export interface DecidedOutcome extends PublicOutcome, Decision {
  /** The reply ended with no answer and no call. */
  stalled?: true;
}

export interface AdapterOptions {
  /** `provider/model`, or the model's name alone. It tells which template markers and grammars are the model's own. */
  model?: string | undefined;
  /** The keys of config.json. The default `mode` is `assist`. */
  config?: Config | undefined;
  /** The names of the MCP servers, where tools are named `server-tool` or `server_tool`. */
  servers?: readonly string[] | undefined;
  /**
   * Called for every call, as it was sent. For a stall, or a call sent as text that did not run, `call` is missing. Its
   * errors are ignored.
   */
  onOutcome?:
    | ((outcome: DecidedOutcome, call?: { id: string; name: string; arguments: string }) => unknown)
    | undefined;
}

/** A call: `{tool, arguments, id?}`, or as OpenAI, Anthropic or MCP write it. Arguments are raw text or a value. */
export type GivenCall = { tool: string; arguments: unknown; id?: string | undefined } | object;

/** A whole reply of the model. A message of OpenAI's or Anthropic's fits as it is. */
export interface GivenReply {
  content?: string | null | undefined | readonly object[];
  reasoning?: string | null | undefined;
  calls?: readonly GivenCall[] | null | undefined;
  /** Whether it hit the token limit. */
  cutOff?: boolean | undefined;
}

export interface SessionOptions extends AdapterOptions {
  /** Every tool on offer. */
  tools: readonly ToolDefinition[];
  /** The texts of the system and developer messages. A call that only repeats an example in them stays text. */
  instructions?: readonly string[] | undefined;
}

/** What one request to the model said, where that differs from the session's options. */
export interface RequestOptions {
  tools?: readonly ToolDefinition[] | undefined;
  /** The tools that its `tool_choice` leaves, which is `[]` for "none". */
  allowedTools?: readonly string[] | undefined;
  /** It allowed only one call. */
  singleCall?: boolean | undefined;
  structuredOutput?: boolean | undefined;
  /** The request ended in an assistant message, which the reply continues. */
  prefilled?: boolean | undefined;
}

/** `blocked`: do not run it, and give the model `note` as its result. Otherwise run `tool` with `input`. */
export interface SessionCallDecision extends Decision {
  /** The call's own, or a new one if it had none or shared it. */
  id: string;
  tool: string;
  /** JSON text, or the plain text of a free-form tool. */
  arguments: string;
  /** `arguments` parsed, if they are an object. */
  input: Record<string, unknown> | undefined;
  /** Identifies this call in `afterCall`. */
  ticket?: string | undefined;
}

/** `blocked`: give the model `note` as a user message, and ask again. Otherwise go on with `content` and `calls`. */
export interface SessionReplyDecision extends Decision {
  content: string;
  reasoning?: string | undefined;
  calls: SessionCallDecision[];
}

/** One conversation. A block counts as seen once the model has replied again, which `onReply` or a new `replyId` tells. */
export interface RepairSession {
  /** Takes a user message, as text or a list of parts. Our own notes are recognised and ignored. */
  onUserMessage(message: unknown): void;
  /** Takes each whole reply, and decides about it and each of its calls. */
  onReply(reply: GivenReply, request?: RequestOptions): Promise<SessionReplyDecision>;
  /**
   * Decides about one call that `onReply` was not given. `replyId` is the same for all
   * calls of a reply. Set `cutOff` on the last call of a reply that hit the token limit.
   */
  beforeCall(
    call: GivenCall,
    reply?: Pick<RequestOptions, "tools"> & { replyId?: string | number | undefined; cutOff?: boolean | undefined },
  ): Promise<SessionCallDecision>;
  /** Takes a call's result, and gives `text` for the model: the result, then any `note`. An `Error` counts as failed. */
  afterCall(
    call: SessionCallDecision,
    result: unknown,
    how?: { failed?: boolean | undefined },
  ): Promise<{ text: string; note?: string | undefined }>;
}
