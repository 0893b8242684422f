import { unreadableSchema } from "../../engine/schema/validators.ts";
import type { JsonSchema } from "../../engine/types.ts";
import { isRecord, listOf, textOf } from "../../util/values.ts";
import { readSchema } from "./given-schema.ts";

export type NamedSchema = [tool: string, schema: JsonSchema];

const NO_LIST = '"tools" must be a list of {name, schema}, or of tools as OpenAI, Anthropic or MCP define them';

export interface ListedTool {
  name: string;
  schema?: JsonSchema | undefined;
  /** It takes plain text, and not JSON. */
  freeForm?: boolean | undefined;
}

/** A definition may be an instance of a class, so its inherited fields count. */
function fieldsOf(definition: unknown): { name: string | undefined; schema: unknown; freeForm: unknown } {
  const outer = isRecord(definition) ? definition : {};
  const tool = [outer.function, outer.custom].find(isRecord) ?? outer;
  const schema = tool.inputSchema ?? tool.input_schema ?? tool.parameters ?? tool.parametersJsonSchema;
  return { name: textOf(tool.name), schema, freeForm: tool.freeForm };
}

/** One tool's definition as MCP, Anthropic or OpenAI write it. */
export function schemaOfTool(definition: unknown): NamedSchema | undefined {
  const { name, schema } = fieldsOf(definition);
  return name !== undefined && isRecord(schema) ? [name, schema] : undefined;
}

/** The definitions in a list that have a schema. */
export function schemasOfTools(definitions: unknown): NamedSchema[] {
  return listOf(definitions)
    .map(schemaOfTool)
    .filter((entry) => entry !== undefined);
}

function readTool(definition: unknown, index: number): ListedTool | ListedTool[] {
  const { name, freeForm, schema: declared } = fieldsOf(definition);
  const { type, schema: own, tools: members } = isRecord(definition) ? definition : ({} as Record<string, unknown>);
  // Two namespaces may use one name, and a call reaches us without its namespace.
  if (type === "namespace")
    return listOf(members)
      .flatMap((member) => readTool(member, index))
      .map((member) => ({
        ...member,
        schema: unreadableSchema("its tool is in a namespace. List the tool by itself"),
      }));
  if (name === undefined) {
    // A provider runs such a tool itself, as OpenAI does `web_search`.
    if (textOf(type) && type !== "function" && type !== "custom" && type !== "object") return [];
    throw new TypeError(`${NO_LIST}, but entry ${index} has no name`);
  }
  const schema = readSchema(own ?? declared);
  // Anthropic's `custom` tools have a schema, and OpenAI's take plain text.
  return freeForm === true || (type === "custom" && schema === undefined) ? { name, freeForm: true } : { name, schema };
}

/** The tools that a program lists, in our shape or that of any API. Throws if one has no name. */
export function readTools(definitions: unknown): ListedTool[] | undefined {
  if (definitions === undefined || definitions === null) return undefined;
  if (!Array.isArray(definitions)) throw new TypeError(NO_LIST);
  return definitions.flatMap(readTool);
}
