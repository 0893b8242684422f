import { existsSync } from "node:fs";
import { meansDisabled } from "../config/disabled.ts";
import { loadConfig } from "../config/load.ts";
import type { Settings } from "../config/settings.ts";
import { VERSION } from "../version.ts";
import { activityChecks } from "./activity.ts";
import { isExecutable, isThisBuild } from "./binary.ts";
import { probeCommand, probePlugin, versionOf } from "./probe.ts";
import { allReceipts } from "./receipts.ts";
import type { Check, Registration, WiredHost, Wiring } from "./wiring.ts";

export interface DoctorReport {
  /** False if any check failed. */
  ok: boolean;
  version: string;
  checks: (Check & { host: string | null })[];
}

function checkBinary(path: string, remedy: string): Check {
  const name = "binary";
  if (!isExecutable(path)) return { name, status: "fail", detail: `${path} is missing or not executable`, remedy };
  if (isThisBuild(path)) return { name, status: "ok", detail: `${path} is this build, ${VERSION}` };
  const version = versionOf(path).slice(0, 40);
  if (version === VERSION) return { name, status: "warn", detail: `${path} is another build of ${VERSION}`, remedy };
  return {
    name,
    status: "fail",
    detail: `${path} is outdated: it is version ${version || "unknown"}, and this is ${VERSION}`,
    remedy,
  };
}

function checkRegistration(
  { path, commands = [], plugin }: Registration,
  wiring: Wiring,
  given: Partial<Settings>,
  remedy: string,
): Check[] {
  const results = [
    ...commands.map(([event, command]) => [`the ${event} hook`, probeCommand(event, command, wiring)]),
    ...(plugin ? [["the plugin's engine", probePlugin(plugin, wiring.host)]] : []),
  ];
  const failed = results.filter(([, failure]) => failure !== undefined);
  const checks = failed.map(
    ([what, failure]): Check => ({ name: "probe", status: "fail", detail: `${what} in ${path}: ${failure}`, remedy }),
  );
  if (failed.length === 0) checks.push({ name: "probe", status: "ok", detail: `${path} catches a known fault` });

  const wiredMode = plugin?.mode ?? /--mode[ =](\w+)/.exec(commands[0]?.[1] ?? "")?.[1];
  if (wiredMode && given.mode && wiredMode !== given.mode) {
    checks.push({
      name: "mode",
      status: "warn",
      detail: `${path} sets mode "${wiredMode}", which overrules "${given.mode}" in the config`,
      remedy,
    });
  } else if ((wiredMode ?? given.mode) === "observe") {
    checks.push({
      name: "mode",
      status: "warn",
      detail: `${path} only observes`,
      remedy: 'Set the mode to "assist" to have calls repaired.',
    });
  }
  return checks;
}

function binariesOf(registrations: readonly Registration[]): string[] {
  const paths = registrations.flatMap(({ plugin, commands = [] }) => [
    plugin?.binary,
    ...commands.map(([, command]) => /^'((?:[^']|'\\'')+)' check/.exec(command)?.[1]?.replaceAll("'\\''", "'")),
  ]);
  return [...new Set(paths.filter((path) => path !== undefined))];
}

/** A failure for wiring that would run tool-repair twice on one call. */
export function checkDoubled(registrations: readonly Registration[]): Check[] {
  const doubled = registrations.filter((one) =>
    registrations.some((other) => other !== one && (one.profile === other.profile || !one.profile || !other.profile)),
  );
  if (doubled.length === 0) return [];
  const detail = `calls are checked more than once: ${doubled.map(({ path }) => path).join(" and ")}`;
  return [{ name: "doubled", status: "fail", detail, remedy: "Keep one, and uninstall or remove the rest." }];
}

async function checkHost(wired: WiredHost, given: Partial<Settings>, asked: boolean): Promise<Check[]> {
  const { wiring } = wired;
  const { host } = wiring;
  const remedy = `Run \`tool-repair install ${host}\`.`;
  const { registrations, findings } = wiring.inspect();
  const receipts = allReceipts().filter((receipt) => receipt.host === host && existsSync(receipt.folder));
  const userFolder = wiring.target({ scope: "user" }).folder;
  if (registrations.length === 0) {
    const expected = asked || receipts.some(({ folder }) => folder.startsWith(userFolder));
    // Another tool's broken settings are no concern of ours.
    return expected
      ? [...findings, { name: "wiring", status: "fail", detail: "nothing is wired that would run tool-repair", remedy }]
      : [];
  }
  return [
    ...findings,
    ...checkDoubled(registrations),
    ...binariesOf(registrations).map((path) => checkBinary(path, remedy)),
    ...registrations.flatMap((registration) => checkRegistration(registration, wiring, given, remedy)),
    ...(await activityChecks(wired, given.telemetry ?? true)),
  ];
}

/** Checks the given hosts: each that is wired, or all of them if the user `asked` for them by name. */
export async function runDoctor(hosts: readonly WiredHost[], asked: boolean): Promise<DoctorReport> {
  const general: Check[] = [];
  let given: Partial<Settings> = {};
  try {
    const config = await loadConfig();
    given = config.given;
    general.push({
      name: "config",
      status: "ok",
      detail: existsSync(config.path) ? `${config.path} is valid` : "no config file; the defaults apply",
    });
  } catch (error) {
    general.push({
      name: "config",
      status: "fail",
      detail: (error as Error).message,
      remedy: "Correct the file. Until then every call passes unchecked.",
    });
  }
  if (meansDisabled(process.env.TOOL_REPAIR_DISABLE)) {
    general.push({ name: "disabled", status: "fail", detail: "TOOL_REPAIR_DISABLE is set", remedy: "Unset it." });
  }
  const byHost: DoctorReport["checks"] = [];
  for (const wired of hosts)
    byHost.push(...(await checkHost(wired, given, asked)).map((check) => ({ host: wired.wiring.host, ...check })));
  if (byHost.length === 0) {
    general.push({
      name: "wiring",
      status: "fail",
      detail: "no host is wired",
      remedy: "Run `tool-repair install HOST`.",
    });
  }
  const checks = [...general.map((check) => ({ host: null, ...check })), ...byHost];
  return { ok: checks.every(({ status }) => status !== "fail"), version: VERSION, checks };
}
