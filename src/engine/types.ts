import type { RuleName } from "./rules/index.ts";

export type { RuleName };

export type JsonSchema = boolean | { readonly [keyword: string]: unknown };

export type Status = "valid" | "repaired" | "rejected" | "unchecked";

export function isFault(status: Status): boolean {
  return status === "repaired" || status === "rejected";
}

export interface Repair {
  rule: RuleName;
  /** A JSON Pointer into the repaired call. */
  path: string;
}

export type ProblemKind = "cut-off" | "syntax" | "marker" | "missing" | "unknown" | "type" | "value" | "tool";

export interface Problem {
  kind: ProblemKind;
  path: string;
  /** For a missing field, the undeclared key that seems to stand in its place. */
  sentAs?: string;
  /** Set on an undeclared field that asks for a dry run, which the tool would ignore. */
  dryRun?: true;
}

export interface Outcome {
  status: Status;
  /** The repaired JSON text when `status` is `repaired`, and otherwise the input text. */
  arguments: string;
  repairs: Repair[];
  /** Text for the model. */
  message?: string;
  /** What stands in the way of a `rejected` call. */
  problems?: Problem[];
  /** A `rejected` call with the safe repairs made, if there are any, for a caller that lets the tool decide. */
  partial?: { arguments: string; repairs: Repair[] };
  /** Undeclared fields of a call that passes, which the tool is likely to ignore. `message` tells of them. */
  warnings?: Problem[];
  /** The name to run, when the caller gave the tools on offer. */
  tool?: string;
  /** For the user: which limit, or which fault of the schema, kept the call from being checked. It holds no argument. */
  reason?: string;
}

export type MarkerFamily = "glm" | "deepseek" | "kimi" | "qwen" | "minimax";

/** Canonical field name to the names that models send in its place. */
export type FieldAliases = Readonly<Record<string, readonly string[]>>;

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
}

export type BuiltIns = Readonly<Record<string, BuiltIn>>;

/** The settings as they apply to one tool and one model. */
export interface Policy {
  disabledRules: ReadonlySet<RuleName>;
  markerFamilies: readonly MarkerFamily[];
  aliases: FieldAliases;
  repairWithoutSchema: boolean;
  builtIn?: BuiltIn;
}

/** A repair, with words for the model. */
export interface Change extends Repair {
  detail: string;
}

/** A problem, with words for the model. */
export interface Finding extends Problem {
  detail: string;
}
