import { rmSync } from "node:fs";
import { type Command, InvalidArgumentError, Option } from "commander";
import { HOSTS } from "../src/hosts/index.ts";
import { cacheFolder, listCachedSchemas, readSchema, schemaPath } from "../src/state/schemas/directory.ts";
import { printable, printableJson, printErrorLine, printLine, tableLines } from "../src/util/terminal.ts";
import { own } from "../src/util/values.ts";
import type { AddOptions } from "./schemas-add.ts";
import { withExamples } from "./usage.ts";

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
  for (const message of damaged) await printErrorLine(printable(`tool-repair: ${message}`));
  if (json) return printLine(printableJson(entries));
  if (entries.length === 0)
    return printLine("No schemas are cached. Hooks learn them from session logs, and `schemas add` adds more.");
  const rows = entries.map(({ tool, host, source, savedAt }) =>
    [tool, host ?? "any", savedAt ?? "-", source ?? "-"].map(String),
  );
  await printLine(tableLines([["TOOL", "HOST", "SAVED", "SOURCE"], ...rows]).join("\n"));
}

function notFound(tool: string, host: string | undefined): Error {
  const { schemas } = listCachedSchemas(CATALOGS);
  const learnedBy = schemas.flatMap((stored) => (stored.tool === tool && stored.host ? [`--host ${stored.host}`] : []));
  const hint = learnedBy.length > 0 ? `try ${learnedBy.join(" or ")}` : "`schemas list` shows what there is";
  return new Error(`no schema for ${JSON.stringify(tool)} was ${host ? `learned from ${host}` : "added"}; ${hint}`);
}

async function showSchema(tool: string, { host }: HostChoice): Promise<void> {
  const bundled = (await HOSTS.find(({ catalog }) => catalog === host)?.bundledSchemas?.()) ?? {};
  const schema = readSchema(cacheFolder(host), tool)?.schema ?? own(bundled, tool);
  if (schema === undefined) throw notFound(tool, host);
  await printLine(printableJson(schema));
}

async function removeSchemas(tools: readonly string[], { host }: HostChoice): Promise<void> {
  const paths = new Map(tools.map((tool) => [tool, schemaPath(cacheFolder(host), tool)]));
  for (const [tool, path] of paths) if (!(await Bun.file(path).exists())) throw notFound(tool, host);
  for (const [tool, path] of paths) {
    rmSync(path, { force: true });
    await printLine(printable(`removed ${tool}`));
  }
}

function hostOption(description: string): Option {
  return new Option("--host <host>", description).choices(CATALOGS);
}

function parseSeconds(text: string): number {
  const seconds = Number(text);
  if (seconds > 0 && seconds <= LONGEST_TIMEOUT_SECONDS) return seconds;
  throw new InvalidArgumentError(`Give a number of seconds above 0 and up to ${LONGEST_TIMEOUT_SECONDS}.`);
}

function parseName(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It may not be blank.");
  return text;
}

export function addSchemasCommand(program: Command): void {
  const schemas = program.command("schemas").description("list, show, add or remove cached tool schemas");
  withExamples(schemas, ["tool-repair schemas list", "tool-repair schemas add tools.json"]);

  const list = schemas
    .command("list")
    .description("the schemas that were added, or learned from a host's log")
    .addOption(hostOption("only those learned from this host"))
    .option("--json", "print JSON")
    .action(listSchemas);
  withExamples(list, ["tool-repair schemas list", "tool-repair schemas list --host dsh --json"]);

  const show = schemas
    .command("show")
    .description("print a tool's schema")
    .argument("<tool>", "the tool's name")
    .addOption(hostOption("the one learned from this host, or else its bundled one"))
    .action(showSchema);
  withExamples(show, [
    "tool-repair schemas show mcp__fs__read_file",
    "tool-repair schemas show Read --host claude-code",
  ]);

  const add = schemas
    .command("add")
    .description("add schemas from a file, or from an MCP server that you name")
    .usage("[options] <file> | --url <url> | -- <command> [args...]")
    .argument("[source...]", "a schema or a list of tools (- for standard input); after --, a stdio server's command")
    .option("--name <tool>", "the name for a single schema (default: its own, or the file's)", parseName)
    .option("--server <name>", "file the tools under the names that hosts give this MCP server's tools", parseName)
    .option("--url <url>", "ask this Streamable HTTP server")
    .option(
      "--header <header>",
      "'Name: value' to send to --url; may be repeated",
      (header, earlier: string[] = []) => [...earlier, header],
    )
    .option("--timeout <seconds>", "how long a server may take in all", parseSeconds, DEFAULT_TIMEOUT_SECONDS)
    .action(async (words: string[], options: AddOptions) => {
      // Only words after `--` may be run as a command. Commander drops the `--`, so it is looked for here.
      const dashes = process.argv.indexOf("--");
      const command = dashes < 0 ? [] : process.argv.slice(dashes + 1);
      const files = words.slice(0, words.length - command.length);
      return (await import("./schemas-add.ts")).addSchemas(files, command, options);
    });
  withExamples(add, [
    "tool-repair schemas add --name deploy deploy.schema.json",
    "tool-repair schemas add --server fs -- npx -y @modelcontextprotocol/server-filesystem .",
    `tool-repair schemas add --server docs --url http://localhost:8080/mcp --header "Authorization: Bearer $TOKEN"`,
  ]);

  const remove = schemas
    .command("remove")
    .description("remove added schemas, or learned ones with --host")
    .argument("<tools...>", "the tools' names, as list shows them")
    .addOption(hostOption("remove the ones learned from this host"))
    .action(removeSchemas);
  withExamples(remove, ["tool-repair schemas remove deploy", "tool-repair schemas remove bash --host dsh"]);
}
