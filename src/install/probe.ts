import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BLANK_BUN_VARIABLES } from "../config/environment.ts";
import { dig, tryParse } from "../util/values.ts";
import { linkBinaryInto } from "./binary.ts";
import type { Wiring } from "./wiring.ts";

const TIMEOUT_MILLISECONDS = 10_000;
const FAULT = { file_path: "/doctor/[a.md](http://a.md)" };
const TOOL = "mcp__doctor__probe";

interface Run {
  stdout: string;
  stderr: string;
  /** Why it did not run to a clean end. */
  failure?: string | undefined;
}

/** In a state folder of its own, so that the probe is not counted and the user's switches cannot hide the fault. */
function runIsolated(command: string[], inputIn: (folder: string) => object): Run {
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
    const stdin = Buffer.from(`${JSON.stringify(inputIn(folder))}\n`);
    const done = Bun.spawnSync(command, { env, stdin, timeout: TIMEOUT_MILLISECONDS, killSignal: "SIGKILL" });
    const stderr = done.stderr.toString();
    const ended = done.exitedDueToTimeout
      ? "it timed out"
      : `it exited with ${done.exitCode ?? done.signalCode}: ${stderr.split("\n")[0]}`;
    return { stdout: done.stdout.toString(), stderr, failure: done.success ? undefined : ended };
  } catch (error) {
    return { stdout: "", stderr: "", failure: (error as Error).message };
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

/** Runs a hook's command as a host does, on a known fault. Gives the reason if the fault goes unseen. */
export function probeCommand(event: string, command: string, { adaptProbe }: Wiring): string | undefined {
  const call = { tool_name: TOOL, tool_input: FAULT, tool_use_id: "probe" };
  const payload = { session_id: "doctor", hook_event_name: event, ...call };
  const { stdout, stderr, failure } = runIsolated(
    [...hookShell(), command],
    (folder) => adaptProbe?.(payload, command, folder) ?? payload,
  );
  const answered = JSON.stringify(dig(tryParse(stdout), "hookSpecificOutput") ?? "").includes("[tool-repair]");
  const observed = command.includes("observe") && stderr.includes('"autolink"');
  return failure ?? (answered || observed ? undefined : "it let a known fault pass");
}

export function probePlugin(binary: string, host: string): string | undefined {
  const { stdout, failure } = runIsolated([binary, "repair"], () => ({ host, tool: TOOL, arguments: FAULT }));
  return failure ?? (dig(tryParse(stdout), "action") === "rewritten" ? undefined : "it did not repair a known fault");
}

export function versionOf(binary: string): string {
  return runIsolated([binary, "--version"], () => ({})).stdout.trim();
}
