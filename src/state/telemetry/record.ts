// The lines of the telemetry files: one kind for calls, and one for other events. The names in a line are masked, since a
// model can put private data wherever it writes a name: in a key, in the tool's name, and in an id made from that name.

import { withinLimits } from "../../engine/errors.ts";
import { childPointer, pointerKeys } from "../../engine/json/tree.ts";
import { closestName } from "../../engine/names.ts";
import type { StallKind } from "../../engine/replies/stall.ts";
import { declaredNames, declares, requiredNames, type Subschemas } from "../../engine/schema/subschema.ts";
import { SchemaView } from "../../engine/schema/view.ts";
import { ANYTHING } from "../../engine/tools.ts";
import type { JsonSchema, Outcome, Status } from "../../engine/types.ts";
import { fingerprint } from "../../util/files.ts";
import { unlessThrown } from "../../util/values.ts";

export const TELEMETRY_FORMAT = 1;

/** When the lines of one call are joined, the action that comes latest in this list counts for the call. */
export const ACTIONS = ["passed", "guided", "rewritten", "host-refused", "blocked"] as const;
export type Action = (typeof ACTIONS)[number];

/** Where a call can be seen, in the order that it passes them: by a plugin or the proxy, then by each hook. */
export const STAGES = ["stream", "before", "after", "batch"] as const;
export type Stage = (typeof STAGES)[number];

/** One call at one stage, described as the model sent it. It never holds an argument's value. */
export interface TelemetryRecord {
  v: typeof TELEMETRY_FORMAT;
  time: string;
  host: string;
  session: string | null;
  callId: string | null;
  model: string | null;
  /** Who served the model. Absent where that is not known, and in older lines. */
  provider?: string;
  tool: string;
  status: Status;
  action: Action;
  rules: string[];
  paths: string[];
  /** If an id is seen at the same stage again, it belongs to a new call. Absent in imported lines and in older ones. */
  stage?: Stage;
  /** The name that the model sent, where the call went on under another. */
  sentAs?: string;
  /** The kinds of problem that no rule repairs. */
  problems?: string[];
  /** The call was sent as text. */
  leak?: true;
  /** The name of the file that holds its arguments, if `keepArguments` is on. That file is not telemetry. */
  kept?: string;
}

/** What happened in a session apart from its calls. */
export type SessionEvent =
  | { event: "stall"; kind: StallKind | "runaway"; action: "nudged" | "passed" }
  /** The reply that followed a nudge. */
  | { event: "after-nudge"; hadCall: boolean }
  /** `tool` is the last of a cycle of `length` calls, which has come `repeats` times. */
  | { event: "loop"; tool: string; length: number; repeats: number; action: "noted" | "passed" }
  /** One reply held the same call `count` times. `dropped`: only the first went on. */
  | { event: "copies"; tool: string; count: number; action: "dropped" | "passed" }
  /** The proxy asked the model again, and the client got both replies as one. */
  | { event: "retry"; inputTokens?: number | undefined; outputTokens?: number | undefined }
  /** A step of ours failed, and the reply went on unchecked. `name` is the error's class: its message may hold text. */
  | { event: "error"; step: string; name: string };

/** Events are written to files of their own, so that a program that reads calls never meets one. */
export type EventRecord = Pick<TelemetryRecord, "v" | "time" | "host" | "session" | "model" | "provider"> &
  SessionEvent;

/** What a call's record is made from. These fields may still hold the model's data. */
export interface CallDetails {
  host: string;
  session: string | undefined;
  callId: string | undefined;
  model: string | undefined;
  provider?: string | undefined;
  /** As the model sent it. Empty for a call sent as text whose tool cannot be told. */
  tool: string;
  stage?: Stage | undefined;
  outcome: Pick<Outcome, "status" | "repairs" | "problems" | "partial" | "tool">;
  schema: JsonSchema | undefined;
  action: Action;
  /** The call was sent as text, whether or not it was recovered. */
  leak?: boolean | undefined;
  time?: number | undefined;
}

const MAX_NAME = 200;
const UNKNOWN_TOOL = "(unknown)";

export function createRecord(call: CallDetails): TelemetryRecord {
  const { outcome, action, schema, callId, stage } = call;
  const isRewritten = action === "rewritten";
  const repairs = (isRewritten && outcome.partial?.repairs) || outcome.repairs;
  const problems = outcome.problems ?? [];
  // Later stages know a renamed call only by its new name.
  const tool = (isRewritten && outcome.tool) || call.tool;
  const isOffered = schema !== undefined && tool === (outcome.tool ?? tool);
  return {
    v: TELEMETRY_FORMAT,
    time: new Date(call.time ?? Date.now()).toISOString(),
    host: call.host,
    session: call.session?.slice(0, MAX_NAME) ?? null,
    callId: callId === undefined ? null : privateCallId(callId, call.tool).slice(0, MAX_NAME),
    model: call.model?.slice(0, MAX_NAME) ?? null,
    ...(call.provider && { provider: call.provider.slice(0, MAX_NAME) }),
    tool: privateToolName(tool, isOffered) || UNKNOWN_TOOL,
    status: outcome.status,
    action,
    rules: [...new Set(repairs.map(({ rule }) => rule))],
    paths: privatePaths([...repairs, ...problems], schema),
    ...(stage && { stage }),
    ...(tool !== call.tool && { sentAs: privateToolName(call.tool) }),
    ...(problems.length > 0 && { problems: [...new Set(problems.map(({ kind }) => kind))] }),
    ...(call.leak && { leak: true }),
  };
}

const MAX_PATHS = 16;
const MAX_PATH_DEPTH = 12;

/** What the model APIs and MCP allow in a name, with the counter that some templates add to it. */
const NAME_START = /^[\w.-]{0,128}(?::\d{1,3}$)?/;
/** A host may be more liberal with a tool that it really offers. */
const OFFERED_NAME = /^[\p{L}\p{N}_.:/-]{1,128}$/u;

/** Whether a key is a short identifier. Any other is never shown unless the schema declares it. */
export function isPlainKey(key: string): boolean {
  return /^(?:[A-Za-z_][A-Za-z0-9_]{0,23}|\d{1,3})$/.test(key) && !/\d{4}/.test(key);
}

/** An object that allows no other keys is not a map, so a key that resembles one of its fields is a typo and not data. */
function isMisspeltField(key: string, view: SchemaView, parts: Subschemas): boolean {
  const schemas = view.property(parts, key);
  const isRefused = schemas.length > 0 && schemas.every(({ forbidden }) => forbidden);
  return isRefused && isPlainKey(key) && !/\d/.test(key) && closestName(key, declaredNames(parts)) !== undefined;
}

function isListIndex(key: string, view: SchemaView, schemas: Subschemas): boolean {
  const types = view.types(schemas);
  return /^\d+$/.test(key) && types.includes("array") && !types.includes("object");
}

/** Follows a path through the schema, and puts `*` for each key that the schema does not name at that place. */
function maskPath(path: string, view: SchemaView): string {
  let schemas = view.root;
  let masked = "";
  for (const key of pointerKeys(path).slice(0, MAX_PATH_DEPTH)) {
    const parts = view.possibleParts(schemas);
    const isIndex = schemas.some((schema) => isListIndex(key, view, [schema]));
    const isNamed = isIndex || declares(parts, key) || requiredNames(parts).includes(key);
    masked = childPointer(masked, isNamed || isMisspeltField(key, view, parts) ? key : "*");
    schemas = isIndex ? view.item(parts, Number(key)) : view.property(parts, key);
  }
  return masked;
}

function privatePaths(found: readonly { path: string }[], schema: JsonSchema | undefined): string[] {
  const paths = [...new Set(found.map(({ path }) => path))].slice(0, MAX_PATHS);
  if (paths.length === 0) return paths;
  const view = new SchemaView({ ...ANYTHING, schema: schema ?? true });
  // Matching a key against `patternProperties` throws if the pattern is unreadable or too slow.
  return withinLimits(() => [...new Set(paths.map((path) => unlessThrown(() => maskPath(path, view)) ?? "/*"))]);
}

/** Keeps the start of `tool` that is a valid name, and puts `…` for the rest. */
export function privateToolName(tool: string, isOffered = false): string {
  if (isOffered && OFFERED_NAME.test(tool)) return tool;
  const [name = ""] = NAME_START.exec(tool.trimStart()) ?? [];
  return name === tool ? name : `${name}…`;
}

/** Some providers build the id from the tool's name, so an id that may hold data is hashed. */
function privateCallId(id: string, tool: string): string {
  const holdsData = /[\s"'(){}<>]/.test(id) || (id.includes(tool) && privateToolName(tool) !== tool);
  return holdsData ? fingerprint(id) : id;
}
