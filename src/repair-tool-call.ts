import { toolboxFor } from "./config/profiles.ts";
import { type Config, checkConfig, mergeSettings, type Settings } from "./config/settings.ts";
import type { BuiltIns } from "./engine/built-in.ts";
import { checkCall } from "./engine/check-call.ts";
import { checkReply, type ReplyOutcome } from "./engine/check-reply.ts";
import { compileOnce } from "./engine/schema/compile.ts";
import type { Validators } from "./engine/schema/validators.ts";
import type { Toolbox } from "./engine/toolbox.ts";
import type { JsonSchema, Outcome } from "./engine/types.ts";

export interface Tool {
  name: string;
  schema?: JsonSchema | object | undefined;
}

interface Request {
  /** Every tool that the model was offered. */
  tools?: readonly Tool[] | undefined;
  /** `provider/model`, or the model's name alone. */
  model?: string | undefined;
  /** Whether the reply hit the token limit. */
  cutOff?: boolean | undefined;
  config?: Config | undefined;
}

export interface ToolCall extends Request {
  tool: string;
  /** A string is the raw text that the model sent. Anything else is taken as already parsed. */
  arguments: unknown;
  schema?: JsonSchema | object | undefined;
  /** The names of all the tools on offer, for a "did you mean" when `tool` is not one of them. */
  knownTools?: readonly string[] | undefined;
}

/** A reply that has no call. */
export interface Reply extends Request {
  /** APIs give `null` for a reply with no text. */
  content: string | null | undefined;
  reasoning?: string | null | undefined;
  tools: readonly Tool[];
}

export interface RepairedReply extends Omit<ReplyOutcome, "calls"> {
  /** `arguments` is JSON text. */
  calls: { tool: string; arguments: string }[];
}

function argumentText(value: unknown): string | undefined {
  try {
    return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  } catch {
    // Cyclic, or nested too deeply to print.
    return undefined;
  }
}

export function toolboxOf(request: Partial<ToolCall>, settings: Settings, builtIns: BuiltIns): Toolbox {
  const { tools, knownTools, model } = request;
  const validatorsOf = (tool: string): Validators | undefined => {
    const given = tool === request.tool ? request.schema : undefined;
    const schema = given ?? tools?.find(({ name }) => name === tool)?.schema;
    return schema === undefined || schema === null ? undefined : compileOnce(schema as JsonSchema);
  };
  const offered = tools?.map(({ name }) => name);
  return toolboxFor(settings, model ?? undefined, builtIns, { offered, known: knownTools, validatorsOf });
}

function settingsOf({ config }: Request): Settings {
  return mergeSettings(config ? checkConfig(config) : undefined);
}

/** Checks one tool call, and repairs it if there is exactly one safe way to. Throws only for an invalid `config`. */
export function repairToolCall(call: ToolCall): Outcome {
  const toolbox = toolboxOf(call, settingsOf(call), {});
  const text = argumentText(call.arguments);
  if (text === undefined) return { status: "unchecked", arguments: "", repairs: [] };
  return checkCall({ tool: call.tool, arguments: text, cutOff: call.cutOff }, toolbox);
}

/** Recovers the calls that a model wrote as text at the end of its reply. Throws only for an invalid `config`. */
export function repairReply(reply: Reply): RepairedReply {
  const sent = { content: reply.content ?? "", reasoning: reply.reasoning ?? undefined, cutOff: reply.cutOff };
  const outcome = checkReply(sent, toolboxOf(reply, settingsOf(reply), {}));
  return { ...outcome, calls: outcome.calls.map(({ repairs: _repairs, ...call }) => call) };
}
