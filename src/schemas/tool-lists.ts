import type { JsonSchema } from "../engine/types.ts";
import { dig, isRecord, listOf, textOf } from "../util/values.ts";

export type NamedSchema = [tool: string, schema: JsonSchema];

/** One tool's definition as MCP, Anthropic or OpenAI write it. */
export function schemaOfTool(definition: unknown): NamedSchema | undefined {
  const tool = dig(definition, "function") ?? definition;
  const name = textOf(dig(tool, "name"));
  const schema = dig(tool, "inputSchema") ?? dig(tool, "input_schema") ?? dig(tool, "parameters");
  return name !== undefined && isRecord(schema) ? [name, schema] : undefined;
}

/** The definitions in a list that have a schema. */
export function schemasOfTools(definitions: unknown): NamedSchema[] {
  return listOf(definitions)
    .map(schemaOfTool)
    .filter((entry) => entry !== undefined);
}
