import { statSync } from "node:fs";
import { isIP } from "node:net";
import { resolve } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { parseOrigin } from "../src/entries/proxy/guards.ts";
import type { ProxiedHost } from "../src/entries/proxy/proxied-host.ts";
import { positionOf, runCommand } from "../src/entries/proxy/proxied-host.ts";
import { DEFAULT_ADDRESS, startProxy } from "../src/entries/proxy/server.ts";
import { nameOf, parseUpstream } from "../src/entries/proxy/upstream.ts";
import type { Host } from "../src/hosts/host.ts";
import { HOSTS } from "../src/hosts/index.ts";
import { shellQuote } from "../src/install/hooks.ts";
import { loadConfig } from "../src/state/config/load.ts";
import { type Mode, mergeSettings } from "../src/state/config/settings.ts";
import { printErrorLine, printLine } from "../src/util/terminal.ts";
import { CONFIG_OPTION, choice, MODES_HELP, modeOption, repeatable, wholeNumber } from "./shared.ts";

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
  // A notice would garble the command's screen, so it waits for the end. Those on single calls are left to `log`.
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

const HELP = `
Sits between an agent and the model's server, and repairs the calls in each
reply. It reads OpenAI's chat and Responses APIs, Anthropic's Messages API and
Ollama's chat API. The agent's key is passed on, and no setting is changed.

With a command after --, it runs that agent through the proxy and ends with it.
Without one, it prints the base URL to give your agent, and runs until Ctrl-C.

${MODES_HELP}

Examples:
  tool-repair proxy --upstream http://localhost:8000/v1 --port 8787
  tool-repair proxy --upstream http://localhost:8000/v1 -- codex
  tool-repair proxy --upstream https://api.deepseek.com/anthropic -- claude`;

export function defineProxy(command: Command): void {
  const hosts = HOSTS.map(({ name }) => name);
  const workspace = "check edits against the files in this folder (default: the current one with a command, else none)";
  command
    .description("repair any agent's tool calls on their way from the model's server")
    .usage("--upstream <url> [options] [-- command...]")
    .argument("[command...]", "an agent to run through the proxy")
    .requiredOption("--upstream <url>", "the base URL of the model's server (required)", parseUpstreamOnce)
    .option("--port <n>", "the port to listen on (default: a free one)", wholeNumber(0, 65535))
    .option("--listen <address>", `the address to listen on (default: ${DEFAULT_ADDRESS})`, parseAddress)
    .option("--allow-origin <origin>", "let a web page at this origin use the proxy; may be repeated", repeatable)
    .option("--workspace <dir>", workspace, parseWorkspace)
    .addOption(choice("--host <host>", "the agent, so that its own tools are known (default: the command's)", hosts))
    .addOption(modeOption("assist"))
    .option(...CONFIG_OPTION)
    .addHelpText("after", HELP)
    .action(proxy);
}
