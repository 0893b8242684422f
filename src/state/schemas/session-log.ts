// Learns tools' schemas and the model's name from a host's session log. What was learned, and how far the log was read,
// is saved in an index file, so that a long log costs a hook no more than a short one.
import { existsSync } from "node:fs";
import type { JsonSchema } from "../../engine/types.ts";
import { bytesIn, fingerprint, readRange, readState, saveState } from "../../util/files.ts";
import { readLogChunks } from "../../util/lines.ts";
import { isRecord, textOf, tryParse, unlessThrown } from "../../util/values.ts";

export interface LogFacts {
  tools: Map<string, JsonSchema>;
  model?: string | undefined;
  provider?: string | undefined;
}

/** Adds what some whole lines of a host's log say to `facts`. Later lines overrule earlier ones. */
export type LearnFromLines = (lines: Buffer, facts: LogFacts) => void;

/** The folder in which a session keeps the indexes of its logs. */
export interface IndexFolder {
  path: string;
  isWritable(): boolean;
}

/** On disk, this is a header line and then `"tool"<tab>schema` lines, so that a hook parses only the schema it needs. */
interface LogIndex {
  offset: number;
  model: string | undefined;
  provider: string | undefined;
  /** Each line starts with a newline. */
  toolLines: string;
}

const INDEX_FORMAT = 1;
const HASHED_BYTES = 512;

/** A hash of the bytes just before `offset`. It changes if the log is rewritten, but not if it is appended to. */
function hashBefore(log: string, offset: number): string | undefined {
  return unlessThrown(() => fingerprint(readRange(log, Math.max(0, offset - HASHED_BYTES), offset)));
}

/** Returns `undefined` if the index is missing or damaged, or the log has been rewritten since. */
function readIndex(path: string, log: string): LogIndex | undefined {
  const stored = readState(path);
  if (!stored?.endsWith("\n")) return undefined;
  const headerEnd = stored.indexOf("\n");
  const header = tryParse(stored.slice(0, headerEnd));
  if (!isRecord(header) || header.version !== INDEX_FORMAT) return undefined;
  const { offset } = header;
  if (typeof offset !== "number" || offset < 0 || header.seam !== hashBefore(log, offset)) return undefined;
  return { offset, model: textOf(header.model), provider: textOf(header.provider), toolLines: stored.slice(headerEnd) };
}

function indexedSchema({ toolLines }: LogIndex, tool: string): JsonSchema | undefined {
  const label = `\n${JSON.stringify(tool)}\t`;
  const start = toolLines.indexOf(label);
  if (start < 0) return undefined;
  return tryParse(toolLines.slice(start + label.length, toolLines.indexOf("\n", start + 1))) as JsonSchema | undefined;
}

function linesByTool({ toolLines }: LogIndex): Map<string, string> {
  const lines = toolLines.split("\n").filter(Boolean);
  return new Map(lines.map((line) => [String(tryParse(line.slice(0, line.indexOf("\t")))), line]));
}

function withTools(index: LogIndex, tools: ReadonlyMap<string, JsonSchema>): LogIndex {
  if (tools.size === 0) return index;
  const lines = linesByTool(index);
  for (const [tool, schema] of tools) lines.set(tool, `${JSON.stringify(tool)}\t${JSON.stringify(schema)}`);
  return { ...index, toolLines: `\n${[...lines.values()].join("\n")}\n` };
}

function printIndex(log: string, { offset, model, provider, toolLines }: LogIndex): string {
  return JSON.stringify({ version: INDEX_FORMAT, offset, seam: hashBefore(log, offset), model, provider }) + toolLines;
}

const NO_INDEX: LogIndex = { offset: 0, model: undefined, provider: undefined, toolLines: "\n" };
/** Reading this much again costs less than saving the index does. */
const UNSAVED_BYTES = 64 * 1024;
/** Where no index can be saved, only this much is read at each end of a log. Hosts log their tools when they change. */
const BYTES_AT_EACH_END = 1024 * 1024;

/** What one session log says about tools and the model. It follows the log as it grows. */
export class SessionLog {
  /** `facts.tools` holds only the tools found since the index was last saved. */
  readonly facts: LogFacts;
  /** The middle of the log was not read, so a schema from it may be out of date. */
  hasGap = false;
  private index: LogIndex;
  private offset: number;

  constructor(
    private readonly path: string,
    private readonly learn: LearnFromLines,
    private readonly folder: IndexFolder | undefined,
  ) {
    // Checking an index opens the log, which would never return if that were a pipe.
    const hasIndex = folder && bytesIn(path) > 0 && existsSync(this.indexPath);
    this.index = (hasIndex ? readIndex(this.indexPath, path) : undefined) ?? NO_INDEX;
    this.facts = { tools: new Map(), model: this.index.model, provider: this.index.provider };
    this.offset = this.index.offset;
  }

  toolNames(): string[] {
    return [...new Set([...linesByTool(this.index).keys(), ...this.facts.tools.keys()])];
  }

  schemaOf(tool: string): JsonSchema | undefined {
    return this.facts.tools.get(tool) ?? indexedSchema(this.index, tool);
  }

  /**
   * Reads the log's new lines, and returns whether it got to the end. If there is no index, it stops at the
   * first schema for the tool `until`, since a hook that can store nothing would otherwise read the whole log on every call.
   */
  async catchUp(until?: string): Promise<boolean> {
    const size = bytesIn(this.path);
    if (size < this.offset) this.offset = 0;
    if (size === this.offset) return true;
    try {
      for await (const { lines, resumeAt, position } of readLogChunks(this.path, this.offset, size)) {
        this.learn(lines, this.facts);
        this.offset = resumeAt;
        if (position < size && this.index === NO_INDEX && until !== undefined && this.facts.tools.has(until))
          return false;
        const lastPart = size - BYTES_AT_EACH_END;
        if (position > BYTES_AT_EACH_END && position < lastPart && this.folder?.isWritable() === false) {
          this.hasGap = true;
          this.offset = lastPart;
          return await this.catchUp(until);
        }
      }
    } catch {
      // If the log cannot be read, the cached and bundled schemas are used.
    }
    return true;
  }

  isWorthSaving(): boolean {
    const { index, offset, facts } = this;
    return facts.tools.size > 0 || facts.model !== index.model || offset - index.offset > UNSAVED_BYTES;
  }

  save(): void {
    const { index, offset, facts } = this;
    this.index = withTools({ ...index, offset, model: facts.model, provider: facts.provider }, facts.tools);
    facts.tools.clear();
    saveState(this.indexPath, printIndex(this.path, this.index));
  }

  private get indexPath(): string {
    return `${this.folder?.path}/log-${fingerprint(this.path)}`;
  }
}
