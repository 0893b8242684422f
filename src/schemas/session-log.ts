import type { JsonSchema } from "../engine/types.ts";
import { readLogChunks } from "../util/log-chunks.ts";
import { bytesIn } from "../util/read.ts";
import {
  indexedSchema,
  indexPathOf,
  type LogIndex,
  linesByTool,
  printIndex,
  readIndex,
  UNSAVED_BYTES,
} from "./log-index.ts";

export interface LogFacts {
  tools: Map<string, JsonSchema>;
  model?: string | undefined;
  provider?: string | undefined;
}

/** Adds what some whole lines of a host's log say to `facts`. Later lines overrule earlier ones. */
export type LearnFromLines = (lines: Buffer, facts: LogFacts) => void;

/** What one session log says about tools and the model. */
export class SessionLog {
  private readonly facts: LogFacts;
  private offset: number;
  private complete = false;

  private constructor(
    private readonly path: string,
    private readonly size: number,
    private readonly learn: LearnFromLines,
    private readonly indexPath: string | undefined,
    private readonly index: LogIndex | undefined,
  ) {
    this.facts = { tools: new Map(), model: index?.model, provider: index?.provider };
    this.offset = index?.offset ?? 0;
  }

  static async open(
    path: string,
    learn: LearnFromLines,
    sessionFolder: string | undefined,
  ): Promise<SessionLog | undefined> {
    const size = bytesIn(path);
    if (size === 0) return undefined;
    const indexPath = sessionFolder && indexPathOf(sessionFolder, path);
    return new SessionLog(path, size, learn, indexPath, indexPath ? await readIndex(indexPath, path, size) : undefined);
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
    return [...new Set([...linesByTool(this.index).keys(), ...this.facts.tools.keys()])];
  }

  /** With no index to build on, stops at the first schema for `tool` unless it has to be the `latest`. */
  async schemaOf(tool: string, latest: boolean): Promise<JsonSchema | undefined> {
    const { index, facts } = this;
    if (index?.recentLines && this.offset < this.size) {
      this.learn(index.recentLines, facts);
      this.offset = this.size;
    }
    if (!this.complete && this.offset < this.size) await this.readOn(() => !latest && !index && facts.tools.has(tool));
    return facts.tools.get(tool) ?? (index && indexedSchema(index, tool));
  }

  async save(): Promise<void> {
    const { index, offset, facts } = this;
    const worthSaving =
      facts.tools.size > 0 || facts.model !== index?.model || offset - (index?.offset ?? 0) > UNSAVED_BYTES;
    if (!this.indexPath || !worthSaving) return;
    const text = await printIndex(
      this.path,
      { offset, model: facts.model, provider: facts.provider },
      index,
      facts.tools,
    );
    (await import("../util/files.ts")).saveState(this.indexPath, text);
  }

  private async readOn(enough: () => boolean): Promise<void> {
    if (enough()) return;
    try {
      for await (const { lines, resumeAt, position } of readLogChunks(this.path, this.offset, this.size)) {
        this.learn(lines, this.facts);
        this.offset = resumeAt;
        if (position < this.size && enough()) return;
      }
    } catch {
      // A log that cannot be read confirms nothing.
    }
    this.complete = true;
  }
}
