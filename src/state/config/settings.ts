import type { FamilyName } from "../../engine/families/family.ts";
import type { FieldAliases, FileTool } from "../../engine/tools.ts";
import type { RuleName } from "../../engine/types.ts";
import { isRecord, listOf, own } from "../../util/values.ts";
import { CONFIG_SCHEMA, type ConfigSchema, MODES, SETTING_SCHEMAS } from "./schema.ts";

export { MODES };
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
  if (schema.items) for (const [index, item] of listOf(value).entries()) check(schema.items, item, `${path}[${index}]`);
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
