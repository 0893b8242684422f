// Reads the tool definitions and schemas that programs pass, in the shape of any API or validation library.
import { unreadableSchema } from "../../engine/tools.ts";
import type { JsonSchema } from "../../engine/types.ts";
import { isRecord, listOf, textOf } from "../../util/values.ts";

/** What we use of a validation library's schema: Standard JSON Schema, or the AI SDK's wrapper. */
interface LibrarySchema {
  "~standard"?: { vendor?: string; jsonSchema?: { input?(options: { target: string }): unknown } };
  jsonSchema?: unknown;
}

const AI_SDK_SCHEMA = Symbol.for("vercel.ai.schema");
/** Some libraries can convert to only one of these. */
const TARGETS = ["draft-2020-12", "draft-07"];
/** Keywords that take a schema, a map or any value. */
const OBJECT_KEYWORD = /^(\w*[pP]roperties|propertyNames|dependen\w+|\w*[iI]tems|contains|not|if|then|else|const)$/;
/** Keywords that never take an object. If the value is an object, the key must be a field's name instead. */
const PLAIN_KEYWORD =
  /^(type|enum|required|pattern|format|multipleOf|(all|any|one)Of|\$\w*[rR]ef|\w*[mM](in|ax)imum|(min|max)(Length|Contains))$/;
const ANNOTATION =
  /^(\$.*|x-.*|content[A-Z].*|title|description|default|examples|deprecated|definitions|nullable|strict)$/;
const TOOL_KEYS = ["function", "schema", "parameters", "input_schema", "inputSchema"];

const converted = new WeakMap<object, JsonSchema>();

function isLibrarySchema(value: unknown): value is LibrarySchema {
  // ArkType's and Effect's are functions.
  if (typeof value === "function") return true;
  if (!isRecord(value)) return false;
  // Zod hides a `~standard` on the plain JSON Schemas that it makes.
  if (Object.getPrototypeOf(value) === Object.prototype) return AI_SDK_SCHEMA in value || hasOwnStandard(value);
  return "~standard" in value || ["parse", "validate"].some((method) => typeof value[method] === "function");
}

function hasOwnStandard(value: object): boolean {
  return Object.prototype.propertyIsEnumerable.call(value, "~standard");
}

function convert(given: LibrarySchema): JsonSchema {
  const { vendor = "this library", jsonSchema: converter } = given["~standard"] ?? {};
  if (!converter?.input && !(AI_SDK_SCHEMA in given))
    return unreadableSchema(`this schema from ${vendor} cannot give its JSON Schema. Convert it, and pass the result`);
  let failure: unknown;
  for (const target of TARGETS) {
    try {
      // The model writes what the schema takes in, before any default or transform.
      return plainSchema(converter?.input ? converter.input({ target }) : given.jsonSchema);
    } catch (error) {
      failure ??= error;
    }
  }
  return unreadableSchema(`${vendor} could not convert it to JSON Schema: ${(failure as Error)?.message ?? failure}`);
}

/**
 * Ajv ignores keys that it does not know, so without these checks any wrong object would act as a schema that allows
 * everything.
 */
function whyNotASchema(given: unknown): string | undefined {
  if (typeof given === "boolean") return undefined;
  const kind = Object.prototype.toString.call(given).slice("[object ".length, -1);
  if (kind !== "Object" || !isRecord(given)) return `it is of type ${kind}, and a JSON Schema is an object`;
  if (isRecord(given.def) && given.def.type === given.type && "shape" in given.def)
    return "it is a Zod object that was copied or printed as JSON. Pass z.toJSONSchema(schema)";
  const keys = Object.keys(given);
  const isConstrained = keys.some(
    (key) => OBJECT_KEYWORD.test(key) || (PLAIN_KEYWORD.test(key) && !isRecord(given[key])),
  );
  const isTool = isConstrained ? given.type === "function" : TOOL_KEYS.some((key) => key in given);
  if (isTool) return "it is a whole tool's definition. Pass its schema alone, or list it in `tools`";
  const fields = [given, given.properties].flatMap((holder) => (isRecord(holder) ? Object.values(holder) : []));
  if (fields.some((field) => isLibrarySchema(field) && (isRecord(field) || "~standard" in field)))
    return "it is a plain object that holds a library's schemas. Pass one whole schema, such as z.object(shape)";
  const isSchema = isConstrained || keys.every((key) => ANNOTATION.test(key)) || "toJSON" in given;
  return isSchema ? undefined : "it has no keyword of JSON Schema";
}

function plainSchema(given: unknown): JsonSchema {
  const reason = whyNotASchema(given);
  return reason === undefined ? (given as JsonSchema) : unreadableSchema(reason);
}

/**
 * Turns what a program passes as a schema into JSON Schema. Never throws: if it cannot be read, its tool's calls are
 * `unchecked`, with the reason.
 */
export function readSchema(given: unknown): JsonSchema | undefined {
  if (given === undefined || given === null) return undefined;
  if (!isLibrarySchema(given)) return plainSchema(given);
  if (!converted.has(given)) converted.set(given, convert(given));
  return converted.get(given);
}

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
