import type { FieldAliases, FileTool } from "../engine/built-in.ts";
import type { MarkerFamily } from "../engine/families/family.ts";
import { MARKER_FAMILIES } from "../engine/markers.ts";
import { RULE_NAMES } from "../engine/rules/index.ts";
import type { RuleName } from "../engine/types.ts";
import { isRecord, own } from "../util/values.ts";

export const MODES = ["assist", "block", "rewrite", "observe"] as const;
export type Mode = (typeof MODES)[number];

export interface Profile {
  /** Case-insensitive substrings of `provider/model`. */
  match: readonly string[];
  markers?: MarkerFamily | "none";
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

export const DEFAULT_SETTINGS: Settings = {
  grammarLeakModels: ["glm"],
  repairJsonSyntax: true,
  dropOptionalNulls: true,
  parseStringifiedCollections: true,
  aliases: {},
  toolAliases: {},
  fileTools: {},
  debug: false,
  profiles: [],
  disabledRules: [],
  ignoreTools: [],
  withoutSchema: "report",
  mode: "block",
  telemetry: true,
  keepArguments: false,
  quiet: false,
  trustTextCalls: false,
  repairNotes: true,
};

/** The one place where settings are merged. A later layer overrules an earlier one, except where it is `undefined`. */
export function mergeSettings(...layers: (Partial<Settings> | undefined)[]): Settings {
  const given = layers.flatMap((layer) => Object.entries(layer ?? {})).filter(([, value]) => value !== undefined);
  return { ...DEFAULT_SETTINGS, ...Object.fromEntries(given) };
}

// Checked by hand because every hook run reads the config, and Ajv would triple its time.
type Check = (value: unknown, where: string) => void;

function expect(fits: (value: unknown) => boolean, wanted: string): Check {
  return (value, where) => {
    if (!fits(value))
      throw new Error(
        `${where ? `"${where}"` : "the config"} must be ${wanted}, not ${JSON.stringify(value)?.slice(0, 60)}`,
      );
  };
}

const flag = expect((value) => typeof value === "boolean", "true or false");
const text = expect((value) => typeof value === "string" && value !== "", "a string that is not empty");

function oneOf(allowed: readonly unknown[]): Check {
  return expect(
    (value) => allowed.includes(value),
    `one of ${JSON.stringify(allowed).slice(1, -1).replaceAll(",", ", ")}`,
  );
}

function list(check: Check): Check {
  return (value, where) => {
    expect(Array.isArray, "a list")(value, where);
    for (const [index, item] of (value as unknown[]).entries()) check(item, `${where}[${index}]`);
  };
}

function map(checkOf: (key: string, where: string) => Check): Check {
  return (value, where) => {
    expect(isRecord, "an object")(value, where);
    for (const [key, inner] of Object.entries(value as object)) {
      const path = where ? `${where}.${key}` : key;
      if (inner !== undefined) checkOf(key, path)(inner, path);
    }
  };
}

function checkFor(checks: Readonly<Record<string, Check>>, key: string, where: string): Check {
  const check = own(checks, key);
  if (!check) throw new Error(`unknown key ${JSON.stringify(where)}; the keys are ${Object.keys(checks).join(", ")}`);
  return check;
}

const fields = (checks: Readonly<Record<string, Check>>): Check => map((key, where) => checkFor(checks, key, where));

const ruleNames = list(oneOf(RULE_NAMES));

const profile: Check = (value, where) => {
  fields({
    match: list(text),
    markers: oneOf([...MARKER_FAMILIES, "none"]),
    disabledRules: ruleNames,
    trustTextCalls: flag,
    repairNotes: flag,
  })(value, where);
  list(text)((value as Profile).match, `${where}.match`);
};

const fileAction = oneOf(["read", "write", "edit"]);

const fileTool: Check = (value, where) => {
  const names = { path: text, content: text, oldText: text, newText: text, replaceAll: text, edits: text };
  fields({ action: fileAction, ...names, evensLineEnds: flag })(value, where);
  fileAction((value as FileTool).action, `${where}.action`);
};

const CHECKS: Readonly<Record<keyof Config, Check>> = {
  grammarLeakModels: list(text),
  repairJsonSyntax: flag,
  dropOptionalNulls: flag,
  parseStringifiedCollections: flag,
  aliases: map(() => map(() => list(text))),
  toolAliases: map(() => list(text)),
  fileTools: map(() => fileTool),
  debug: flag,
  profiles: list(profile),
  disabledRules: ruleNames,
  ignoreTools: list(text),
  withoutSchema: oneOf(["report", "repair"]),
  mode: oneOf(MODES),
  telemetry: flag,
  keepArguments: flag,
  quiet: flag,
  trustTextCalls: flag,
  repairNotes: flag,
  version: expect((value) => value === 1, "1 (a higher one needs a newer tool-repair)"),
  $schema: text,
};

/** Throws an error that lists the keys, unless `key` is one. */
export function checkKey(key: string): void {
  checkFor(CHECKS, key, key);
}

/** The settings that `config` gives. Throws an error that names the key at fault. */
export function checkConfig(config: unknown): Partial<Settings> {
  fields(CHECKS)(config, "");
  return Object.fromEntries(
    Object.entries(config as Config).filter(([key, value]) => key in DEFAULT_SETTINGS && value !== undefined),
  );
}
