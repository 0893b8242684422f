import type { JsonSchema } from "../engine/types.ts";
import { saveState } from "../util/files.ts";
import { readLogChunks } from "../util/log-chunks.ts";
import { bytesIn } from "../util/read.ts";
import { indexedSchema, type LogIndex, linesByTool, printIndex, readIndex, withTools } from "./log-index.ts";

export interface LogFacts {
  tools: Map<string, JsonSchema>;
  model?: string | undefined;
  provider?: string | undefined;
}

/** Adds what some whole lines of a host's log say to `facts`. Later lines overrule earlier ones. */
export type LearnFromLines = (lines: Buffer, facts: LogFacts) => void;

const NO_INDEX: LogIndex = { offset: 0, model: undefined, provider: undefined, toolLines: "\n" };
/** Reading this much again costs less than saving the position does. */
const UNSAVED_BYTES = 64 * 1024;

/** What one session log says about tools and the model. It follows the log as it grows. */
export class SessionLog {
  /** Its tools are those found since the index was last saved. */
  readonly facts: LogFacts;
  private index: LogIndex;
  private offset: number;

  constructor(
    private readonly path: string,
    private readonly learn: LearnFromLines,
    private readonly indexPath: string | undefined,
  ) {
    this.index = (indexPath && bytesIn(path) > 0 ? readIndex(indexPath, path) : undefined) ?? NO_INDEX;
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
   * Reads what the log has gained, and tells whether it got to the end. With no index to build on, it stops at the
   * first schema for `until`, since a hook that can store nothing would otherwise read the whole log on every call.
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
      }
    } catch {
      // A log that cannot be read confirms nothing.
    }
    return true;
  }

  save(): void {
    const { index, offset, facts } = this;
    const worthSaving = facts.tools.size > 0 || facts.model !== index.model || offset - index.offset > UNSAVED_BYTES;
    if (!this.indexPath || !worthSaving) return;
    this.index = withTools({ ...index, offset, model: facts.model, provider: facts.provider }, facts.tools);
    facts.tools.clear();
    saveState(this.indexPath, printIndex(this.path, this.index));
  }
}
