// `doctor`: the checks that concern no single host, and the report.

import { existsSync } from "node:fs";
import { BUN_VARIABLES, meansDisabled, userEnvironment } from "../../state/config/environment.ts";
import { loadConfig } from "../../state/config/load.ts";
import type { Settings } from "../../state/config/settings.ts";
import { type ErrorRecord, recentErrors } from "../../state/telemetry/read.ts";
import { VERSION } from "../../version.ts";
import { installFlags } from "../plugin-files.ts";
import { installedBinary, isExecutable, isThisBuild } from "../state-folder.ts";
import {
  type Check,
  type CheckedHost,
  failure,
  isRegistration,
  type Registration,
  success,
  warning,
} from "../wiring.ts";
import { checkHost } from "./host-checks.ts";
import { binariesOf, versionOf, wiredModeOf } from "./registration-checks.ts";

export interface DoctorReport {
  /** False if any check failed. */
  ok: boolean;
  version: string;
  checks: (Check & { host: string | null })[];
}

type HostRegistration = Registration & { host: string };

const RECENT_DAYS = 7;

/** The proxy records calls under this name when it does not know its client. */
const UNKNOWN_CLIENT: CheckedHost = { name: "proxy" };

function checkConfigFile(): { check: Check; given: Partial<Settings> } {
  try {
    const { path, given } = loadConfig();
    const detail = existsSync(path) ? `${path} is valid` : "no config file; the defaults apply";
    return { check: success("config", detail), given };
  } catch (error) {
    const remedy = "Correct the file. Until then every call passes unchecked.";
    return { check: failure("config", (error as Error).message, remedy), given: {} };
  }
}

function checkEnvironment(): Check[] {
  const environment = userEnvironment();
  const checks = BUN_VARIABLES.filter((name) => environment[name]).map((name) => {
    const detail = `${name} is set, which can break the binary or make it run another program`;
    return warning(
      "environment",
      detail,
      "What `install` writes blanks it. Unset it for a hook that you wrote yourself.",
    );
  });
  if (meansDisabled(environment.TOOL_REPAIR_DISABLE))
    checks.push(failure("disabled", "TOOL_REPAIR_DISABLE is set", "Unset it."));
  return checks;
}

/** With nothing wired, only the proxy can be in use, and recorded calls are the only sign of that. */
function checkNothingWired(hosts: readonly CheckedHost[], { telemetry }: Partial<Settings>): Check {
  const remedy = "Run `tool-repair install`, or start your agent behind `tool-repair proxy`.";
  const hasProxiedHost = hosts.some(({ wiring, program }) => !wiring && program && Bun.which(program.name));
  return telemetry === false || hasProxiedHost
    ? warning("wiring", "no host is wired; could not tell whether the proxy is in use", remedy)
    : failure("wiring", "no host is wired, and no call has come through the proxy", remedy);
}

/** The version of the installed binary, if it differs from this one. */
function otherInstalledVersion(): string | undefined {
  const path = installedBinary();
  const version = isExecutable(path) && !isThisBuild(path) ? versionOf(path) : VERSION;
  return version !== VERSION && /^\d+\.\d+\.\S{1,30}$/.test(version) ? version : undefined;
}

/** After an upgrade every host's files differ, so they share one failure, with the commands that write them again. */
function checkOutdated(outdated: readonly HostRegistration[], otherVersion: string | undefined): Check {
  const byFlags = Map.groupBy(outdated, (each) => installFlags({ ...each.options, mode: wiredModeOf(each) }));
  const commands = [...byFlags].map(([flags, registrations]) => {
    const hosts = new Set(registrations.map(({ host }) => host));
    return `\`tool-repair install ${[...hosts].join(" ")}${flags}\``;
  });
  const remedy = `Run ${commands.join(" and ")} again.`;
  if (otherVersion)
    return failure(
      "binary",
      `version ${otherVersion} is installed, and this is ${VERSION}: run \`install\` again`,
      remedy,
    );
  const files = outdated.map(({ staleFile }) => staleFile).join(", ");
  return failure("plugin", `missing, edited or from another version: ${files}: run \`install\` again`, remedy);
}

/** One warning for each host on which a reply went unchecked because a step of ours failed. */
async function checkErrors(): Promise<(Check & { host: string })[]> {
  const byHost = Map.groupBy(await recentErrors(Date.now() - RECENT_DAYS * 86_400_000), ({ host }) => host);
  const remedy = "If it comes again, report it with this line and the host's version.";
  return [...byHost].map(([host, errors]) => {
    const { step, name, time } = errors.at(-1) as ErrorRecord;
    const times = errors.length === 1 ? "once" : `${errors.length} times`;
    const detail = `a step of tool-repair failed ${times} in ${RECENT_DAYS} days, and the reply went on unchecked. The last was ${name} in ${step}, at ${time}`;
    return { host, ...warning("errors", detail, remedy) };
  });
}

/** Checks those of the hosts that are in use, or all of them if the user named them. */
export async function runDoctor(
  hosts: readonly CheckedHost[],
  areHostsNamed: boolean,
  live: boolean,
): Promise<DoctorReport> {
  const { check: configCheck, given } = checkConfigFile();
  const otherVersion = otherInstalledVersion();
  const isOutdated = (registration: Registration): boolean =>
    registration.staleFile !== undefined ||
    (otherVersion !== undefined && binariesOf([registration]).includes(installedBinary()));

  const hostChecks: DoctorReport["checks"] = [];
  const outdated: HostRegistration[] = [];
  for (const host of areHostsNamed ? hosts : [...hosts, UNKNOWN_CLIENT]) {
    const findings = host.wiring?.inspect() ?? [];
    for (const registration of findings.filter(isRegistration).filter(isOutdated))
      outdated.push({ ...registration, host: host.name });
    for (const check of await checkHost(host, findings, { given, areHostsNamed, live, isOutdated }))
      hostChecks.push({ host: host === UNKNOWN_CLIENT ? null : host.name, ...check });
  }

  const general = [configCheck, ...checkEnvironment()];
  if (outdated.length > 0) general.push(checkOutdated(outdated, otherVersion));
  else if (hostChecks.length === 0) general.push(checkNothingWired(hosts, given));
  const errors = (await checkErrors()).filter(
    ({ host }) => !areHostsNamed || hosts.some(({ name }) => host.startsWith(name)),
  );
  const checks = [...general.map((check) => ({ host: null, ...check })), ...hostChecks, ...errors];
  return { ok: checks.every(({ status }) => status !== "fail"), version: VERSION, checks };
}
