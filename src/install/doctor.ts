import { existsSync } from "node:fs";
import { BUN_VARIABLES, meansDisabled, userEnvironment } from "../config/environment.ts";
import { loadConfig } from "../config/load.ts";
import type { Settings } from "../config/settings.ts";
import { VERSION } from "../version.ts";
import { checkErrors } from "./activity.ts";
import { checkHost } from "./check-host.ts";
import { checkOutdated, isOutdated, type Outdated, otherInstalledVersion } from "./outdated.ts";
import type { Check, CheckedHost } from "./wiring.ts";

export interface DoctorReport {
  /** False if any check failed. */
  ok: boolean;
  version: string;
  checks: (Check & { host: string | null })[];
}

async function checkConfigFile(): Promise<{ check: Check; given: Partial<Settings> }> {
  const name = "config";
  try {
    const { path, given } = loadConfig();
    const detail = existsSync(path) ? `${path} is valid` : "no config file; the defaults apply";
    return { check: { name, status: "ok", detail }, given };
  } catch (error) {
    const remedy = "Correct the file. Until then every call passes unchecked.";
    return { check: { name, status: "fail", detail: (error as Error).message, remedy }, given: {} };
  }
}

function checkEnvironment(): Check[] {
  const environment = userEnvironment();
  const checks = BUN_VARIABLES.filter((name) => environment[name]).map(
    (name): Check => ({
      name: "environment",
      status: "warn",
      detail: `${name} is set, which can break the binary or make it run another program`,
      remedy: "What `install` writes blanks it. Unset it for a hook that you wrote yourself.",
    }),
  );
  if (meansDisabled(environment.TOOL_REPAIR_DISABLE))
    checks.push({ name: "disabled", status: "fail", detail: "TOOL_REPAIR_DISABLE is set", remedy: "Unset it." });
  return checks;
}

/** With nothing wired and no call seen, only the proxy can be in use, and it leaves no other trace. */
function checkNothingWired(hosts: readonly CheckedHost[], { telemetry }: Partial<Settings>): Check {
  const name = "wiring";
  const remedy = "Run `tool-repair install`, or start your agent behind `tool-repair proxy`.";
  const hasProxiedHost = hosts.some(({ wiring, program }) => !wiring && program && Bun.which(program.name));
  return telemetry === false || hasProxiedHost
    ? { name, status: "warn", detail: "no host is wired; could not tell whether the proxy is in use", remedy }
    : { name, status: "fail", detail: "no host is wired, and no call has come through the proxy", remedy };
}

/** What the proxy records under when it does not know its client. */
const ANY_CLIENT: CheckedHost = { name: "proxy" };

/** Checks the given hosts: each that is in use, or all of them if the user `asked` for them by name. */
export async function runDoctor(hosts: readonly CheckedHost[], asked: boolean, live: boolean): Promise<DoctorReport> {
  const { check, given } = await checkConfigFile();
  const otherVersion = otherInstalledVersion();
  const byHost: DoctorReport["checks"] = [];
  const outdated: Outdated[] = [];
  for (const host of asked ? hosts : [...hosts, ANY_CLIENT]) {
    const inspection = host.wiring?.inspect() ?? { registrations: [], findings: [] };
    for (const registration of inspection.registrations)
      if (isOutdated(registration, otherVersion)) outdated.push({ host: host.name, registration });
    const own = await checkHost(host, inspection, { given, asked, live, otherVersion });
    byHost.push(...own.map((one) => ({ host: host === ANY_CLIENT ? null : host.name, ...one })));
  }
  const general = [check, ...checkEnvironment()];
  if (outdated.length > 0) general.push(checkOutdated(outdated, otherVersion));
  else if (byHost.length === 0) general.push(checkNothingWired(hosts, given));
  const errors = (await checkErrors()).filter(({ host }) => !asked || hosts.some(({ name }) => host.startsWith(name)));
  const checks = [...general.map((one) => ({ host: null, ...one })), ...byHost, ...errors];
  return { ok: checks.every(({ status }) => status !== "fail"), version: VERSION, checks };
}
