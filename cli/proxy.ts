import { statSync } from "node:fs";
import { isIP } from "node:net";
import { resolve } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { ProxiedHost } from "../src/entries/proxy/proxied-host.ts";
import type { Host } from "../src/hosts/host.ts";
import { HOSTS } from "../src/hosts/index.ts";
import { shellQuote } from "../src/install/hooks.ts";
import { loadConfig } from "../src/state/config/load.ts";
import { MODES, type Mode, mergeSettings } from "../src/state/config/settings.ts";
import { printErrorLine, printLine } from "../src/util/terminal.ts";
import { withExamples } from "./usage.ts";

interface Options {
  upstream: string;
  listen?: string;
  port?: number;
  allowOrigin?: string[];
  workspace?: string;
  host?: string;
  mode?: Mode;
  config?: string;
}

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65535) return Number(text);
  throw new InvalidArgumentError("A port is a number from 0 to 65535.");
}

function parseUpstreamOnce(text: string, earlier: string | undefined): string {
  // Commander's own error would repeat the URL, which may hold a key.
  if (earlier !== undefined)
    throw new Error("--upstream is given twice; a proxy has one upstream, so start one for each");
  return text;
}

function parseAddress(text: string): string {
  const address = text.replace(/^\[(.*)\]$/, "$1");
  if (isIP(address) || /^[a-z][\w.-]*$/i.test(address)) return address;
  throw new InvalidArgumentError("Give an address such as 0.0.0.0, and the port with --port.");
}

function parseWorkspace(text: string): string {
  if (statSync(text, { throwIfNoEntry: false })?.isDirectory()) return resolve(text);
  throw new InvalidArgumentError("There is no such folder.");
}

async function hostOf(name: string | undefined, command: string[]): Promise<Host | undefined> {
  if (name !== undefined) return HOSTS.find((host) => host.name === name);
  const { positionOf } = await import("../src/entries/proxy/command.ts");
  for (const host of HOSTS) if (host.proxied && positionOf(await host.proxied(), command) >= 0) return host;
  return undefined;
}

async function examplesFor(url: string, host: ProxiedHost | undefined): Promise<string[]> {
  if (!host) return [`OPENAI_BASE_URL=${url} your-agent`, `ANTHROPIC_BASE_URL=${url} your-agent`];
  const { env = {}, args = [] } = await host.pointAt(url, []);
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const words = args.map((word) => (word.startsWith("-") ? word : shellQuote(word)));
  return [[...variables, host.programs[0], ...words].join(" ")];
}

function instructions(url: string, upstream: string, examples: string[]): string {
  return [
    url,
    `Give your agent this base URL in place of ${upstream}, with the same key. For example:`,
    ...examples.map((example) => `  ${example}`),
    "The agent reaches its model only while the proxy runs. Ctrl-C ends it.",
  ].join("\n");
}

async function proxy(command: string[], options: Options): Promise<void> {
  const { nameOf, parseUpstream } = await import("../src/entries/proxy/upstream.ts");
  const { startProxy } = await import("../src/entries/proxy/server.ts");
  const { DEFAULT_ADDRESS } = await import("../src/entries/proxy/server.ts");
  const { runCommand } = await import("../src/entries/proxy/command.ts");
  const { parseOrigin } = await import("../src/entries/proxy/guards.ts");
  const upstream = parseUpstream(options.upstream);
  const allowedOrigins = (options.allowOrigin ?? []).map(parseOrigin);
  const { given } = loadConfig(options.config);
  const host = await hostOf(options.host, command);
  const proxied = await host?.proxied?.();
  const runsCommand = command.length > 0;
  const settings = mergeSettings(
    { mode: "assist" },
    given,
    { mode: options.mode },
    runsCommand ? { debug: false } : undefined,
  );
  // The command owns the terminal, and a line of ours would tear its screen. Those on single calls are in the log.
  const waiting = new Set<string>();
  const showNotice = (notice: string, isOnCall = false): void => {
    if (!runsCommand) void printErrorLine(notice);
    else if (!isOnCall) waiting.add(notice);
  };
  const { listen: address = DEFAULT_ADDRESS, port = 0, workspace = runsCommand ? process.cwd() : undefined } = options;
  const server = await startProxy({
    upstream,
    address,
    port,
    allowedOrigins,
    workspace,
    settings,
    host,
    proxied,
    showNotice,
  });
  if (server.isShared)
    await printErrorLine(
      `tool-repair: warning: listening on ${address}. Anyone who can reach it can use ${nameOf(upstream)} through it, and keys and prompts cross the network unencrypted.`,
    );
  if (!runsCommand) {
    const signalled = new Promise((stop) => process.once("SIGINT", stop).once("SIGTERM", stop));
    await printLine(instructions(server.url, nameOf(upstream), await examplesFor(server.url, proxied)));
    await signalled;
    return;
  }
  process.exitCode = await runCommand({ url: server.url, upstream }, command, proxied);
  for (const notice of waiting) await printErrorLine(notice);
  if (host && process.exitCode === 0 && !server.wasUsed())
    await printErrorLine(`tool-repair: ${host.name} sent nothing through the proxy; its settings may name another URL`);
}

export function addProxyCommand(program: Command): void {
  const hosts = HOSTS.map(({ name }) => name);
  const command = program
    .command("proxy")
    .description("repair any agent's calls on their way from the model")
    .usage("--upstream <url> [options] [-- command...]")
    .argument("[command...]", "an agent to run, pointed at the proxy for this run only")
    .requiredOption("--upstream <url>", "the base URL that the agent would use without the proxy", parseUpstreamOnce)
    .option("--listen <address>", "the address to listen on (default: 127.0.0.1)", parseAddress)
    .option("--port <n>", "the port (default: a free one)", parsePort)
    .option(
      "--allow-origin <origin>",
      "serve the web client at this origin; may be given several times",
      (origin: string, earlier: string[] = []) => [...earlier, origin],
    )
    .option(
      "--workspace <dir>",
      "check edits against the files in this folder (default: a command's own)",
      parseWorkspace,
    )
    .addOption(
      new Option("--host <host>", "whose built-in tools and label to use (default: by the command)").choices(hosts),
    )
    .addOption(
      new Option("--mode <mode>", "what to do with a faulty call (default: the config's, or assist)").choices(MODES),
    )
    .option("--config <file>", "read settings from this file instead of config.json")
    .action(proxy);
  withExamples(command, [
    "tool-repair proxy --upstream https://api.deepseek.com/anthropic -- claude",
    "tool-repair proxy --upstream http://localhost:8000/v1 -- codex",
    "tool-repair proxy --upstream http://localhost:8000/v1 --port 8787 --host qwen",
  ]);
}
