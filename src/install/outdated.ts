// After an upgrade every file of every host differs, and one command puts them all right. So they get one line.
import { VERSION } from "../version.ts";
import { installedBinary, isExecutable, isThisBuild } from "./binary.ts";
import { installCommand, installFlags } from "./plugin-check.ts";
import { versionOf } from "./probe.ts";
import { binariesOf, wiredModeOf } from "./registration-checks.ts";
import type { Check, Registration } from "./wiring.ts";

/** The version of the installed binary, if it is another than this one. */
export function otherInstalledVersion(): string | undefined {
  const path = installedBinary();
  const version = isExecutable(path) && !isThisBuild(path) ? versionOf(path) : VERSION;
  return version !== VERSION && /^\d+\.\d+\.\S{1,30}$/.test(version) ? version : undefined;
}

export function isOutdated(registration: Registration, otherVersion: string | undefined): boolean {
  const runsOtherVersion = otherVersion !== undefined && binariesOf([registration]).includes(installedBinary());
  return runsOtherVersion || registration.staleFile !== undefined;
}

export interface Outdated {
  host: string;
  registration: Registration;
}

/** The commands that renew each registration in the form that it has. */
function commandsFor(outdated: readonly Outdated[]): string[] {
  const hostsByFlags = new Map<string, Set<string>>();
  for (const { host, registration } of outdated) {
    const flags = installFlags({ ...registration.options, mode: wiredModeOf(registration) });
    hostsByFlags.set(flags, (hostsByFlags.get(flags) ?? new Set()).add(host));
  }
  return [...hostsByFlags].map(([flags, hosts]) => installCommand([...hosts].join(" "), flags));
}

export function checkOutdated(outdated: readonly Outdated[], otherVersion: string | undefined): Check {
  const remedy = `Run ${commandsFor(outdated).join(" and ")} again.`;
  if (otherVersion) {
    const detail = `version ${otherVersion} is installed, and this is ${VERSION}: run \`install\` again`;
    return { name: "binary", status: "fail", detail, remedy };
  }
  const files = outdated.map(({ registration }) => registration.staleFile).join(", ");
  const detail = `missing, edited or from another version: ${files}: run \`install\` again`;
  return { name: "plugin", status: "fail", detail, remedy };
}
