// An index holds what a session log has said and how far it has been read, so a long log costs no more than a short
// one. It is a header line, then `"tool"<tab>schema` lines, of which only one is parsed.
import type { JsonSchema } from "../engine/types.ts";
import { fingerprint, readRange, readState } from "../util/read.ts";
import { isRecord, textOf, tryParse, unlessThrown } from "../util/values.ts";

export interface LogIndex {
  offset: number;
  model: string | undefined;
  provider: string | undefined;
  /** Each after a newline. */
  toolLines: string;
}

const INDEX_FORMAT = 1;
const SEAM_BYTES = 512;

export function indexPathOf(sessionFolder: string, log: string): string {
  return `${sessionFolder}/log-${fingerprint(log)}`;
}

/** Stands for the bytes just before `offset`. They change if the log is rewritten, and not if it is appended to. */
function seamAt(log: string, offset: number): string | undefined {
  return unlessThrown(() => fingerprint(readRange(log, Math.max(0, offset - SEAM_BYTES), offset)));
}

/** Gives `undefined` if the index is absent or damaged, or is not of the log as it is now. */
export function readIndex(path: string, log: string): LogIndex | undefined {
  const stored = readState(path);
  if (!stored?.endsWith("\n")) return undefined;
  const headerEnd = stored.indexOf("\n");
  const header = tryParse(stored.slice(0, headerEnd));
  if (!isRecord(header) || header.version !== INDEX_FORMAT) return undefined;
  const { offset } = header;
  if (typeof offset !== "number" || offset < 0 || header.seam !== seamAt(log, offset)) return undefined;
  return { offset, model: textOf(header.model), provider: textOf(header.provider), toolLines: stored.slice(headerEnd) };
}

export function indexedSchema({ toolLines }: LogIndex, tool: string): JsonSchema | undefined {
  const label = `\n${JSON.stringify(tool)}\t`;
  const start = toolLines.indexOf(label);
  if (start < 0) return undefined;
  return tryParse(toolLines.slice(start + label.length, toolLines.indexOf("\n", start + 1))) as JsonSchema | undefined;
}

export function linesByTool({ toolLines }: LogIndex): Map<string, string> {
  const lines = toolLines.split("\n").filter(Boolean);
  return new Map(lines.map((line) => [String(tryParse(line.slice(0, line.indexOf("\t")))), line]));
}

export function withTools(index: LogIndex, tools: ReadonlyMap<string, JsonSchema>): LogIndex {
  if (tools.size === 0) return index;
  const lines = linesByTool(index);
  for (const [tool, schema] of tools) lines.set(tool, `${JSON.stringify(tool)}\t${JSON.stringify(schema)}`);
  return { ...index, toolLines: `\n${[...lines.values()].join("\n")}\n` };
}

export function printIndex(log: string, { offset, model, provider, toolLines }: LogIndex): string {
  return JSON.stringify({ version: INDEX_FORMAT, offset, seam: seamAt(log, offset), model, provider }) + toolLines;
}
