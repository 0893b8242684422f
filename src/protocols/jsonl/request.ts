import { checkConfig, type Settings } from "../../config/settings.ts";
import type { JsonSchema } from "../../engine/types.ts";
import { sourceAt } from "../../util/json-source.ts";
import { dig, isRecord, textOf, tryParse } from "../../util/values.ts";
import type { CallRequest, OfferedTool, ReplyRequest, RequestContext } from "./messages.ts";

/** A request whose settings and schema have been checked. */
export type CheckedRequest = (CallRequest | ReplyRequest) & { config: Partial<Settings>; schema?: JsonSchema };

/** Settings that cannot be used. A fault in the user's file ends a program's run, and only turns a plugin off. */
export class ConfigError extends Error {
  constructor(
    message: string,
    readonly isInFile: boolean,
  ) {
    super(message);
  }
}

function configOf(value: unknown): Partial<Settings> {
  try {
    return checkConfig(value ?? {});
  } catch (error) {
    throw new ConfigError((error as Error).message, false);
  }
}

function schemaOf(value: unknown, where: string): JsonSchema | undefined {
  if (value === undefined || value === null) return undefined;
  if (isRecord(value) || typeof value === "boolean") return value;
  throw new Error(`${where} must be a JSON Schema`);
}

function toolsOf(value: unknown): OfferedTool[] | undefined {
  if (value === undefined || value === null) return undefined;
  if (!Array.isArray(value) || !value.every((tool) => textOf(dig(tool, "name"))))
    throw new Error('"tools" must be a list of {name, schema}');
  return value.map(({ name, schema }) => ({ name, schema: schemaOf(schema, 'each "schema" in "tools"') }));
}

const namesOf = (value: unknown): string[] | undefined => (Array.isArray(value) ? value.map(String) : undefined);

function contextOf(fields: Record<string, unknown>): RequestContext & { config: Partial<Settings> } {
  return {
    host: textOf(fields.host),
    session: textOf(fields.session),
    agent: textOf(fields.agent),
    provider: textOf(fields.provider),
    model: textOf(fields.model),
    tools: toolsOf(fields.tools),
    servers: namesOf(fields.servers),
    config: configOf(fields.config),
    defaultMode: checkConfig({ mode: fields.defaultMode ?? undefined }).mode,
  };
}

/** An error names the cause and never quotes the line. */
export function parseRequest(line: string): CheckedRequest {
  const fields = tryParse(line);
  if (!isRecord(fields)) throw new Error(fields === undefined ? "not valid JSON" : "not a JSON object");
  const cutOff = fields.cutOff === true;
  if (fields.tool === undefined && fields.content !== undefined) {
    const content = fields.content ?? "";
    if (typeof content !== "string") throw new Error('"content" must be the text of the reply');
    return { ...contextOf(fields), content, reasoning: textOf(fields.reasoning), cutOff, shown: fields.shown === true };
  }
  // Among offered tools, an empty name is the model's or a gateway's fault, and not the caller's.
  const tool = fields.tool === "" && Array.isArray(fields.tools) ? "" : textOf(fields.tool);
  const sent = fields.arguments;
  if (tool === undefined) throw new Error('"tool" must be the name of a tool');
  if (sent === undefined) throw new Error('"arguments" is missing');
  return {
    ...contextOf(fields),
    tool,
    arguments: typeof sent === "string" ? sent : (sourceAt(line, "arguments") as string),
    cutOff,
    callId: textOf(fields.callId),
    schema: schemaOf(fields.schema, '"schema"'),
    knownTools: namesOf(fields.knownTools),
  };
}
