import { pointerKeys } from "../engine/json/pointer.ts";
import { findMarker, MARKER_FAMILIES } from "../engine/markers.ts";
import { declaredAnywhere } from "../engine/schema/subschemas.ts";
import type { JsonSchema, Outcome, Status } from "../engine/types.ts";

export const TELEMETRY_FORMAT = 1;

/** In rising order of weight: when the lines of one call are folded, the last of these that any has stands. */
export const ACTIONS = ["passed", "guided", "host-refused", "blocked", "rewritten"] as const;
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
  tool: string;
  status: Status;
  action: Action;
  rules: string[];
  paths: string[];
  /** An id that comes to a stage again belongs to a new call. Absent in imported lines and in older ones. */
  stage?: Stage;
}

export interface Sighting {
  host: string;
  session: string | undefined;
  callId: string | undefined;
  model: string | undefined;
  tool: string;
  stage?: Stage | undefined;
  outcome: Pick<Outcome, "status" | "repairs" | "problems">;
  schema: JsonSchema | undefined;
  action: Action;
  time?: number | undefined;
}

const MAX_NAME = 200;
const MAX_PATHS = 16;
const MAX_PATH_DEPTH = 12;

/** A key can be data, such as an address in a map, so one that the schema does not declare is kept only if it is this plain. */
export function isPlainKey(key: string): boolean {
  return /^(?:[A-Za-z_][A-Za-z0-9_]{0,23}|\d{1,3})$/.test(key) && !/\d{4}/.test(key);
}

function privatePaths({ outcome: { repairs, problems = [] }, schema }: Sighting): string[] {
  const paths = [...new Set([...repairs, ...problems].map(({ path }) => path))].slice(0, MAX_PATHS);
  if (paths.length === 0) return paths;
  const declared = declaredAnywhere(schema);
  const hide = (path: string): string => {
    const spelled = path.split("/").slice(1, MAX_PATH_DEPTH + 1);
    return pointerKeys(path)
      .slice(0, MAX_PATH_DEPTH)
      .map((key, index) => `/${declared.has(key) || isPlainKey(key) ? spelled[index] : "*"}`)
      .join("");
  };
  return [...new Set(paths.map(hide))];
}

/** A broken template can put the arguments into the tool's name. */
export function privateToolName(tool: string): string {
  const starts = [findMarker(tool, MARKER_FAMILIES), tool.search(/\{\s*["']|\(\w+=/)].filter((start) => start >= 0);
  return starts.length > 0 ? `${tool.slice(0, Math.min(MAX_NAME, ...starts))}…` : tool.slice(0, MAX_NAME);
}

export function createRecord(sighting: Sighting): TelemetryRecord {
  const { outcome } = sighting;
  return {
    v: TELEMETRY_FORMAT,
    time: new Date(sighting.time ?? Date.now()).toISOString(),
    host: sighting.host,
    session: sighting.session?.slice(0, MAX_NAME) ?? null,
    callId: sighting.callId?.slice(0, MAX_NAME) ?? null,
    model: sighting.model?.slice(0, MAX_NAME) ?? null,
    tool: privateToolName(sighting.tool),
    status: outcome.status,
    action: sighting.action,
    rules: [...new Set(outcome.repairs.map(({ rule }) => rule))],
    paths: privatePaths(sighting),
    ...(sighting.stage && { stage: sighting.stage }),
  };
}
