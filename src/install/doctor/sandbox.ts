// Runs a host in a home of its own and against a scripted model, so that it finds none of the user's sessions, keys or
// telemetry.

import { closeSync, existsSync, mkdirSync, mkdtempSync, openSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { userHome } from "../../state/config/environment.ts";
import { onInterrupt } from "../../util/process.ts";
import { dig, listOf, textOf, unlessRejected, unlessThrown } from "../../util/values.ts";
import type { Sandbox } from "../wiring.ts";

export const MODEL = "deepseek-v4-flash";
export const DUMMY_KEY = "dummy";
const CALL_ID = "call_doctor";
const DONE = "Done.";
/** Replies wait as a real model's do, because hooks read the host's log and the host flushes it late. */
const REPLY_MILLISECONDS = 300;

export interface ScriptedCall {
  name: string;
  input: object;
}

/** A tool as any of the formats lists it. */
export interface ListedTool {
  name: string;
  schema: unknown;
}

type StreamEvent = Record<string, unknown>;
/** The events of a reply that holds `call`, or without one, of a short final answer. */
type Format = (call: ScriptedCall | undefined) => StreamEvent[];

const anthropicMessages: Format = (call) => {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const [block, delta] = call
    ? [
        { type: "tool_use", id: CALL_ID, name: call.name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(call.input) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text: DONE },
      ];
  const message = { id: crypto.randomUUID(), type: "message", role: "assistant", model: MODEL, content: [], usage };
  return [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
};

const openAiChat: Format = (call) => {
  const head = { id: crypto.randomUUID(), object: "chat.completion.chunk", created: 1, model: MODEL };
  const sent = call && { name: call.name, arguments: JSON.stringify(call.input) };
  const delta = sent
    ? { tool_calls: [{ index: 0, id: CALL_ID, type: "function", function: sent }] }
    : { content: DONE };
  return [
    { ...head, choices: [{ index: 0, delta: { role: "assistant", ...delta }, finish_reason: null }] },
    { ...head, choices: [{ index: 0, delta: {}, finish_reason: call ? "tool_calls" : "stop" }] },
  ];
};

const openAiResponses: Format = (call) => {
  const response = { id: crypto.randomUUID(), object: "response", model: MODEL };
  const item = call
    ? { type: "function_call", id: "fc_1", call_id: CALL_ID, name: call.name, arguments: JSON.stringify(call.input) }
    : { type: "message", id: "msg_1", role: "assistant", content: [{ type: "output_text", text: DONE }] };
  return [
    { type: "response.created", response: { ...response, status: "in_progress", output: [] } },
    { type: "response.output_item.added", output_index: 0, item },
    { type: "response.output_item.done", output_index: 0, item },
    { type: "response.completed", response: { ...response, status: "completed", output: [item] } },
  ];
};

const FORMATS: readonly [path: string, format: Format, ending: string][] = [
  ["/messages", anthropicMessages, ""],
  ["/chat/completions", openAiChat, "data: [DONE]\n\n"],
  ["/responses", openAiResponses, ""],
];

const frame = (event: StreamEvent): string =>
  `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;

function listedTools(body: unknown): ListedTool[] {
  return listOf(dig(body, "tools")).map((entry) => {
    const tool = dig(entry, "function") ?? entry;
    return { name: textOf(dig(tool, "name")) ?? "", schema: dig(tool, "parameters") ?? dig(tool, "input_schema") };
  });
}

export interface ScriptedModel {
  url: string;
  /** The requests that followed the call, as text. */
  heard: string[];
  stop(): Promise<void>;
}

/** Side requests, such as for a title, offer no tool that `callFor` knows, and get the final answer. */
export function startScriptedModel(callFor: (tools: ListedTool[]) => ScriptedCall | undefined): ScriptedModel {
  const heard: string[] = [];
  let hasCalled = false;
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request): Promise<Response> {
      const [, format, ending] = FORMATS.find(([path]) => request.url.split("?")[0]?.endsWith(path)) ?? [];
      const body = format && (await unlessRejected(() => request.json()));
      if (!format || !body) return new Response("{}", { status: 404 });
      const fault = callFor(listedTools(body));
      if (fault && hasCalled) heard.push(JSON.stringify(body));
      const events = format(hasCalled ? undefined : fault);
      hasCalled ||= fault !== undefined;
      await Bun.sleep(REPLY_MILLISECONDS);
      return new Response(events.map(frame).join("") + ending, { headers: { "content-type": "text/event-stream" } });
    },
  });
  return { url: `http://127.0.0.1:${server.port}`, heard, stop: () => server.stop(true) };
}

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

function environmentOf({ root, home, url }: Sandbox): Record<string, string | undefined> {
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
    ...each(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"], url),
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

export async function inSandbox<T>(
  script: Parameters<typeof startScriptedModel>[0],
  work: (sandbox: Sandbox, model: ScriptedModel) => Promise<T>,
): Promise<T> {
  const model = startScriptedModel(script);
  const root = realpathSync(mkdtempSync(join(tmpdir(), "tool-repair-doctor-")));
  try {
    const workspace = join(root, "workspace");
    // A host's sandbox hides the temporary folder from hooks, except for the workspace.
    const home = join(workspace, "home");
    for (const folder of [home, join(root, "tmp")]) mkdirSync(folder, { recursive: true });
    return await work({ root, home, workspace, url: model.url }, model);
  } finally {
    await model.stop();
    await remove(root);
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
