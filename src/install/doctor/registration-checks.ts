// `doctor`'s checks of one registration: its binary, its mode, and whether it catches a known fault.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BLANK_BUN_VARIABLES } from "../../state/config/environment.ts";
import type { Mode } from "../../state/config/settings.ts";
import { dig, tryParse } from "../../util/values.ts";
import { VERSION } from "../../version.ts";
import { binaryOf, modeOf } from "../hooks.ts";
import { installRemedy } from "../plugin-files.ts";
import { findBinary, installedBinary, isExecutable, isThisBuild, linkBinaryInto } from "../state-folder.ts";
import { type Check, failure, type PluginWiring, type Registration, success, type Wiring, warning } from "../wiring.ts";

const TIMEOUT_MILLISECONDS = 10_000;
const FAULTY_ARGUMENTS = { file_path: "/doctor/[a.md](http://a.md)" };
const TOOL = "mcp__doctor__probe";

interface Run {
  stdout: string;
  stderr: string;
  /** Why it did not exit with status 0. */
  problem?: string | undefined;
}

/** Uses a temporary state folder, so that the probe is not recorded and the user's config cannot hide the fault. */
function runIsolated(command: string[], inputFor: (folder: string) => object): Run {
  const folder = mkdtempSync(join(tmpdir(), "tool-repair-doctor-"));
  try {
    linkBinaryInto(folder);
    const env = {
      ...process.env,
      ...BLANK_BUN_VARIABLES,
      TOOL_REPAIR_MOD: "",
      TOOL_REPAIR_HOME: folder,
      TOOL_REPAIR_DISABLE: "",
      CLAUDE_PROJECT_DIR: process.cwd(),
    };
    const stdin = Buffer.from(`${JSON.stringify(inputFor(folder))}\n`);
    const done = Bun.spawnSync(command, { env, stdin, timeout: TIMEOUT_MILLISECONDS, killSignal: "SIGKILL" });
    const stderr = done.stderr.toString();
    const ended = done.exitedDueToTimeout
      ? "it timed out"
      : `it exited with ${done.exitCode ?? done.signalCode}: ${stderr.split("\n")[0]}`;
    return { stdout: done.stdout.toString(), stderr, problem: done.success ? undefined : ended };
  } catch (error) {
    return { stdout: "", stderr: "", problem: (error as Error).message };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function hookShell(): string[] {
  if (process.platform !== "win32") return ["/bin/sh", "-c"];
  const git = Bun.which("git");
  // The `bash` on the PATH may be the one that starts WSL.
  const gitBash = git && Bun.which(join(git, "../../bin/bash.exe"));
  return gitBash ? [gitBash, "-c"] : [Bun.which("pwsh") ?? "powershell", "-NoProfile", "-NonInteractive", "-Command"];
}

/** Runs a hook's command as a host does, on a known fault. Returns what went wrong, if anything. */
function probeHook(event: string, command: string, { adaptProbe }: Wiring): string | undefined {
  const call = { tool_name: TOOL, tool_input: FAULTY_ARGUMENTS, tool_use_id: "probe" };
  const payload = { session_id: "doctor", hook_event_name: event, ...call };
  const { stdout, stderr, problem } = runIsolated(
    [...hookShell(), command],
    (folder) => adaptProbe?.(payload, command, folder) ?? payload,
  );
  const answered = JSON.stringify(dig(tryParse(stdout), "hookSpecificOutput") ?? "").includes("[tool-repair]");
  const observed = command.includes("observe") && stderr.includes('"autolink"');
  return problem ?? (answered || observed ? undefined : "it let a known fault pass");
}

function probePlugin(plugin: PluginWiring, host: string): string | undefined {
  const request = { host, tool: TOOL, arguments: FAULTY_ARGUMENTS };
  const { stdout, problem } = runIsolated([binaryFor(plugin), "repair"], () => request);
  return problem ?? (dig(tryParse(stdout), "action") === "rewritten" ? undefined : "it did not repair a known fault");
}

export function checkProbes(registration: Registration, wiring: Wiring): Check[] {
  const { path, options, hooks = [], plugin } = registration;
  const failed = (what: string, problem: string | undefined): Check[] =>
    problem === undefined
      ? []
      : [failure("probe", `${what} in ${path}: ${problem}`, installRemedy(wiring.host, options))];
  const failures = [
    ...hooks
      .filter(({ event }) => event.includes("Tool"))
      .flatMap(({ event, command }) => failed(`the ${event} hook`, probeHook(event, command, wiring))),
    ...failed("the plugin's engine", plugin && probePlugin(plugin, wiring.host)),
  ];
  return failures.length > 0 ? failures : [success("probe", `${path} catches a known fault`)];
}

const binaryFor = ({ binary }: PluginWiring): string => binary ?? findBinary() ?? installedBinary();

export function binariesOf(registrations: readonly Registration[]): string[] {
  const paths = registrations.flatMap(({ plugin, hooks = [] }) => [
    plugin && binaryFor(plugin),
    ...hooks.map(({ command }) => binaryOf(command)),
  ]);
  return [...new Set(paths.filter((path) => path !== undefined))];
}

export function versionOf(binary: string): string {
  return runIsolated([binary, "--version"], () => ({})).stdout.trim();
}

export function checkBinary(path: string, remedy: string): Check {
  if (!isExecutable(path)) return failure("binary", `${path} is missing or not executable`, remedy);
  if (isThisBuild(path)) return success("binary", `${path} is this build, ${VERSION}`);
  const version = versionOf(path).slice(0, 40) || "unknown";
  if (version === VERSION) return warning("binary", `${path} is another build of ${VERSION}`, remedy);
  return failure("binary", `${path} is outdated: it is version ${version}, and this is ${VERSION}`, remedy);
}

/** The mode that `install --mode` fixed. */
export function wiredModeOf({ plugin, hooks }: Registration): Mode | undefined {
  return plugin?.mode ?? modeOf(hooks?.[0]?.command ?? "");
}

export function checkMode(registration: Registration, host: string, configured: Mode | undefined): Check[] {
  const { path, options } = registration;
  const wired = wiredModeOf(registration);
  if (wired && configured && wired !== configured) {
    const detail = `${path} sets mode "${wired}", which overrules "${configured}" in the config`;
    return [warning("mode", detail, installRemedy(host, options))];
  }
  if ((wired ?? configured) !== "observe") return [];
  const remedy = "Run `tool-repair config set mode assist` to have calls repaired, and install without --mode.";
  return [warning("mode", `${path} only observes`, remedy)];
}

/** Reports registrations that would run tool-repair twice on one call. */
export function checkDoubled(registrations: readonly Registration[], { options }: Wiring): Check[] {
  const doubled = registrations.filter((one) =>
    registrations.some((other) => other !== one && (one.profile === other.profile || !one.profile || !other.profile)),
  );
  if (doubled.length === 0) return [];
  const paths = doubled.map(({ path }) => path).join(" and ");
  const remedy = "Keep one, and uninstall or remove the rest.";
  // A team's committed plugin is often loaded beside a person's own, and a call is then still repaired only once.
  return options.includes("scope") && doubled.every(({ plugin }) => plugin)
    ? [warning("doubled", `the plugin is there twice: ${paths}`, remedy)]
    : [failure("doubled", `calls are checked more than once: ${paths}`, remedy)];
}
