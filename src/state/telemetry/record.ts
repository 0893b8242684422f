import type { JsonSchema, Outcome, Status } from "../../engine/types.ts";
import { privateCallId, privatePaths, privateToolName } from "./private-names.ts";

export const TELEMETRY_FORMAT = 1;

/** In rising order of weight: when the lines of one call are folded, the last of these that any has stands. */
export const ACTIONS = ["passed", "guided", "rewritten", "host-refused", "blocked"] as const;
export type Action = (typeof ACTIONS)[number];

/** Where a call can be seen, in the order that it passes them: by a plugin or the proxy, then by each hook. */
export const STAGES = ["stream", "before", "after", "batch"] as const;
export type Stage = (typeof STAGES)[number];

/** One sighting of one call, described as the model sent it. It never holds an argument's value. */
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
  /** An id that comes to a stage again belongs to a new call. Absent in imported lines and in older ones. */
  stage?: Stage;
  /** The name that the model sent, where the call went on under another. */
  sentAs?: string;
  /** The kinds of problem that no rule repairs. */
  problems?: string[];
  /** The call was sent as text. */
  leak?: true;
  /** The name that its arguments are kept under, apart from the telemetry. */
  kept?: string;
}

export interface Sighting {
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

export function createRecord(sighting: Sighting): TelemetryRecord {
  const { outcome, action, schema, callId, stage } = sighting;
  const isRewritten = action === "rewritten";
  const repairs = (isRewritten && outcome.partial?.repairs) || outcome.repairs;
  const problems = outcome.problems ?? [];
  // Later stages know a renamed call only by its new name.
  const tool = (isRewritten && outcome.tool) || sighting.tool;
  const isOffered = schema !== undefined && tool === (outcome.tool ?? tool);
  return {
    v: TELEMETRY_FORMAT,
    time: new Date(sighting.time ?? Date.now()).toISOString(),
    host: sighting.host,
    session: sighting.session?.slice(0, MAX_NAME) ?? null,
    callId: callId === undefined ? null : privateCallId(callId, sighting.tool).slice(0, MAX_NAME),
    model: sighting.model?.slice(0, MAX_NAME) ?? null,
    ...(sighting.provider && { provider: sighting.provider.slice(0, MAX_NAME) }),
    tool: privateToolName(tool, isOffered) || UNKNOWN_TOOL,
    status: outcome.status,
    action,
    rules: [...new Set(repairs.map(({ rule }) => rule))],
    paths: privatePaths([...repairs, ...problems], schema),
    ...(stage && { stage }),
    ...(tool !== sighting.tool && { sentAs: privateToolName(sighting.tool) }),
    ...(problems.length > 0 && { problems: [...new Set(problems.map(({ kind }) => kind))] }),
    ...(sighting.leak && { leak: true }),
  };
}
