import type { BuiltIn, FieldAliases } from "./built-in.ts";
import type { FamilyName } from "./families/family.ts";

export type RuleName =
  | "glm-pairs"
  | "json-syntax"
  | "envelope"
  | "template-markers"
  | "alias"
  | "key-spelling"
  | "flattened-keys"
  | "misplaced-field"
  | "commentary"
  | "label"
  | "empty-extra"
  | "placeholder"
  | "optional-null"
  | "stringified-collection"
  | "quoted-scalar"
  | "empty-object"
  | "wrap-item"
  | "unwrap-item"
  | "enum-spelling"
  | "autolink"
  | "path-line-break"
  | "tool-name"
  | "leaked-call"
  | "edit"
  | "path-spelling"
  | "stall"
  | "loop";

export type JsonSchema = boolean | { readonly [keyword: string]: unknown };

/** A tool call, in whatever format it came. */
export interface Call {
  /** The provider's id, where there is one. Providers reuse ids, so it does not identify a call across replies. */
  id?: string | undefined;
  tool: string;
  /** The raw text that the model sent. */
  arguments: string;
  /** Set on the last call of a reply that hit the token limit. Such a call is cut off even if its JSON is whole. */
  cutOff?: boolean | undefined;
  /** The tool takes plain text, so `arguments` is not JSON. */
  freeForm?: boolean | undefined;
  /** Set if the host does not pass the arguments on, or kept only the start of malformed text. */
  lacks?: "withheld" | "abridged" | undefined;
}

export type CallWithId = Call & { id: string };

/** What the model wrote in one reply, apart from its calls. */
export interface Reply {
  content: string;
  reasoning?: string | undefined;
  /** Whether it hit the token limit. */
  cutOff?: boolean | undefined;
}

export type Status = "valid" | "repaired" | "rejected" | "unchecked";

export function isFault(status: Status): boolean {
  return status === "repaired" || status === "rejected";
}

export interface Repair {
  rule: RuleName;
  /** A JSON Pointer into the repaired call. */
  path: string;
}

export type ProblemKind =
  "cut-off" | "syntax" | "marker" | "line-break" | "missing" | "unknown" | "type" | "value" | "tool" | "edit";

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

/** The call with every safe repair made, if there is one to make. */
export function safeRepairs(outcome: Outcome): Pick<Outcome, "arguments" | "repairs"> | undefined {
  return outcome.status === "repaired" ? outcome : outcome.partial;
}

/** The settings as they apply to one tool and one model. */
export interface Policy {
  disabledRules: ReadonlySet<RuleName>;
  markerFamilies: readonly FamilyName[];
  aliases: FieldAliases;
  repairWithoutSchema: boolean;
  trustsTextCalls?: boolean;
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
