import { listCachedSchemas } from "../schemas/store.ts";
import { telemetryFiles } from "../telemetry/append.ts";
import { linesWith, readLogChunks } from "../util/log-chunks.ts";
import { bytesIn } from "../util/read.ts";
import { dig, tryParse } from "../util/values.ts";
import type { Check, WiredHost } from "./wiring.ts";

const RECENT_BYTES = 16 * 2 ** 20;
const RECENT_FILES = 2;
const NAMED_TOOLS = 5;

interface Activity {
  lastSeen: string | undefined;
  /** Whether each tool's latest call could be checked. */
  checked: Map<string, boolean>;
}

async function recentActivity(host: string): Promise<Activity> {
  const activity: Activity = { lastSeen: undefined, checked: new Map() };
  // Imported lines say nothing of whether the wiring works.
  for (const path of telemetryFiles()
    .filter((file) => /calls[^/]*$/.test(file))
    .slice(-RECENT_FILES)) {
    const size = bytesIn(path);
    for await (const { lines } of readLogChunks(path, Math.max(0, size - RECENT_BYTES), size)) {
      for (const line of linesWith(lines, `"host":"${host}`)) {
        const record = tryParse(line);
        const [time, tool, status] = ["time", "tool", "status"].map((key) => dig(record, key));
        if (typeof time !== "string") continue;
        activity.lastSeen = time;
        activity.checked.set(String(tool), status !== "unchecked");
      }
    }
  }
  return activity;
}

/** Schema coverage, and when a call was last seen. */
export async function activityChecks({ wiring, bundledSchemas }: WiredHost, telemetry: boolean): Promise<Check[]> {
  const { host, noCallAdvice = "" } = wiring;
  const { lastSeen, checked } = await recentActivity(host);
  const { schemas, damaged } = listCachedSchemas([host]);
  const bundled = Object.keys(await bundledSchemas()).length;
  const unchecked = [...checked].filter(([, wasChecked]) => !wasChecked).map(([tool]) => tool);
  const coverage = `${bundled} bundled and ${schemas.length} cached; ${checked.size - unchecked.length} of ${checked.size} recently called tools had one`;
  const noCallRemedy = telemetry
    ? `Restart the host and let it call a tool. ${noCallAdvice}`.trim()
    : 'Set "telemetry" to true in the config to have calls recorded.';
  return [
    unchecked.length === 0
      ? { name: "schemas", status: "ok", detail: coverage }
      : {
          name: "schemas",
          status: "warn",
          detail: `${coverage}. Without: ${unchecked.slice(0, NAMED_TOOLS).join(", ")}`,
          remedy: "See `tool-repair schemas add --help`.",
        },
    ...damaged.map(
      (detail): Check => ({
        name: "schemas",
        status: "warn",
        detail,
        remedy: "Delete the file, or add the schema again.",
      }),
    ),
    lastSeen
      ? { name: "last call", status: "ok", detail: `a call was last seen at ${lastSeen}` }
      : { name: "last call", status: "warn", detail: "no call has been seen yet", remedy: noCallRemedy },
  ];
}
