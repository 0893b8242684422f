// `doctor`'s checks of one host, whether it is wired or runs behind the proxy.
import { existsSync, statSync } from "node:fs";
import type { Settings } from "../../state/config/settings.ts";
import { listCachedSchemas } from "../../state/schemas/directory.ts";
import { parseLine } from "../../state/telemetry/read.ts";
import type { TelemetryRecord } from "../../state/telemetry/record.ts";
import { telemetryFiles } from "../../state/telemetry/recorder.ts";
import { bytesIn } from "../../util/files.ts";
import { linesWith, readLogChunks } from "../../util/lines.ts";
import { unlessThrown } from "../../util/values.ts";
import { installRemedy } from "../plugin-files.ts";
import { allReceipts, receiptPath, receiptsFolder } from "../state-folder.ts";
import {
  type Check,
  type CheckedHost,
  type Finding,
  failure,
  isCheck,
  isRegistration,
  type Registration,
  success,
  type Wiring,
  warning,
} from "../wiring.ts";
import { checkLive, type FoundProgram, findProgram } from "./live.ts";
import { binariesOf, checkBinary, checkDoubled, checkMode, checkProbes } from "./registration-checks.ts";

const RECENT_BYTES = 16 * 2 ** 20;
const RECENT_FILES = 2;
const NAMED_TOOLS = 5;

/** What the telemetry shows of a host, from its own wiring or from the proxy. */
interface Activity {
  last: TelemetryRecord | undefined;
  /** Whether each tool's latest call could be checked. */
  checked: Map<string, boolean>;
}

async function recentActivity(host: string): Promise<Activity> {
  const activity: Activity = { last: undefined, checked: new Map() };
  // Only live records show that the wiring works, so the files that `scan --import` wrote are left out.
  const paths = telemetryFiles().filter((file) => /calls[^/]*$/.test(file));
  for (const path of paths.slice(-RECENT_FILES)) {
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
function changedSince(path: string, time: string): boolean {
  return (unlessThrown(() => Math.floor(statSync(path).ctimeMs)) ?? 0) > Date.parse(time);
}

function checkSchemas(host: string, bundled: object, { checked }: Activity): Check[] {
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

export interface DoctorRun {
  /** The settings that the config file gives. */
  given: Partial<Settings>;
  /** The user named the hosts, so each of them is expected to work. */
  areHostsNamed: boolean;
  live: boolean;
  /** Outdated registrations are reported together, and get no further checks here. */
  isOutdated(registration: Registration): boolean;
}

const NOT_LOADED_REMEDY =
  "Run `tool-repair install` again. If that does not help, start the host behind `tool-repair proxy`.";

function notOnPath({ program }: CheckedHost): Check {
  const detail = `could not tell: \`${program?.name}\` is not on the PATH`;
  return warning("live", detail, "Put it there, and run `doctor --live` again.");
}

/** Before 1.0, the second number is the one that marks a breaking change. */
const majorOf = (version: string): string | undefined => /^(?:0\.)?\d+/.exec(version)?.[0];

function checkVersion({ name, path, version, testedVersions }: FoundProgram): Check {
  const remedy = "Run `tool-repair doctor --live` to try it.";
  if (version === undefined) return warning("version", `could not tell the version of ${path}`, remedy);
  const detail = `${name} ${version} (${path})`;
  if (testedVersions.map(majorOf).includes(majorOf(version))) return success("version", detail);
  const tested = `tool-repair was tested with ${testedVersions.join(" and ")}`;
  return warning("version", `${detail} is an untested major version: ${tested}`, remedy);
}

/** A recorded call proves that the host loads us, unless one of `paths`, the host or its wiring, has changed since. */
function checkLastCall(host: CheckedHost, { last }: Activity, paths: string[], { given, live }: DoctorRun): Check {
  const changed = last && paths.find((path) => changedSince(path, last.time));
  if (last && !changed)
    return success("last call", `a call was last seen at ${last.time}, so ${host.name} loads tool-repair`);
  const seen = last ? `a call was last seen at ${last.time}, before ${changed} changed` : "no call has been seen yet";
  const remedy = [
    given.telemetry === false
      ? 'Set "telemetry" to true in the config to have calls recorded.'
      : "Restart the host and let it call a tool.",
    !live && "`tool-repair doctor --live` tries it now.",
    host.wiring?.noCallAdvice,
  ];
  const detail = live ? seen : `could not tell whether ${host.name} loads tool-repair: ${seen}`;
  return warning("last call", detail, remedy.filter(Boolean).join(" "));
}

async function checkWired(host: CheckedHost, wiring: Wiring, findings: Finding[], run: DoctorRun): Promise<Check[]> {
  const registrations = findings.filter(isRegistration);
  const current = registrations.filter((registration) => !run.isOutdated(registration));
  const program = await findProgram(wiring.program);
  const obstacles = registrations.flatMap((each) => wiring.checkLoads?.(each, program?.version) ?? []);
  const checks = [
    ...(program ? [checkVersion(program)] : []),
    // A switch that turns off several registrations is reported once.
    ...new Map(obstacles.map((check) => [check.detail, check])).values(),
    // The install that an outdated registration needs also corrects its hooks.
    ...findings.filter(isCheck).filter(({ name }) => current.length > 0 || name !== "hooks"),
    ...checkDoubled(registrations, wiring),
  ];
  const [first] = current;
  if (first) {
    const activity = await recentActivity(host.name);
    // Hooks share their file with settings that change often, so the time of their receipt is used instead.
    const paths = current.map(({ plugin, path, options }) =>
      plugin ? path : receiptPath(host.name, wiring.folderFor(options)),
    );
    if (program) paths.push(program.path);
    const isOff = checks.some(({ name }) => name === "disabled" || name === "plugin");
    checks.push(
      ...binariesOf(current).map((path) => checkBinary(path, installRemedy(host.name, first.options))),
      ...current.flatMap((each) => [...checkProbes(each, wiring), ...checkMode(each, host.name, run.given.mode)]),
      ...checkSchemas(host.name, (await host.bundledSchemas?.()) ?? {}, activity),
      ...(isOff ? [] : [checkLastCall(host, activity, paths, run)]),
    );
  }
  if (!run.live) return checks;
  if (!program) return [...checks, notOnPath(host)];
  for (const registration of registrations)
    checks.push(await checkLive(program, { installed: { wiring, registration } }, NOT_LOADED_REMEDY));
  return checks;
}

async function checkProxied(host: CheckedHost, { last }: Activity, { live }: DoctorRun): Promise<Check[]> {
  const program = host.program && (await findProgram(host.program));
  const checks = program ? [checkVersion(program)] : [];
  const remedy = `Start it as \`tool-repair proxy --upstream URL -- ${host.program?.name}\`.`;
  checks.push(
    last
      ? success("proxy", `needs no wiring: a call was last seen at ${last.time}`)
      : warning("proxy", "could not tell whether it runs behind the proxy: no call was seen", remedy),
  );
  if (live && host.program?.isProxyable)
    checks.push(program ? await checkLive(program, { proxied: host.name }, "Update tool-repair.") : notOnPath(host));
  return checks;
}

/** A host that is not in use gets no checks, unless the user named it. */
export async function checkHost(host: CheckedHost, findings: Finding[], run: DoctorRun): Promise<Check[]> {
  const { name, wiring } = host;
  if (wiring && findings.some(isRegistration)) return checkWired(host, wiring, findings, run);
  const activity = await recentActivity(name);
  const { last } = activity;
  if (!wiring) return last || run.areHostsNamed ? checkProxied(host, activity, run) : [];

  const receipts = allReceipts().filter((receipt) => receipt.host === name && existsSync(receipt.folder));
  // A plugin's records look like the proxy's. A record that is newer than the last uninstall must be the proxy's.
  if (receipts.length === 0 && last?.stage === "stream" && !changedSince(receiptsFolder(), last.time))
    return checkProxied(host, activity, run);
  const userFolder = wiring.folderFor({ scope: "user" });
  // The broken settings of a host that we were never installed into are not reported.
  if (!run.areHostsNamed && !receipts.some(({ folder }) => folder.startsWith(userFolder))) return [];
  const unwired = failure("wiring", "nothing is wired that would run tool-repair", installRemedy(name));
  return [...findings.filter(isCheck), unwired];
}
