// What the engine is given (a call or a reply) and what it gives back (an outcome, with a note for the model).
import { canonicalText, tryParse, unlessThrown } from "../util/values.ts";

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
  | "free-form"
  | "tool-name"
  | "leaked-call"
  | "edit"
  | "path-spelling"
  | "parse-error"
  | "copies"
  | "stall"
  | "runaway"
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
  /** `arguments` is the plain text of a free-form tool, and not JSON. `false`: it is known to be a function's call. */
  freeForm?: boolean | undefined;
  /** Set if its reply holds the same call more than once. */
  copy?: Copy | undefined;
  /** Set if the host does not pass the arguments on, or kept only the start of malformed text. */
  lacks?: "withheld" | "abridged" | undefined;
}

/** A call's place among the `count` copies of it in one reply. */
export interface Copy {
  /** 0 for the first. */
  position: number;
  count: number;
  /** Whether the reply hit the token limit. */
  hitLimit: boolean;
  /** For a last copy that the limit cut off, the arguments of the others. */
  wholeArguments?: string | undefined;
}

export type CallWithId = Call & { id: string };

/** Numbers that parsing would round, so that two of them could become one. */
const LONG_NUMBER = /\d[\d.]{15,}|\d[eE][+-]?\d{3,}/g;

/** The same text for a call and its repeat, whatever the order of keys or the spacing. */
export function identityOf({ tool, arguments: text }: Call): string {
  const value = tryParse(text);
  const canonical = value === undefined ? undefined : unlessThrown(() => canonicalText(value));
  return `${tool}\n${canonical === undefined ? text : `${canonical} ${text.match(LONG_NUMBER)}`}`;
}

/** Whether arguments are no text at all, or `{}`. */
export function hasNoArguments(text: string): boolean {
  return /^(?:\{\s*\})?$/.test(text.trim());
}

/**
 * Whether a call may be unfinished, in a reply that hit the token limit. Gateways close the JSON of a call that was cut
 * off, or put `{}` in its place, so it can look whole. Only an earlier call that has arguments certainly is.
 */
export function mayBeCutByLimit(text: string, isLastCall: boolean): boolean {
  return isLastCall || hasNoArguments(text);
}

/** What the model wrote in one reply, apart from its calls. */
export interface Reply {
  content: string;
  reasoning?: string | undefined;
  /** Whether it hit the token limit. */
  cutOff?: boolean | undefined;
  /** Set if the server's error came in place of the reply's call and its end. */
  parseError?: ParseError | undefined;
}

/** What a server's error says about a call that it could not parse. */
export interface ParseError {
  /** The call as the model wrote it. */
  rawCall?: string | undefined;
  /** How many bytes of the model's output came before it, where the server says. */
  position?: number | undefined;
  /** The server's words on what is wrong with it, where they would help the model. */
  fault?: string | undefined;
  /** The server uses the same words for a call in the request's history. */
  mayBeAboutHistory?: true | undefined;
}

/** `unchecked`: the call has no usable schema, its tool is ignored, or it is past a limit. */
export type Status = "valid" | "repaired" | "rejected" | "unchecked";

export function isFault(status: Status): boolean {
  return status === "repaired" || status === "rejected";
}

export interface Repair {
  rule: RuleName;
  /** A JSON Pointer into the repaired call. */
  path: string;
}

/** A repair, with its explanation for the model. That may quote a value, so outcomes list only the `Repair`. */
export interface Change extends Repair {
  detail: string;
}

export type ProblemKind =
  "cut-off" | "syntax" | "marker" | "line-break" | "missing" | "unknown" | "type" | "value" | "tool" | "edit";

/** A fault that no rule repairs. */
export interface Problem {
  kind: ProblemKind;
  path: string;
  /** For a missing field, the undeclared key that seems to stand in its place. */
  sentAs?: string;
  /** Set on an undeclared field that asks for a dry run, which the tool would ignore. */
  dryRun?: true;
}

/** A problem, with its explanation for the model. That may quote a value, so outcomes list only the `Problem`. */
export interface Finding extends Problem {
  detail: string;
}

/** The last line of a note. */
export interface Advice {
  /** For a call that has to be sent again. */
  again: string;
  /** For a call that may well run. */
  later?: string;
}

/** What the model is to be told about a call. `wordNote` makes text of it, once it is known what became of the call. */
export interface Note {
  /** How the note reads where nothing is known of what became of the call, as in an outcome's `message`. */
  assumedFate: "stopped" | "may-run" | "suspect";
  tool: string;
  /** One sentence that names the most serious fault. It stands in the first line, since hosts show the user no more. */
  summary: string;
  /** A line for each faulty field. Some of them may be dropped to keep the note short. */
  remarks?: string[];
  /** Further lines, such as the corrected call or a file's text. They are never dropped. */
  details?: string[];
  advice: Advice;
  showsCorrectedCall?: boolean;
}

export interface Outcome {
  status: Status;
  /** The repaired JSON text when `status` is `repaired`, and otherwise the input text. */
  arguments: string;
  repairs: Repair[];
  /** What to tell the model. */
  note?: Note | undefined;
  /** The faults for which a call is `rejected`. */
  problems?: Problem[];
  /** A `rejected` call with the safe repairs made, if there are any, for a caller that lets the tool decide. */
  partial?: { arguments: string; repairs: Repair[] };
  /** Undeclared fields of a call that passes, which the tool is likely to ignore. The model is told of them. */
  warnings?: Problem[];
  /** The name to run, when the caller gave the tools on offer. */
  tool?: string;
  /** For the user: the limit, or the schema's fault, that kept the call from being checked. It holds no argument. */
  reason?: string;
}

/** An outcome as the library and `repair` give it. */
export interface PublicOutcome extends Omit<Outcome, "note"> {
  /** Text for the model. */
  message?: string;
}

/** The call with every safe repair made, if there is one to make. */
export function safeRepairs(outcome: Outcome): Pick<Outcome, "arguments" | "repairs"> | undefined {
  return outcome.status === "repaired" ? outcome : outcome.partial;
}
