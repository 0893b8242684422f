// Runs a host in a home of its own and against a scripted model, so that it finds none of the user's sessions, keys or
// telemetry.

import { closeSync, existsSync, mkdirSync, mkdtempSync, openSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Call } from "../../engine/types.ts";
import { asEventStream } from "../../formats/parse-errors.ts";
import { formatAt, readRequest } from "../../formats/request.ts";
import type { OfferedTool } from "../../session/turn.ts";
import { userHome } from "../../state/config/environment.ts";
import { onInterrupt } from "../../util/process.ts";
import { isRecord, unlessRejected, unlessThrown } from "../../util/values.ts";

export const MODEL = "deepseek-v4-flash";
/** Replies wait as a real model's do, because hooks read the host's log and the host flushes it late. */
const REPLY_MILLISECONDS = 300;
const GRACE_MILLISECONDS = 3000;
/** What a program needs in order to start at all. */
const KEPT_VARIABLES = /^(?:PATH|PATHEXT|SYSTEMROOT|WINDIR|COMSPEC|PROGRAMFILES|LANG|LD_LIBRARY_PATH|ASDF_DIR)$/i;
/** Where version managers keep the programs behind their shims. They would look in the sandbox's home. */
const MANAGER_FOLDERS = {
  VOLTA_HOME: ".volta",
  ASDF_DATA_DIR: ".asdf",
  PYENV_ROOT: ".pyenv",
  PYTHONUSERBASE: ".local",
  MISE_DATA_DIR: ".local/share/mise",
  MISE_CONFIG_DIR: ".config/mise",
};

export interface ScriptedModel {
  url: string;
  /** The requests that followed the call, as text. */
  heard: string[];
  stop(): Promise<void>;
}

/**
 * A model on loopback that sends one call, in whichever API it is asked, and after that only a short answer. Side
 * requests, such as for a title, offer no tool for which `callFor` has a call.
 */
export function startScriptedModel(callFor: (tools: OfferedTool[]) => Call | undefined): ScriptedModel {
  const heard: string[] = [];
  let hasCalled = false;
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(received): Promise<Response> {
      const format = formatAt(received.url.split("?")[0] ?? "");
      const body = await unlessRejected(() => received.json());
      if (!format || !isRecord(body)) return new Response("{}", { status: 404 });
      const request = readRequest(format, body);
      const call = callFor(request.tools);
      if (call && hasCalled) heard.push(JSON.stringify(body));
      const [withCall] = (call && !hasCalled && request.codecFor(false).endWith?.([{ ...call, id: "call_1" }])) || [];
      hasCalled ||= call !== undefined;
      await Bun.sleep(REPLY_MILLISECONDS);
      return new Response(asEventStream(withCall ?? format.asText(format.emptyReply(MODEL), "Done."), format));
    },
  });
  return { url: `http://127.0.0.1:${server.port}`, heard, stop: () => server.stop(true) };
}

export interface Sandbox extends AsyncDisposable {
  root: string;
  home: string;
  workspace: string;
  server: ScriptedModel;
}

/** Makes the temporary folders and starts the model. Disposing of the sandbox removes both. */
export function openSandbox(callFor?: (tools: OfferedTool[], workspace: string) => Call | undefined): Sandbox {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "tool-repair-doctor-")));
  const workspace = join(root, "workspace");
  // A host's own sandbox hides the temporary folder from hooks, except for the workspace.
  const home = join(workspace, "home");
  for (const folder of [home, join(root, "tmp")]) mkdirSync(folder, { recursive: true });
  const server = startScriptedModel((tools) => callFor?.(tools, workspace));
  return { root, home, workspace, server, [Symbol.asyncDispose]: () => server.stop().finally(() => remove(root)) };
}

function environmentOf({ root, home, server }: Sandbox): Record<string, string | undefined> {
  const managers = Object.entries(MANAGER_FOLDERS)
    .map(([name, usual]): [string, string] => [name, process.env[name] || join(userHome(), usual)])
    .filter(([, folder]) => existsSync(folder));
  const each = (names: string[], value: string): [string, string][] => names.map((name) => [name, value]);
  return Object.fromEntries([
    ...Object.entries(process.env).filter(([name]) => KEPT_VARIABLES.test(name)),
    ...managers,
    ...each(["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"], home),
    ...each(["TMPDIR", "TEMP", "TMP"], join(root, "tmp")),
    // Hosts look for updates, even to print their version. Those requests end at the scripted model.
    ...each(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"], server.url),
    ...each(["NO_PROXY", "no_proxy"], "127.0.0.1,localhost"),
    ["GIT_ALLOW_PROTOCOL", "none"],
    ["npm_config_offline", "true"],
  ]);
}

/** Retries, since a process that is still ending may write to the folder, or on Windows hold it open. */
async function remove(folder: string): Promise<void> {
  const giveUp = Date.now() + GRACE_MILLISECONDS;
  for (;;) {
    unlessThrown(() => rmSync(folder, { recursive: true, force: true }));
    if (!existsSync(folder) || Date.now() > giveUp) return;
    await Bun.sleep(100);
  }
}

function signalGroup(pid: number, signal: NodeJS.Signals): void {
  unlessThrown(() =>
    process.platform === "win32"
      ? Bun.spawnSync(["taskkill", "/pid", String(pid), "/t", "/f"], { windowsHide: true })
      : process.kill(-pid, signal),
  );
}

interface Ending {
  output: string;
  /** Why it did not exit with status 0. */
  problem: string | undefined;
}

/** Runs a command in a process group of its own, and ends whatever is left of that group. */
export async function runIn(sandbox: Sandbox, command: string[], seconds: number, env: object = {}): Promise<Ending> {
  // A pipe would stay open for as long as any process that the host has left behind.
  const outputPath = join(sandbox.root, "output");
  const output = openSync(outputPath, "w");
  const { promise: stopped, resolve: stop } = Promise.withResolvers<NodeJS.Signals | "timeout">();
  const stopListening = onInterrupt(stop);
  const timer = setTimeout(stop, seconds * 1000, "timeout");
  let ending: number | string;
  try {
    const child = Bun.spawn(command, {
      cwd: sandbox.workspace,
      env: { ...environmentOf(sandbox), ...env },
      stdio: ["ignore", output, output],
      detached: process.platform !== "win32",
      windowsHide: true,
    });
    ending = await Promise.race([child.exited, stopped]);
    if (typeof ending === "string") {
      // A host that is asked to stop also ends what it has started in other groups.
      signalGroup(child.pid, "SIGTERM");
      await Promise.race([child.exited, Bun.sleep(GRACE_MILLISECONDS)]);
    }
    // On Windows, the id of a process that has ended may be another's by now.
    if (process.platform !== "win32") signalGroup(child.pid, "SIGKILL");
    await child.exited;
  } catch (error) {
    return { output: "", problem: `it cannot be started: ${(error as Error).message}` };
  } finally {
    clearTimeout(timer);
    stopListening();
    closeSync(output);
  }
  if (typeof ending === "string" && ending !== "timeout") throw new Error(`interrupted by ${ending}`);
  const problem = ending === "timeout" ? `it had not ended after ${seconds} s` : `it exited with ${ending}`;
  return { output: readFileSync(outputPath, "utf8"), problem: ending === 0 ? undefined : problem };
}
