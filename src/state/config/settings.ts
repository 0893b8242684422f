// The settings, and the JSON Schema of config.json. That schema is the one source of the defaults, of `checkConfig`, and of
// config.schema.json, which the build writes for editors.

import type { FamilyName } from "../../engine/families/family.ts";
import { FAMILY_NAMES } from "../../engine/families/index.ts";
import { RULE_NAMES } from "../../engine/rules/index.ts";
import type { FieldAliases, FileTool } from "../../engine/tools.ts";
import type { RuleName } from "../../engine/types.ts";
import { isRecord, own } from "../../util/values.ts";

export const MODES = ["assist", "block", "rewrite", "observe"] as const;

/** The keywords that `checkConfig` understands. */
export interface ConfigSchema {
  description?: string;
  type?: "boolean" | "string" | "array" | "object";
  minLength?: 1;
  enum?: readonly string[];
  const?: number;
  items?: ConfigSchema;
  properties?: Readonly<Record<string, ConfigSchema>>;
  required?: readonly string[];
  additionalProperties?: ConfigSchema | false;
  default?: unknown;
}

const FLAG: ConfigSchema = { type: "boolean" };
const TEXT: ConfigSchema = { type: "string", minLength: 1 };

const listOf = (items: ConfigSchema): ConfigSchema => ({ type: "array", items });
const mapOf = (values: ConfigSchema): ConfigSchema => ({ type: "object", additionalProperties: values });

function objectOf(properties: Record<string, ConfigSchema>, required: string[] = []): ConfigSchema {
  return { type: "object", properties, required, additionalProperties: false };
}

function setting(schema: ConfigSchema, defaultValue: unknown, description: string): ConfigSchema {
  return { description, ...schema, default: defaultValue };
}

const RULES = listOf({ enum: RULE_NAMES });
const MODEL_FLAG: ConfigSchema = { description: "Overrules the setting of this name for these models.", ...FLAG };

const PROFILE = objectOf(
  {
    match: { description: "Case-insensitive substrings of provider/model.", ...listOf(TEXT) },
    markers: { description: "The family of template tags that these models leak.", enum: [...FAMILY_NAMES, "none"] },
    disabledRules: { description: "Rules that never act for these models.", ...RULES },
    trustTextCalls: MODEL_FLAG,
    repairNotes: MODEL_FLAG,
  },
  ["match"],
);

const FILE_TOOL = objectOf(
  {
    action: { enum: ["read", "write", "edit"] },
    path: setting(TEXT, "path", "The field that holds the file's absolute path."),
    content: setting(TEXT, "content", "The field that holds what is written."),
    oldText: setting(TEXT, "oldText", "The field that holds the text to replace."),
    newText: setting(TEXT, "newText", "The field that holds its replacement."),
    replaceAll: setting(TEXT, "replaceAll", "The field that holds the flag to replace every match."),
    edits: setting(TEXT, "edits", "The field that holds a list of several edits."),
    evensLineEnds: setting(FLAG, false, "The tool takes CRLF and LF for the same."),
  },
  ["action"],
);

export const SETTING_SCHEMAS = {
  grammarLeakModels: setting(
    listOf(TEXT),
    ["glm"],
    "Case-insensitive substrings of provider/model that get GLM tag handling. An empty list turns it off.",
  ),
  repairJsonSyntax: setting(FLAG, true, "Repair malformed JSON (the json-syntax rule)."),
  dropOptionalNulls: setting(FLAG, true, "Drop null from optional fields that refuse it (the optional-null rule)."),
  parseStringifiedCollections: setting(
    FLAG,
    true,
    "Decode a list or object sent inside a string (the stringified-collection rule).",
  ),
  aliases: setting(
    mapOf(mapOf(listOf(TEXT))),
    {},
    "Tool, then the schema's name for a field, then the names that models send in its place.",
  ),
  toolAliases: setting(mapOf(listOf(TEXT)), {}, "A tool's name, then the names that models send in its place."),
  fileTools: setting(
    mapOf(FILE_TOOL),
    {},
    "Tools beside the host's own that read, write or edit a local file, so that their edits are checked.",
  ),
  debug: setting(FLAG, false, "Report each verdict, without argument values."),
  profiles: setting(listOf(PROFILE), [], "Marker families and rule switches for particular models."),
  disabledRules: setting(RULES, [], "Rules that never act."),
  ignoreTools: setting(listOf(TEXT), [], "Tools that are never checked: a name, or a prefix and *."),
  withoutSchema: setting(
    { enum: ["report", "repair"] },
    "report",
    "What to do with a null or a stringified list when the tool's schema is not known.",
  ),
  mode: setting({ enum: MODES }, "block", "What a hook or plugin does with a faulty call."),
  telemetry: setting(FLAG, true, "Keep a local record of verdicts, without argument values."),
  keepArguments: setting(
    FLAG,
    false,
    "Keep each faulty call's arguments, before and after, for `tool-repair log`. They may hold secrets.",
  ),
  quiet: setting(FLAG, false, "Show no notice in the host's interface on a repair or a block."),
  trustTextCalls: setting(
    FLAG,
    false,
    "For a server whose tool-call parser is off: run calls after prose, bare JSON and Python lists without a question.",
  ),
  repairNotes: setting(FLAG, true, "Tell the model, once for each rule, that its call was repaired."),
};

export const CONFIG_SCHEMA = objectOf({
  ...SETTING_SCHEMAS,
  version: { description: "The format of this file.", const: 1 },
  $schema: TEXT,
});

export type Mode = (typeof MODES)[number];

export interface Profile {
  /** Case-insensitive substrings of `provider/model`. */
  match: readonly string[];
  markers?: FamilyName | "none";
  disabledRules?: readonly RuleName[];
  trustTextCalls?: boolean;
  repairNotes?: boolean;
}

export interface Settings {
  grammarLeakModels: readonly string[];
  repairJsonSyntax: boolean;
  dropOptionalNulls: boolean;
  parseStringifiedCollections: boolean;
  /** Tool, then canonical field, then its aliases. */
  aliases: Readonly<Record<string, FieldAliases>>;
  /** Tool, then the names sent in its place. */
  toolAliases: Readonly<Record<string, readonly string[]>>;
  /** The tools, beside a host's own, that read, write or edit a local file. */
  fileTools: Readonly<Record<string, FileTool>>;
  debug: boolean;
  profiles: readonly Profile[];
  disabledRules: readonly RuleName[];
  ignoreTools: readonly string[];
  withoutSchema: "report" | "repair";
  mode: Mode;
  telemetry: boolean;
  keepArguments: boolean;
  quiet: boolean;
  /** For a server whose tool-call parser is off: calls after prose, bare JSON and Python lists run unasked. */
  trustTextCalls: boolean;
  /** Whether the model is told that a call was repaired. */
  repairNotes: boolean;
}

/** Settings as a user writes them. */
export type Config = Partial<Settings> & { $schema?: string; version?: 1 };

const schemasByName: Record<keyof Settings, ConfigSchema> = SETTING_SCHEMAS;

export const DEFAULT_SETTINGS = Object.fromEntries(
  Object.entries(schemasByName).map(([name, schema]) => [name, schema.default]),
) as unknown as Settings;

/** The one place where settings are merged. A later layer overrules an earlier one, except where it is `undefined`. */
export function mergeSettings(...layers: (Partial<Settings> | undefined)[]): Settings {
  const given = layers.flatMap((layer) => Object.entries(layer ?? {})).filter(([, value]) => value !== undefined);
  return { ...DEFAULT_SETTINGS, ...Object.fromEntries(given) };
}

/** What the value should have been, if it is not that. Its items and members are not looked at. */
function expectedInstead(schema: ConfigSchema, value: unknown): string | false {
  if (schema.enum)
    return !schema.enum.includes(value as string) && `one of ${schema.enum.map((name) => `"${name}"`).join(", ")}`;
  if (schema.const) return value !== schema.const && `${schema.const} (a higher one needs a newer tool-repair)`;
  if (schema.type === "boolean") return typeof value !== "boolean" && "true or false";
  if (schema.type === "string") return (typeof value !== "string" || value === "") && "a string that is not empty";
  return schema.type === "array" ? !Array.isArray(value) && "a list" : !isRecord(value) && "an object";
}

function schemaOfMember(
  { properties = {}, additionalProperties }: ConfigSchema,
  key: string,
  path: string,
): ConfigSchema {
  const schema = own(properties, key) ?? additionalProperties;
  if (schema) return schema;
  throw new Error(`unknown key ${JSON.stringify(path)}; the keys are ${Object.keys(properties).join(", ")}`);
}

/** Ajv is not used here, because every hook run reads the config and loading Ajv would triple its time. */
function check(schema: ConfigSchema, value: unknown, path: string): void {
  const expected = expectedInstead(schema, value);
  if (expected)
    throw new Error(
      `${path ? `"${path}"` : "the config"} must be ${expected}, not ${JSON.stringify(value)?.slice(0, 60)}`,
    );
  if (schema.items && Array.isArray(value))
    for (const [index, item] of value.entries()) check(schema.items, item, `${path}[${index}]`);
  if (!isRecord(value)) return;
  const givenKeys = Object.keys(value).filter((key) => value[key] !== undefined);
  for (const key of new Set([...givenKeys, ...(schema.required ?? [])])) {
    const memberPath = path ? `${path}.${key}` : key;
    check(schemaOfMember(schema, key, memberPath), value[key], memberPath);
  }
}

/** Throws an error that lists the valid keys, unless `key` is one. */
export function checkKey(key: string): void {
  schemaOfMember(CONFIG_SCHEMA, key, key);
}

/** The settings that `config` gives. Throws an error that names the key at fault. */
export function checkConfig(config: unknown): Partial<Settings> {
  check(CONFIG_SCHEMA, config, "");
  return Object.fromEntries(
    Object.entries(config as Config).filter(([key, value]) => key in DEFAULT_SETTINGS && value !== undefined),
  );
}
