// The agent behind the proxy: what we know of it, and how `tool-repair proxy -- COMMAND` points it at the proxy.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { basename } from "node:path";
import { isatty } from "node:tty";
import type { OfferedTool } from "../../session/turn.ts";
import { userEnvironment } from "../../state/config/environment.ts";
import { causeOf } from "../../util/files.ts";

/** What is added to a command so that it talks to the proxy. */
export interface CommandOverrides {
  /** They go straight after the program's name. */
  args?: string[];
  env?: Record<string, string>;
}

/** What a request's history holds, as text. */
export interface HistoryTexts {
  userTexts(): string[];
  resultsOf(tool: string): string[];
}

/** What the proxy needs to know of a host. */
export interface ProxiedHost {
  /** The name of its executable, then that of its package if it differs. */
  programs: readonly string[];
  /** `args` are the user's own. Nothing is written to disk, so the change ends with the run. */
  pointAt(url: string, args: readonly string[]): CommandOverrides | Promise<CommandOverrides>;
  /** Tools that it runs although the request does not list them. */
  unlistedTools?(history: HistoryTexts): OfferedTool[];
  /** Whether a tool's result is a failure, or `undefined` if its wording does not tell. */
  hasFailed?(result: string): boolean | undefined;
}

/** The proxy's own base URL, and the upstream's. */
interface Route {
  url: string;
  upstream: URL;
}

/** Programs that start the one named by their first plain argument. */
const LAUNCHERS = ["env", "npx", "bunx", "pnpx", "node", "bun"];

/** What the official clients, LiteLLM and the agents built on them read. */
const BASE_URL_VARIABLES = ["OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL"];

const SIGNALS = ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"] as const;

/** The name without its folder, scope, extension or version. */
function programName(word: string): string {
  return basename(word).replace(/(\.(exe|cmd|m?js)|@.*)$/i, "");
}

/** Where the command names this host's program, or -1. */
export function positionOf(host: ProxiedHost, command: readonly string[]): number {
  const at = command.findIndex((word) => !/^-|=/.test(word) && !LAUNCHERS.includes(programName(word)));
  return host.programs.includes(programName(command[at] ?? "")) ? at : -1;
}

/** Keeps the program from sending its requests for loopback to a company's proxy. */
function directToLoopback(): Record<string, string> {
  const { env } = process;
  if (!Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name))) return {};
  const before = env.no_proxy || env.NO_PROXY;
  const list = before === "*" ? before : [before, "127.0.0.1"].filter(Boolean).join(",");
  return { no_proxy: list, NO_PROXY: list };
}

/**
 * `OLLAMA_HOST` is set only if the upstream may be Ollama, whose base URL is plain HTTP with no path. Otherwise a
 * program that also uses Ollama would lose it.
 */
function variablesFor({ protocol, pathname, port }: URL): string[] {
  const mayBeOllama = port === "11434" || (protocol === "http:" && pathname === "/");
  return mayBeOllama ? [...BASE_URL_VARIABLES, "OLLAMA_HOST"] : BASE_URL_VARIABLES;
}

async function pointAt(
  { url, upstream }: Route,
  command: readonly string[],
  host?: ProxiedHost,
): Promise<Required<CommandOverrides>> {
  const next = host ? positionOf(host, command) + 1 : 0;
  // If the host is started by a script of the user's, we cannot tell where its flags go, so only variables are set.
  if (!host || next === 0)
    return { args: [...command], env: Object.fromEntries(variablesFor(upstream).map((name) => [name, url])) };
  const { args = [], env = {} } = await host.pointAt(url, command.slice(next));
  return { args: command.toSpliced(next, 0, ...args), env };
}

/** Runs a command that is pointed at the proxy, and gives its exit status as a shell would. */
export async function runCommand(route: Route, command: readonly string[], host?: ProxiedHost): Promise<number> {
  const pointed = await pointAt(route, command, host);
  const [program = "", ...args] = pointed.args;
  // The handlers are set before the command starts, or an early signal would end the proxy and orphan the command.
  for (const signal of SIGNALS)
    process.on(signal, () => {
      // A terminal signals the command itself, and an agent takes a second Ctrl-C as the order to quit.
      const cameFromKeys = (signal === "SIGINT" || signal === "SIGQUIT") && [0, 1, 2].some(isatty);
      if (!cameFromKeys) child.kill(signal);
    });
  const child = spawn(program, args, {
    stdio: "inherit",
    env: { ...userEnvironment(), ...directToLoopback(), ...pointed.env },
  });
  try {
    const [status, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
    return status ?? 128 + constants.signals[signal];
  } catch (error) {
    throw new Error(`cannot run ${program}: ${causeOf(error)}`);
  }
}
