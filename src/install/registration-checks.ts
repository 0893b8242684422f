import type { Mode, Settings } from "../config/settings.ts";
import { VERSION } from "../version.ts";
import { findBinary, installedBinary, isExecutable, isThisBuild } from "./binary.ts";
import { binaryOf } from "./hook-command.ts";
import { probeCommand, probePlugin, versionOf } from "./probe.ts";
import type { Check, PluginWiring, Registration, Wiring } from "./wiring.ts";

const binaryFor = ({ binary }: PluginWiring): string => binary ?? findBinary() ?? installedBinary();

export function checkBinary(path: string, remedy: string): Check {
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

export function wiredModeOf({ plugin, commands }: Registration): Mode | undefined {
  return plugin?.mode ?? (/--mode[ =](\w+)/.exec(commands?.[0]?.[1] ?? "")?.[1] as Mode | undefined);
}

export function checkRegistration(
  registration: Registration,
  wiring: Wiring,
  given: Partial<Settings>,
  remedy: string,
): Check[] {
  const { path, commands = [], plugin } = registration;
  const results = [
    ...commands
      .filter(([event]) => event.includes("Tool"))
      .map(([event, command]) => [`the ${event} hook`, probeCommand(event, command, wiring)]),
    ...(plugin ? [["the plugin's engine", probePlugin(binaryFor(plugin), wiring.host)]] : []),
  ];
  const failed = results.filter(([, failure]) => failure !== undefined);
  const checks = failed.map(
    ([what, failure]): Check => ({ name: "probe", status: "fail", detail: `${what} in ${path}: ${failure}`, remedy }),
  );
  if (failed.length === 0) checks.push({ name: "probe", status: "ok", detail: `${path} catches a known fault` });

  const wiredMode = wiredModeOf(registration);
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
      remedy: "Run `tool-repair config set mode assist` to have calls repaired, and install without --mode.",
    });
  }
  return checks;
}

export function binariesOf(registrations: readonly Registration[]): string[] {
  const paths = registrations.flatMap(({ plugin, commands = [] }) => [
    plugin && binaryFor(plugin),
    ...commands.map(([, command]) => binaryOf(command)),
  ]);
  return [...new Set(paths.filter((path) => path !== undefined))];
}

/** Tells of wiring that would run tool-repair twice on one call. */
export function checkDoubled(registrations: readonly Registration[], { options }: Wiring): Check[] {
  const doubled = registrations.filter((one) =>
    registrations.some((other) => other !== one && (one.profile === other.profile || !one.profile || !other.profile)),
  );
  if (doubled.length === 0) return [];
  const paths = doubled.map(({ path }) => path).join(" and ");
  const remedy = "Keep one, and uninstall or remove the rest.";
  // A team's committed plugin often meets a person's own, and a call is then still repaired once.
  return options.includes("scope") && doubled.every(({ plugin }) => plugin)
    ? [{ name: "doubled", status: "warn", detail: `the plugin is there twice: ${paths}`, remedy }]
    : [{ name: "doubled", status: "fail", detail: `calls are checked more than once: ${paths}`, remedy }];
}
