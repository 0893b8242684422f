import type { JsonSchema } from "../../engine/types.ts";
import { exactText } from "../../session/sent-arguments.ts";
import { isRecord, textOf, tryParse } from "../../util/values.ts";

/** One input line of `tool-repair repair`. */
export interface RepairRequest {
  tool: string;
  text: string;
  schema: JsonSchema | undefined;
  model: string | undefined;
  provider: string | undefined;
  knownTools: string[] | undefined;
  config: unknown;
  host: string | undefined;
  session: string | undefined;
  callId: string | undefined;
  agent: string | undefined;
}

/** An error names the cause and never quotes the line. */
export async function parseRequest(line: string): Promise<RepairRequest> {
  const fields = tryParse(line);
  if (!isRecord(fields)) throw new Error(fields === undefined ? "not valid JSON" : "not a JSON object");
  const tool = textOf(fields.tool);
  const sent = fields.arguments;
  const schema = fields.schema ?? undefined;
  if (tool === undefined) throw new Error('"tool" must be the name of a tool');
  if (sent === undefined) throw new Error('"arguments" is missing');
  if (schema !== undefined && !isRecord(schema) && typeof schema !== "boolean")
    throw new Error('"schema" must be a JSON Schema');
  return {
    tool,
    text: typeof sent === "string" ? sent : await exactText(line, ["arguments"], sent),
    schema,
    model: textOf(fields.model),
    provider: textOf(fields.provider),
    knownTools: Array.isArray(fields.knownTools) ? fields.knownTools.map(String) : undefined,
    config: fields.config ?? undefined,
    host: textOf(fields.host),
    session: textOf(fields.session),
    callId: textOf(fields.callId),
    agent: textOf(fields.agent),
  };
}
