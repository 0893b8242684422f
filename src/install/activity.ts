// What the telemetry shows of a host: whether its calls arrive, whether they can be checked, and our own failures.
import { statSync } from "node:fs";
import { listCachedSchemas } from "../state/schemas/directory.ts";
import { telemetryFiles } from "../state/telemetry/append.ts";
import { type ErrorRecord, parseLine, recentErrors } from "../state/telemetry/read.ts";
import type { TelemetryRecord } from "../state/telemetry/record.ts";
import { linesWith, readLogChunks } from "../util/log-chunks.ts";
import { bytesIn } from "../util/read.ts";
import { unlessThrown } from "../util/values.ts";
import { type Check, success, warning } from "./wiring.ts";

const RECENT_BYTES = 16 * 2 ** 20;
const RECENT_FILES = 2;
const RECENT_DAYS = 7;
const NAMED_TOOLS = 5;

export interface Activity {
  last: TelemetryRecord | undefined;
  /** Whether each tool's latest call could be checked. */
  checked: Map<string, boolean>;
}

export async function recentActivity(host: string): Promise<Activity> {
  const activity: Activity = { last: undefined, checked: new Map() };
  // Only live records show that the wiring works, so the files that `scan --import` wrote are left out.
  for (const path of telemetryFiles()
    .filter((file) => /calls[^/]*$/.test(file))
    .slice(-RECENT_FILES)) {
    const size = bytesIn(path);
    for await (const { lines } of readLogChunks(path, Math.max(0, size - RECENT_BYTES), size)) {
      for (const line of linesWith(lines, `"host":"${host}`)) {
        const record = parseLine(line)?.record;
        if (!record || "event" in record) continue;
        activity.last = record;
        activity.checked.set(record.tool, record.status !== "unchecked");
      }
    }
  }
  return activity;
}

/** Uses the inode's change time, since a package manager keeps the modification times of an archive. */
export function changedSince(path: string, time: string): boolean {
  return (unlessThrown(() => Math.floor(statSync(path).ctimeMs)) ?? 0) > Date.parse(time);
}

export function checkSchemas(host: string, bundled: object, { checked }: Activity): Check[] {
  const { schemas, damaged } = listCachedSchemas([host]);
  const unchecked = [...checked].filter(([, wasChecked]) => !wasChecked).map(([tool]) => tool);
  const coverage = `${Object.keys(bundled).length} bundled and ${schemas.length} cached; ${checked.size - unchecked.length} of ${checked.size} recently called tools had one`;
  const without = `Without: ${unchecked.slice(0, NAMED_TOOLS).join(", ")}`;
  return [
    unchecked.length === 0
      ? success("schemas", coverage)
      : warning("schemas", `${coverage}. ${without}`, "See `tool-repair schemas add --help`."),
    ...damaged.map((detail) => warning("schemas", detail, "Delete the file, or add the schema again.")),
  ];
}

/** One warning for each host on which a reply went unchecked because a step of ours failed. */
export async function checkErrors(): Promise<(Check & { host: string })[]> {
  const errors = await recentErrors(Date.now() - RECENT_DAYS * 86_400_000);
  return [...new Set(errors.map(({ host }) => host))].map((host) => {
    const own = errors.filter((error) => error.host === host);
    const { step, name, time } = own.at(-1) as ErrorRecord;
    const times = own.length === 1 ? "once" : `${own.length} times`;
    const detail = `a step of tool-repair failed ${times} in ${RECENT_DAYS} days, and the reply went on unchecked. The last was ${name} in ${step}, at ${time}`;
    return {
      host,
      ...warning("errors", detail, "If it comes again, report it with this line and the host's version."),
    };
  });
}
