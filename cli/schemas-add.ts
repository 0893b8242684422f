import { basename, resolve } from "node:path";
import { mcpToolNames } from "../src/hosts/mcp-names.ts";
import { definitionsIn, importTools } from "../src/state/schemas/import.ts";
import type { McpServer } from "../src/state/schemas/mcp-client.ts";
import { causeOf } from "../src/util/files.ts";
import { decodeText, parseUserJson, readBounded } from "../src/util/input.ts";
import { printable, printErrorLine, printLine } from "../src/util/terminal.ts";

export interface AddOptions {
  name?: string;
  server?: string;
  url?: string;
  header?: string[];
  timeout: number;
}

interface Found {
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

async function fromServer(server: McpServer, seconds: number): Promise<Found> {
  const { listServerTools, serverLabel } = await import("../src/state/schemas/mcp-client.ts");
  return { definitions: await listServerTools(server, seconds), source: serverLabel(server) };
}

async function fromFile(file: string, name: string | undefined): Promise<Found> {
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
    const hint = (error as NodeJS.ErrnoException).code === "ENOENT" ? "; a server's command goes after --" : "";
    throw new Error(`${piped ? "standard input" : file}: ${cause}${hint}`);
  }
}

function find(files: string[], [command, ...args]: string[], options: AddOptions): Promise<Found> {
  const { url, header, timeout, name } = options;
  if ([...files, command, url].filter((source) => source !== undefined).length !== 1)
    throw new Error("give one source: a file, - for standard input, --url URL, or -- and a server's command");
  if (url !== undefined) return fromServer(httpServer(url, header ?? []), timeout);
  if (header) throw new Error("--header needs --url");
  return command === undefined ? fromFile(files[0] as string, name) : fromServer({ command, args }, timeout);
}

export async function addSchemas(files: string[], command: string[], options: AddOptions): Promise<void> {
  const { name, server } = options;
  const { definitions, source } = await find(files, command, options);
  if (definitions.length === 0) throw new Error(`${source}: its list of tools is empty`);
  if (name !== undefined && definitions.length > 1)
    throw new Error(`--name is for a single schema, and ${source} has ${definitions.length} tools`);
  const { added, skipped } = importTools(definitions, source, (tool) =>
    server === undefined ? [name ?? tool] : mcpToolNames(server, name ?? tool),
  );
  for (const { names } of added) await printLine(printable(`added ${names.join(", ")}`));
  for (const { tool, reason } of skipped) await printErrorLine(printable(`tool-repair: skipped ${tool}: ${reason}`));
  if (skipped.length > 0) process.exitCode = 1;
}
