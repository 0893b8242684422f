// What `doctor` says of one host, whether it is wired or runs behind the proxy.
import { existsSync } from "node:fs";
import type { Settings } from "../config/settings.ts";
import { type Activity, changedSince, checkSchemas, recentActivity } from "./activity.ts";
import { checkVersion, findProgram } from "./host-version.ts";
import { checkLive, type FoundProgram } from "./live/play.ts";
import { isOutdated } from "./outdated.ts";
import { installRemedy } from "./plugin-check.ts";
import { allReceipts, receiptPath, receiptsFolder } from "./receipts.ts";
import { binariesOf, checkBinary, checkDoubled, checkRegistration } from "./registration-checks.ts";
import type { Check, CheckedHost, Inspection, Registration, Wiring } from "./wiring.ts";

export interface Visit {
  /** The settings that the config file gives. */
  given: Partial<Settings>;
  /** The user has named the hosts, so each is expected to work. */
  asked: boolean;
  live: boolean;
  otherVersion: string | undefined;
}

const NOT_LOADED_REMEDY =
  "Run `tool-repair install` again. If that does not help, start the host behind `tool-repair proxy`.";

function notOnPath({ program }: CheckedHost): Check {
  const detail = `could not tell: \`${program?.name}\` is not on the PATH`;
  return { name: "live", status: "warn", detail, remedy: "Put it there, and run `doctor --live` again." };
}

/** A recorded call proves that the host loads us, until the host or its wiring changes. */
function checkLastCall(host: CheckedHost, { last }: Activity, paths: string[], { given, live }: Visit): Check {
  const name = "last call";
  const changed = last && paths.find((path) => changedSince(path, last.time));
  if (last && !changed)
    return { name, status: "ok", detail: `a call was last seen at ${last.time}, so ${host.name} loads tool-repair` };
  const seen = last ? `a call was last seen at ${last.time}, before ${changed} changed` : "no call has been seen yet";
  const remedy = [
    given.telemetry === false
      ? 'Set "telemetry" to true in the config to have calls recorded.'
      : "Restart the host and let it call a tool.",
    !live && "`tool-repair doctor --live` tries it now.",
    host.wiring?.noCallAdvice,
  ];
  const detail = live ? seen : `could not tell whether ${host.name} loads tool-repair: ${seen}`;
  return { name, status: "warn", detail, remedy: remedy.filter(Boolean).join(" ") };
}

async function checkWired(host: CheckedHost, wiring: Wiring, inspection: Inspection, visit: Visit): Promise<Check[]> {
  const { registrations, findings } = inspection;
  const current = registrations.filter((registration) => !isOutdated(registration, visit.otherVersion));
  const remedyFor = ({ options }: Registration): string => installRemedy(host.name, options);
  const found = await findProgram(wiring.program);
  const obstacles = registrations.flatMap((each) => wiring.program.checkLoads?.(each, found?.version) ?? []);
  // A switch that turns off several registrations is told once.
  const loading = [...new Map(obstacles.map((check) => [check.detail, check])).values()];
  const checks = [
    ...(found ? [checkVersion(found)] : []),
    ...loading,
    // A new install also brings the hooks up to date.
    ...findings.filter(({ name }) => current.length > 0 || name !== "hooks"),
    ...checkDoubled(registrations, wiring),
  ];
  const [first] = current;
  if (first) {
    const activity = await recentActivity(host.name);
    // Hooks share their file with settings that change often, so their receipt stands for them.
    const paths = current.map(({ plugin, path, options }) =>
      plugin ? path : receiptPath(host.name, wiring.target(options).folder),
    );
    const isOff = loading.length > 0 || findings.some(({ name }) => name === "disabled" || name === "plugin");
    checks.push(
      ...binariesOf(current).map((path) => checkBinary(path, remedyFor(first))),
      ...current.flatMap((each) => checkRegistration(each, wiring, visit.given, remedyFor(each))),
      ...checkSchemas(host.name, (await host.bundledSchemas?.()) ?? {}, activity),
      ...(isOff ? [] : [checkLastCall(host, activity, [...paths, ...(found ? [found.path] : [])], visit)]),
    );
  }
  if (!visit.live) return checks;
  if (!found) return [...checks, notOnPath(host)];
  for (const registration of registrations)
    checks.push(await checkLive(found, { wiring, registration }, NOT_LOADED_REMEDY));
  return checks;
}

async function checkProxied(host: CheckedHost, { last }: Activity, { live }: Visit): Promise<Check[]> {
  const found: FoundProgram | undefined = host.program && (await findProgram(host.program));
  const checks: Check[] = found ? [checkVersion(found)] : [];
  const name = "proxy";
  const remedy = `Start it as \`tool-repair proxy --upstream URL -- ${host.program?.name}\`.`;
  checks.push(
    last
      ? { name, status: "ok", detail: `needs no wiring: a call was last seen at ${last.time}` }
      : { name, status: "warn", detail: "could not tell whether it runs behind the proxy: no call was seen", remedy },
  );
  if (live && host.program)
    checks.push(found ? await checkLive(found, { proxyFor: host.name }, "Update tool-repair.") : notOnPath(host));
  return checks;
}

/** Nothing is said of a host that is not in use, unless it was asked for. */
export async function checkHost(host: CheckedHost, inspection: Inspection, visit: Visit): Promise<Check[]> {
  const { name, wiring } = host;
  if (wiring && inspection.registrations.length > 0) return checkWired(host, wiring, inspection, visit);
  const activity = await recentActivity(name);
  const { last } = activity;
  if (!wiring) return last || visit.asked ? checkProxied(host, activity, visit) : [];

  const receipts = allReceipts().filter((receipt) => receipt.host === name && existsSync(receipt.folder));
  // A plugin's records look like the proxy's, but none of them is newer than its uninstall.
  if (receipts.length === 0 && last?.stage === "stream" && !changedSince(receiptsFolder(), last.time))
    return checkProxied(host, activity, visit);
  const userFolder = wiring.target({ scope: "user" }).folder;
  // Another tool's broken settings are no concern of ours.
  if (!visit.asked && !receipts.some(({ folder }) => folder.startsWith(userFolder))) return [];
  const detail = "nothing is wired that would run tool-repair";
  return [...inspection.findings, { name: "wiring", status: "fail", detail, remedy: installRemedy(name) }];
}
