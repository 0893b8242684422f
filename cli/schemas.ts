import { type Command, InvalidArgumentError, Option } from "commander";
import { HOSTS } from "../src/hosts/index.ts";
import type { AddOptions } from "./schemas-add.ts";
import { withExamples } from "./usage.ts";

const DEFAULT_TIMEOUT_SECONDS = 30;
const LONGEST_TIMEOUT_SECONDS = 3600;

function hostOption(description: string): Option {
  return new Option("--host <host>", description).choices(HOSTS.map(({ catalog }) => catalog));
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
  const stored = (): Promise<typeof import("./schemas-stored.ts")> => import("./schemas-stored.ts");
  const schemas = program.command("schemas").description("list, show, add or remove cached tool schemas");
  withExamples(schemas, ["tool-repair schemas list", "tool-repair schemas add tools.json"]);

  const list = schemas
    .command("list")
    .description("the schemas that were added, or learned from a host's log")
    .addOption(hostOption("only those learned from this host"))
    .option("--json", "print JSON")
    .action(async (options) => (await stored()).listSchemas(options));
  withExamples(list, ["tool-repair schemas list", "tool-repair schemas list --host dsh --json"]);

  const show = schemas
    .command("show")
    .description("print a tool's schema")
    .argument("<tool>", "the tool's name")
    .addOption(hostOption("the one learned from this host, or else its bundled one"))
    .action(async (tool: string, options) => (await stored()).showSchema(tool, options));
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
      // Commander drops the `--`, and without it nothing may ever be run.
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
    .action(async (tools: string[], options) => (await stored()).removeSchemas(tools, options));
  withExamples(remove, ["tool-repair schemas remove deploy", "tool-repair schemas remove bash --host dsh"]);
}
