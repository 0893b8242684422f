// The JSON Schema of config.json. It is the one source of the defaults, of `checkConfig`, and of config.schema.json,
// which the build writes for editors.
import { FAMILY_NAMES } from "../../engine/families/index.ts";
import { RULE_NAMES } from "../../engine/rules/index.ts";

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
