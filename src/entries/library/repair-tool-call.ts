import { checkCall } from "../../engine/check-call.ts";
import { checkReply, type PublicReplyOutcome, publicOutcome } from "../../engine/check-reply.ts";
import { withMessage } from "../../engine/notes/wording.ts";
import { compileOnce } from "../../engine/schema/compile.ts";
import type { ToolRegistry, Validators } from "../../engine/tools.ts";
import type { JsonSchema, PublicOutcome } from "../../engine/types.ts";
import { registryFor } from "../../state/config/profiles.ts";
import { type Config, checkConfig, mergeSettings } from "../../state/config/settings.ts";
import { type ListedTool, readSchema, readTools } from "../../state/schemas/tool-lists.ts";
import { unlessThrown } from "../../util/values.ts";

export interface Tool {
  name: string;
  /** A JSON Schema, or a Standard Schema that can give one, as Zod 4's and ArkType's can. */
  schema?: JsonSchema | object | undefined;
}

/** A `Tool`, or a tool as OpenAI, Anthropic or MCP define it. */
export type ToolDefinition = Tool | object;

interface Request {
  /** Every tool that the model was offered. */
  tools?: readonly ToolDefinition[] | undefined;
  /** The names of the MCP servers, where tools are named `server-tool` or `server_tool`. */
  servers?: readonly string[] | undefined;
  /** `provider/model`, or the model's name alone. */
  model?: string | undefined;
  /** Whether the reply hit the token limit. Among a reply's calls, set it only on the last. */
  cutOff?: boolean | undefined;
  config?: Config | undefined;
}

export interface ToolCall extends Request {
  tool: string;
  /** A string is the raw text that the model sent. Anything else is taken as already parsed. */
  arguments: unknown;
  schema?: Tool["schema"];
  /** The names of all the tools on offer, for a "did you mean" when `tool` is not one of them. */
  knownTools?: readonly string[] | undefined;
}

/** A reply that has no call. */
export interface Reply extends Request {
  /** APIs give `null` for a reply with no text. */
  content: string | null | undefined;
  reasoning?: string | null | undefined;
  tools: readonly ToolDefinition[];
}

export type RepairedReply = PublicReplyOutcome;

/** A string as it is, and any other value as JSON. Gives `undefined` if it is cyclic, or nested too deeply to print. */
export function asText(value: unknown): string | undefined {
  return typeof value === "string" ? value : unlessThrown(() => JSON.stringify(value) ?? "");
}

function registryOf(request: Partial<ToolCall>): ToolRegistry {
  const { knownTools: known, servers, model, config } = request;
  const tools = readTools(request.tools);
  const toolNamed = (tool: string): ListedTool | undefined => tools?.find(({ name }) => name === tool);
  const validatorsOf = (tool: string): Validators | undefined => {
    const schema = (tool === request.tool ? readSchema(request.schema) : undefined) ?? toolNamed(tool)?.schema;
    return schema === undefined ? undefined : compileOnce(schema);
  };
  const isFreeForm = (tool: string): boolean => toolNamed(tool)?.freeForm === true;
  const offered = tools?.map(({ name }) => name);
  const settings = mergeSettings(config ? checkConfig(config) : undefined);
  return registryFor(settings, model ?? undefined, {}, { offered, known, servers, validatorsOf, isFreeForm });
}

/** Checks one tool call, and repairs it if there is exactly one safe way to. Throws only for invalid `config` or `tools`. */
export function repairToolCall(call: ToolCall): PublicOutcome {
  const registry = registryOf(call);
  const text = asText(call.arguments);
  if (text === undefined)
    return { status: "unchecked", arguments: "", repairs: [], reason: "the arguments cannot be written as JSON" };
  return withMessage(checkCall({ tool: call.tool, arguments: text, cutOff: call.cutOff }, registry));
}

/** Finds the calls that a model wrote as text at the end of its reply, or a stall. Throws only for invalid `config` or `tools`. */
export function repairReply(reply: Reply): RepairedReply {
  const sent = { content: reply.content ?? "", reasoning: reply.reasoning ?? undefined, cutOff: reply.cutOff };
  return publicOutcome(checkReply(sent, registryOf(reply)));
}
