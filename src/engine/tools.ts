// What the engine is told about the tools: their names and schemas, the settings, and what a host's table knows of its
// built-in tools beyond their schemas.
import type { FamilyName } from "./families/family.ts";
import type { JsonSchema, RuleName } from "./types.ts";

/** The tools of one session, with their schemas and with the settings that apply to the model that calls them. */
export interface ToolRegistry {
  /** Every tool that the model was offered. Without this list, no name is ever changed or refused. */
  offered?: readonly string[] | undefined;
  /** Tools that are known to exist, though there may be others. Used only for "did you mean" suggestions. */
  known?: readonly string[] | undefined;
  /** The MCP servers' names, for a host that names a tool `server_tool`, which hides where the prefix ends. */
  servers?: readonly string[] | undefined;
  /** For each tool, the other names that the host's table or the user's config allows for it. */
  toolAliases: Readonly<Record<string, readonly string[]>>;
  /** The families that the model belongs to, or `undefined` if neither its name nor a profile tells. */
  families(): readonly FamilyName[] | undefined;
  validatorsOf(tool: string): Validators | undefined;
  /** With `""`, the settings that are the same for every tool. */
  policyOf(tool: string): Policy;
  isIgnored(tool: string): boolean;
  /** Whether a tool takes raw text in place of JSON, as Codex's `apply_patch` does. */
  isFreeForm?: ((tool: string) => boolean) | undefined;
}

/** The settings as they apply to one tool and one model. */
export interface Policy {
  disabledRules: ReadonlySet<RuleName>;
  /** The families whose template tags count as leaked in an argument. Any other family's tags are just data. */
  markerFamilies: readonly FamilyName[];
  aliases: FieldAliases;
  repairWithoutSchema: boolean;
  trustsTextCalls?: boolean;
  builtIn?: BuiltIn;
}

export interface Validate {
  (value: unknown): boolean;
  errors?: { message?: string }[] | null;
}

/** A tool's schema, with a validator for any part of it. */
export interface Validators {
  readonly schema: JsonSchema;
  /** The validator of the subschema at a JSON Pointer. Throws `Uncheckable` if the schema cannot be compiled. */
  at(pointer: string): Validate;
}

/** Accepts any value. With it, only the checks that need no schema are left: syntax, markers and autolinks. */
export const ANYTHING: Validators = { schema: true, at: () => () => true };

/** The keyword in which `unreadableSchema` keeps its reason. */
export const UNREADABLE = "x-tool-repair-unreadable";

/** Stands in for a value that was passed as a schema but is not one. Its tool's calls are `unchecked`, for `reason`. */
export function unreadableSchema(reason: string): JsonSchema {
  return { [UNREADABLE]: reason };
}

/** For each field's name in the schema, the other names that models send for it. */
export type FieldAliases = Readonly<Record<string, readonly string[]>>;

/**
 * How a tool reads, writes or edits one file. Each string names the tool's field for that purpose, and defaults to the
 * key here.
 */
export interface FileTool {
  action: "read" | "write" | "edit";
  path?: string;
  content?: string;
  oldText?: string;
  newText?: string;
  replaceAll?: string;
  /** A list of several edits, each with the fields of one. */
  edits?: string;
  /** The tool treats CRLF and LF as the same when it searches for the old text. */
  evensLineEnds?: boolean;
}

/**
 * The kinds of path that a tool accepts besides absolute ones: `relative` to the working folder, and from `home` (`~`).
 * `mention` means that some versions of the host drop a leading `@`, as pi did until 1.11.
 */
export type PathForm = "relative" | "home" | "mention";

/** A host's own file tool, of which we know more than a user can declare in the config. */
export interface BuiltInFileTool extends FileTool {
  /** For a tool with several subcommands: the value of its `command` field to which this entry applies. */
  command?: string;
  pathForms?: readonly PathForm[];
  /** The tool converts the file's line ends to LF but not the old text's, so an old text with CRLF never matches. */
  refusesCarriageReturns?: true;
  /** The tool's search treats typographic quote marks as plain ones. With `punctuation`, also dashes and spaces. */
  straightens?: "quotes" | "punctuation";
  /** Matches the tool's result when it succeeds. Needed where the hook or the proxy is not told of every failure. */
  success?: RegExp;
  /** The tool matches all edits of a call against the original file, and not one after another. */
  editsAtOnce?: true;
}

/** What a host's table says of one of its built-in tools. */
export interface BuiltIn {
  /** Other hosts' names for the same tool. */
  names?: readonly string[];
  /** The tool ignores a field that it does not declare, so these are renamed even in a call that passes. */
  aliases?: FieldAliases;
  /** Undeclared fields that only explain the call. They are dropped where the schema refuses them. */
  commentary?: readonly string[];
  /** Optional text fields for which `""` can only mean "left out". */
  blanks?: readonly string[];
  /** A required field that is only displayed, and the field to take it from when it is missing. */
  labels?: Readonly<Record<string, string>>;
  /** The tool only reads local files, so it can run without asking the model to confirm. */
  readsOnly?: true;
  /** The tool waits for something else to finish, so calling it again and again is not a loop. */
  waits?: true;
  /** The tool runs commands or an agent, and so may change any file. */
  runsCommands?: true;
  files?: readonly BuiltInFileTool[];
}

export type BuiltIns = Readonly<Record<string, BuiltIn>>;
