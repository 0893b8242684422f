import { rmSync } from "node:fs";
import { HOSTS } from "../src/hosts/index.ts";
import { cacheFolder, readSchema, schemaPath } from "../src/schemas/directory.ts";
import { listCachedSchemas } from "../src/schemas/store.ts";
import { tableLines } from "../src/util/table.ts";
import { printable, printableJson, printErrorLine, printLine } from "../src/util/terminal.ts";
import { own } from "../src/util/values.ts";

interface HostChoice {
  host?: string;
}

const CATALOGS = HOSTS.map(({ catalog }) => catalog);

export async function listSchemas({ host, json }: HostChoice & { json?: boolean }): Promise<void> {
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

export async function showSchema(tool: string, { host }: HostChoice): Promise<void> {
  const bundled = (await HOSTS.find(({ catalog }) => catalog === host)?.bundledSchemas?.()) ?? {};
  const schema = readSchema(cacheFolder(host), tool)?.schema ?? own(bundled, tool);
  if (schema === undefined) throw notFound(tool, host);
  await printLine(printableJson(schema));
}

export async function removeSchemas(tools: readonly string[], { host }: HostChoice): Promise<void> {
  const paths = new Map(tools.map((tool) => [tool, schemaPath(cacheFolder(host), tool)]));
  for (const [tool, path] of paths) if (!(await Bun.file(path).exists())) throw notFound(tool, host);
  for (const [tool, path] of paths) {
    rmSync(path, { force: true });
    await printLine(printable(`removed ${tool}`));
  }
}
