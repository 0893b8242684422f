import { rmSync } from "node:fs";
import { basename, resolve } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { HOSTS } from "../src/hosts/index.ts";
import { mcpToolNames } from "../src/hosts/mcp-names.ts";
import { cacheFolder, listCachedSchemas, readSchema, schemaPath } from "../src/state/schemas/directory.ts";
import { definitionsIn, importTools } from "../src/state/schemas/import.ts";
import type { McpServer } from "../src/state/schemas/mcp-client.ts";
import { causeOf } from "../src/util/files.ts";
import { decodeText, parseUserJson, readBounded } from "../src/util/input.ts";
import { printableJson, printLine, tableLines } from "../src/util/terminal.ts";
import { own } from "../src/util/values.ts";
import { choice, notEmpty, print, printToStderr, repeatable } from "./shared.ts";

const DEFAULT_TIMEOUT_SECONDS = 30;
const LONGEST_TIMEOUT_SECONDS = 3600;

interface HostChoice {
  host?: string;
}

const CATALOGS = HOSTS.map(({ catalog }) => catalog);

async function listSchemas({ host, json }: HostChoice & { json?: boolean }): Promise<void> {
  const { schemas, damaged } = listCachedSchemas(host === undefined ? CATALOGS : [host]);
  const entries = schemas
    .filter((stored) => host === undefined || stored.host === host)
    .map(({ tool, host = null, source = null, savedAt = null, path }) => ({ tool, host, source, savedAt, path }));
  for (const message of damaged) await printToStderr(`tool-repair: ${message}`);
  if (json) return printLine(printableJson(entries));
  if (entries.length === 0)
    return printLine(
      "No schemas are stored. Hooks learn them from session logs, and `tool-repair schemas add` adds more.",
    );
  const rows = entries.map(({ tool, host, source, savedAt }) =>
    [tool, host ?? "any", savedAt ?? "-", source ?? "-"].map(String),
  );
  await printLine(tableLines([["TOOL", "HOST", "SAVED", "SOURCE"], ...rows]).join("\n"));
}

/** `builtInto` are the hosts that have the tool built in. */
function notFound(tool: string, host: string | undefined, builtInto: readonly string[] = []): Error {
  const learnedBy = listCachedSchemas(CATALOGS).schemas.flatMap(
    (stored) => (stored.tool === tool && stored.host) || [],
  );
  const flags = [...new Set([...learnedBy, ...builtInto])].map((name) => `--host ${name}`);
  const hint = flags.length > 0 ? `try ${flags.join(" or ")}` : "`tool-repair schemas list` shows what there is";
  return new Error(`no schema for ${JSON.stringify(tool)} was ${host ? `learned from ${host}` : "added"}; ${hint}`);
}

async function showSchema(tool: string, { host }: HostChoice): Promise<void> {
  const builtIn = new Map<string, unknown>();
  for (const { catalog, bundledSchemas } of HOSTS) {
    const schema = own((await bundledSchemas?.()) ?? {}, tool);
    if (schema !== undefined) builtIn.getOrInsert(catalog, schema);
  }
  const schema = readSchema(cacheFolder(host), tool)?.schema ?? builtIn.get(host ?? "");
  if (schema === undefined) throw notFound(tool, host, [...builtIn.keys()]);
  await printLine(printableJson(schema));
}

async function removeSchemas(tools: readonly string[], { host }: HostChoice): Promise<void> {
  const paths = new Map(tools.map((tool) => [tool, schemaPath(cacheFolder(host), tool)]));
  for (const [tool, path] of paths) if (!(await Bun.file(path).exists())) throw notFound(tool, host);
  for (const [tool, path] of paths) {
    rmSync(path, { force: true });
    await print(`removed ${tool}`);
  }
}

interface AddOptions {
  name?: string;
  server?: string;
  url?: string;
  header?: string[];
  timeout: number;
}

interface ToolList {
  definitions: unknown[];
  source: string;
}

function httpServer(address: string, lines: readonly string[]): McpServer {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:")
    throw new Error("--url must be an address that starts with http:// or https://");
  const headers = new Headers();
  for (const [index, line] of lines.entries()) {
    const [, name = "", value = ""] = /^([^:]*):(.*)$/s.exec(line) ?? [];
    try {
      headers.append(name.trim(), value.trim());
    } catch {
      // Not quoted, since it is likely to hold a key.
      throw new Error(`--header number ${index + 1} is not of the form 'Name: value'`);
    }
  }
  return { url, headers };
}

async function fromServer(server: McpServer, seconds: number): Promise<ToolList> {
  const { listServerTools, serverLabel } = await import("../src/state/schemas/mcp-client.ts");
  return { definitions: await listServerTools(server, seconds), source: serverLabel(server) };
}

async function fromFile(file: string, name: string | undefined): Promise<ToolList> {
  const piped = file === "-";
  try {
    // What feeds the pipe may be slow, so there is no limit on the wait.
    const bytes = await readBounded((piped ? Bun.stdin : Bun.file(file)).stream(), () => true);
    const document = parseUserJson(decodeText(bytes));
    if (document === undefined) throw new Error("it is empty");
    const fileName = piped ? undefined : basename(file).replace(/(?:\.schema)?\.jsonc?$/i, "");
    return { definitions: definitionsIn(document, name ?? fileName), source: piped ? "standard input" : resolve(file) };
  } catch (error) {
    const cause = error instanceof RangeError ? "it is nested too deeply" : causeOf(error);
    const hint = (error as NodeJS.ErrnoException).code === "ENOENT" ? "; an MCP server's command goes after --" : "";
    throw new Error(`${piped ? "standard input" : file}: ${cause}${hint}`);
  }
}

function readSource(words: string[], { url, header, timeout, name }: AddOptions): Promise<ToolList> {
  // Only words after `--` may be run as a command. Commander drops the `--`, so it is looked for here.
  const afterDashes = process.argv.includes("--") ? process.argv.slice(process.argv.indexOf("--") + 1) : [];
  const files = words.slice(0, words.length - afterDashes.length);
  const [command, ...args] = afterDashes;
  if ([...files, command, url].filter((source) => source !== undefined).length !== 1)
    throw new Error("give one source: a file, - for standard input, --url URL, or -- and an MCP server's command");
  if (url !== undefined) return fromServer(httpServer(url, header ?? []), timeout);
  if (header) throw new Error("--header needs --url");
  return command === undefined ? fromFile(files[0] as string, name) : fromServer({ command, args }, timeout);
}

async function addSchemas(words: string[], options: AddOptions): Promise<void> {
  const { name, server } = options;
  const { definitions, source } = await readSource(words, options);
  if (definitions.length === 0) throw new Error(`${source}: its list of tools is empty`);
  if (name !== undefined && definitions.length > 1)
    throw new Error(`--name is for a single schema, and ${source} has ${definitions.length} tools`);
  const { added, skipped } = importTools(definitions, source, (tool) =>
    server === undefined ? [name ?? tool] : mcpToolNames(server, name ?? tool),
  );
  for (const { names } of added) await print(`added ${names.join(", ")}`);
  for (const { tool, reason } of skipped) await printToStderr(`tool-repair: skipped ${tool}: ${reason}`);
  if (skipped.length > 0) process.exitCode = 1;
}

function parseSeconds(text: string): number {
  const seconds = Number(text);
  if (seconds > 0 && seconds <= LONGEST_TIMEOUT_SECONDS) return seconds;
  throw new InvalidArgumentError(`Give a number of seconds above 0 and up to ${LONGEST_TIMEOUT_SECONDS}.`);
}

const HELP = `
A call is checked against its tool's JSON Schema. The proxy and the plugins
mostly see the schemas themselves. Add one only where \`tool-repair doctor\` or
\`tool-repair stats\` says that a tool's calls could not be checked.

Examples:
  tool-repair schemas list
  tool-repair schemas show Read --host claude-code`;

const ADD_HELP = `
Examples:
  tool-repair schemas add --name deploy deploy.schema.json
  tool-repair schemas add --server fs -- npx -y @modelcontextprotocol/server-filesystem .
  tool-repair schemas add --server docs --url http://localhost:8080/mcp --header "Authorization: Bearer $TOKEN"`;

export function defineSchemas(schemas: Command): void {
  schemas.description("list, show, add or remove the stored schemas of tools").addHelpText("after", HELP);
  schemas
    .command("list")
    .description("list the schemas that you added, or that were learned from a host's log")
    .addOption(choice("--host <host>", "only those learned from this host", CATALOGS))
    .option("--json", "print the list as JSON")
    .addHelpText("after", "\nExamples:\n  tool-repair schemas list --host dsh --json")
    .action(listSchemas);
  schemas
    .command("show")
    .description("print a tool's schema")
    .argument("<tool>", "the tool's name")
    .addOption(choice("--host <host>", "the one learned from this host, or else its built-in one", CATALOGS))
    .addHelpText("after", "\nExamples:\n  tool-repair schemas show Read --host claude-code")
    .action(showSchema);
  schemas
    .command("add")
    .description("add schemas from a file, or from an MCP server")
    .usage("[options] <file> | --url <url> | -- <command> [args...]")
    .argument("[source...]", "a schema or a list of tools (- for standard input); after --, an MCP server's command")
    .option("--name <tool>", "the tool's name, for a single schema (default: its own, or the file's)", notEmpty)
    .option("--server <name>", "the MCP server's name in your agent, which is part of its tools' names", notEmpty)
    .option("--url <url>", "ask the MCP server at this Streamable HTTP address")
    .option("--header <header>", "'Name: value' to send to --url; may be repeated", repeatable)
    .option("--timeout <seconds>", "how long to wait for the server", parseSeconds, DEFAULT_TIMEOUT_SECONDS)
    .addHelpText("after", ADD_HELP)
    .action(addSchemas);
  schemas
    .command("remove")
    .description("remove schemas that you added")
    .argument("<tools...>", "the tools' names, as `schemas list` shows them")
    .addOption(choice("--host <host>", "remove those learned from this host instead", CATALOGS))
    .addHelpText("after", "\nExamples:\n  tool-repair schemas remove deploy")
    .action(removeSchemas);
}
