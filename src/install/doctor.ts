import { existsSync } from "node:fs";
import { BUN_VARIABLES, meansDisabled, userEnvironment } from "../config/environment.ts";
import { loadConfig } from "../config/load.ts";
import type { Settings } from "../config/settings.ts";
import { VERSION } from "../version.ts";
import { activityChecks } from "./activity.ts";
import { installRemedy } from "./plugin-check.ts";
import { allReceipts } from "./receipts.ts";
import { binariesOf, checkBinary, checkDoubled, checkRegistration } from "./registration-checks.ts";
import type { Check, WiredHost } from "./wiring.ts";

export interface DoctorReport {
  /** False if any check failed. */
  ok: boolean;
  version: string;
  checks: (Check & { host: string | null })[];
}

async function checkHost(wired: WiredHost, given: Partial<Settings>, asked: boolean): Promise<Check[]> {
  const { wiring } = wired;
  const { host } = wiring;
  const { registrations, findings } = wiring.inspect();
  const receipts = allReceipts().filter((receipt) => receipt.host === host && existsSync(receipt.folder));
  const userFolder = wiring.target({ scope: "user" }).folder;
  const inProject = registrations.length > 0 && registrations.every(({ path }) => !path.startsWith(userFolder));
  const remedy = installRemedy(host, inProject && wiring.options.includes("scope"));
  if (registrations.length === 0) {
    const expected = asked || receipts.some(({ folder }) => folder.startsWith(userFolder));
    // Another tool's broken settings are no concern of ours.
    return expected
      ? [...findings, { name: "wiring", status: "fail", detail: "nothing is wired that would run tool-repair", remedy }]
      : [];
  }
  return [
    ...findings,
    ...checkDoubled(registrations, wiring),
    ...binariesOf(registrations).map((path) => checkBinary(path, remedy)),
    ...registrations.flatMap((registration) => checkRegistration(registration, wiring, given, remedy)),
    ...(await activityChecks(wired, given.telemetry ?? true)),
  ];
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

/** Checks the given hosts: each that is wired, or all of them if the user `asked` for them by name. */
export async function runDoctor(hosts: readonly WiredHost[], asked: boolean): Promise<DoctorReport> {
  const { check, given } = await checkConfigFile();
  const general = [check, ...checkEnvironment()];
  const byHost: DoctorReport["checks"] = [];
  for (const wired of hosts)
    byHost.push(...(await checkHost(wired, given, asked)).map((one) => ({ host: wired.wiring.host, ...one })));
  if (byHost.length === 0)
    general.push({ name: "wiring", status: "fail", detail: "no host is wired", remedy: "Run `tool-repair install`." });
  const checks = [...general.map((one) => ({ host: null, ...one })), ...byHost];
  return { ok: checks.every(({ status }) => status !== "fail"), version: VERSION, checks };
}
