// An index holds what a session log has said and how far it has been read, so a long log costs no more than a short
// one. It is a header line, then `"tool"<tab>schema` lines, of which only one is parsed.

import type { JsonSchema } from "../engine/types.ts";
import { fingerprint, readRange, readStateBytes } from "../util/read.ts";
import { isRecord, textOf, tryParse } from "../util/values.ts";
import { measureFrames } from "../util/zstd-frames.ts";

export interface LogIndex {
  offset: number;
  model: string | undefined;
  provider: string | undefined;
  /** Each after a newline. */
  toolLines: Buffer;
  /** What the log has gained since, if that is little and ends in a whole line. */
  recentLines: Buffer | undefined;
}

const INDEX_FORMAT = 1;
/** Reading this much again costs less than saving the position does. */
export const UNSAVED_BYTES = 64 * 1024;
const MAX_UNPACKED_BYTES = 1024 * 1024;
const SEAM_BYTES = 512;
const NEWLINE = 10;

export function indexPathOf(sessionFolder: string, log: string): string {
  return `${sessionFolder}/log-${fingerprint(log)}`;
}

function unpackAll(frames: Buffer): Buffer | undefined {
  let lines: Buffer = frames.subarray(0, 0);
  try {
    for (let at = 0; at < frames.length; ) {
      const length = measureFrames(frames.subarray(at), false);
      if (typeof length !== "number" || lines.length > MAX_UNPACKED_BYTES) return undefined;
      const batch = Bun.zstdDecompressSync(frames.subarray(at, at + length));
      lines = at === 0 ? batch : Buffer.concat([lines, batch]);
      at += length;
    }
    return lines;
  } catch {
    return undefined;
  }
}

/** Gives `undefined` if the index is absent or damaged, or is not of the log as it is now. */
export async function readIndex(path: string, log: string, logSize: number): Promise<LogIndex | undefined> {
  const stored = await readStateBytes(path);
  if (stored?.[stored.length - 1] !== NEWLINE) return undefined;
  const headerEnd = stored.indexOf(NEWLINE);
  const header = tryParse(stored.toString("utf8", 0, headerEnd));
  if (!isRecord(header) || header.version !== INDEX_FORMAT) return undefined;
  const { offset } = header;
  if (typeof offset !== "number" || offset < 0 || offset > logSize) return undefined;

  const seamBytes = Math.min(offset, SEAM_BYTES);
  const isNearEnd = logSize - offset <= UNSAVED_BYTES;
  const bytes = await readRange(log, offset - seamBytes, isNearEnd ? logSize : offset);
  // A log that was rewritten, not appended to, is read from its start.
  if (!bytes || header.seam !== fingerprint(bytes.subarray(0, seamBytes))) return undefined;
  const added = bytes.subarray(seamBytes);
  const lines = log.endsWith(".zstd") || log.endsWith(".zst") ? unpackAll(added) : added;
  return {
    offset,
    model: textOf(header.model),
    provider: textOf(header.provider),
    toolLines: stored.subarray(headerEnd),
    recentLines: isNearEnd && lines && (lines.length === 0 || lines[lines.length - 1] === NEWLINE) ? lines : undefined,
  };
}

export function indexedSchema({ toolLines }: LogIndex, tool: string): JsonSchema | undefined {
  const label = `\n${JSON.stringify(tool)}\t`;
  const start = toolLines.indexOf(label) + 1;
  if (start === 0) return undefined;
  const line = toolLines.toString("utf8", start, toolLines.indexOf(NEWLINE, start));
  return tryParse(line.slice(label.length - 1)) as JsonSchema | undefined;
}

export function linesByTool(index: LogIndex | undefined): Map<string, string> {
  const lines = index?.toolLines.toString().split("\n").filter(Boolean) ?? [];
  return new Map(lines.map((line) => [String(tryParse(line.slice(0, line.indexOf("\t")))), line]));
}

/** The text of an index that adds `tools` to an earlier one. */
export async function printIndex(
  log: string,
  { offset, model, provider }: Pick<LogIndex, "offset" | "model" | "provider">,
  earlier: LogIndex | undefined,
  tools: ReadonlyMap<string, JsonSchema>,
): Promise<string> {
  const seam = fingerprint((await readRange(log, Math.max(0, offset - SEAM_BYTES), offset)) ?? "");
  const header = JSON.stringify({ version: INDEX_FORMAT, offset, seam, model, provider });
  if (earlier && tools.size === 0) return header + earlier.toolLines.toString();
  const lines = linesByTool(earlier);
  for (const [tool, schema] of tools) lines.set(tool, `${JSON.stringify(tool)}\t${JSON.stringify(schema)}`);
  return `${[header, ...lines.values()].join("\n")}\n`;
}
