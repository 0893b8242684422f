import { dig, textOf, tryParse } from "../engine/json/values.ts";
import type { JsonSchema } from "../engine/types.ts";
import { readLogChunks, sizeOf } from "../io/log-chunks.ts";
import { fingerprint, readState } from "../io/read.ts";

export interface LogFacts {
  tools: Map<string, JsonSchema>;
  model?: string | undefined;
  provider?: string | undefined;
}

/** Adds what some whole lines of a host's log say to `facts`. Later lines overrule earlier ones. */
export type LearnFromLines = (lines: Buffer, facts: LogFacts) => void;

const INDEX_FORMAT = 1;
/** Reading this much again costs less than saving the position does. */
const UNSAVED_BYTES = 128 * 1024;
const SEAM_BYTES = 512;

/**
 * What one session log says about tools and the model. An index in the state folder holds what is known and how far
 * the log has been read, so a long log costs no more than a short one. The index is a header line, then
 * `"tool"<tab>schema` lines, of which only one is parsed.
 */
export class SessionLog {
  private readonly facts: LogFacts = { tools: new Map() };
  private indexedTools = "";
  private savedOffset: number | undefined;
  private offset = 0;
  private complete = false;
  private routeChanged = false;

  private constructor(
    private readonly path: string,
    private readonly size: number,
    private readonly learn: LearnFromLines,
    private readonly indexPath: string | undefined,
  ) {}

  static async open(
    path: string,
    learn: LearnFromLines,
    sessionFolder: string | undefined,
  ): Promise<SessionLog | undefined> {
    const indexPath = sessionFolder && `${sessionFolder}/log-${fingerprint(path)}`;
    const [size, index] = await Promise.all([sizeOf(path), indexPath && readState(indexPath)]);
    if (size === undefined) return undefined;
    const log = new SessionLog(path, size, learn, indexPath);
    if (index) await log.resume(index);
    return log;
  }

  get model(): string | undefined {
    return this.facts.model;
  }

  get provider(): string | undefined {
    return this.facts.provider;
  }

  /** The tools that this run found in the log. */
  get learned(): ReadonlyMap<string, JsonSchema> {
    return this.facts.tools;
  }

  toolNames(): string[] {
    return [...new Set([...this.indexLines().keys(), ...this.facts.tools.keys()])];
  }

  /** With no index to build on, stops at the first schema for `tool` unless it has to be the `latest`. */
  async schemaOf(tool: string, latest: boolean): Promise<JsonSchema | undefined> {
    const mayStopEarly = !latest && this.savedOffset === undefined;
    await this.readOn(() => mayStopEarly && this.facts.tools.has(tool));
    const learned = this.facts.tools.get(tool);
    if (learned !== undefined) return learned;
    const label = `\n${JSON.stringify(tool)}\t`;
    const start = this.indexedTools.indexOf(label) + label.length;
    if (start < label.length) return undefined;
    return tryParse(this.indexedTools.slice(start, this.indexedTools.indexOf("\n", start))) as JsonSchema | undefined;
  }

  async save(): Promise<void> {
    const worthSaving =
      this.facts.tools.size > 0 || this.routeChanged || this.offset - (this.savedOffset ?? 0) > UNSAVED_BYTES;
    if (!this.indexPath || !worthSaving) return;
    const lines = this.indexLines();
    for (const [tool, schema] of this.facts.tools)
      lines.set(tool, `${JSON.stringify(tool)}\t${JSON.stringify(schema)}`);
    const { offset, model, provider } = this;
    const header = { version: INDEX_FORMAT, offset, seam: await this.seamAt(offset), model, provider };
    (await import("../io/files.ts")).saveState(
      this.indexPath,
      `${[JSON.stringify(header), ...lines.values()].join("\n")}\n`,
    );
  }

  private async resume(index: string): Promise<void> {
    const headerEnd = index.indexOf("\n");
    const header = tryParse(index.slice(0, headerEnd));
    const offset = dig(header, "offset");
    if (
      dig(header, "version") !== INDEX_FORMAT ||
      typeof offset !== "number" ||
      offset > this.size ||
      !index.endsWith("\n")
    )
      return;
    // A log that was rewritten, not appended to, is read from its start.
    if (dig(header, "seam") !== (await this.seamAt(offset))) return;
    this.indexedTools = index.slice(headerEnd);
    this.offset = this.savedOffset = offset;
    this.facts.model = textOf(dig(header, "model"));
    this.facts.provider = textOf(dig(header, "provider"));
  }

  private async seamAt(offset: number): Promise<string> {
    const seam = Bun.file(this.path).slice(Math.max(0, offset - SEAM_BYTES), offset);
    return fingerprint(await seam.bytes().catch(() => ""));
  }

  private async readOn(enough: () => boolean): Promise<void> {
    if (this.complete || this.offset >= this.size || enough()) return;
    const { model } = this;
    try {
      for await (const { lines, resumeAt, position } of readLogChunks(this.path, this.offset, this.size)) {
        this.learn(lines, this.facts);
        this.offset = resumeAt;
        this.routeChanged ||= this.model !== model;
        if (position < this.size && enough()) return;
      }
    } catch {
      // A log that cannot be read confirms nothing.
    }
    this.complete = true;
  }

  private indexLines(): Map<string, string> {
    const lines = this.indexedTools.split("\n").filter(Boolean);
    return new Map(lines.map((line) => [String(tryParse(line.slice(0, line.indexOf("\t")))), line]));
  }
}
