import type { Database } from "bun:sqlite";
import type { HostTools } from "../../session/turn.ts";
import type { LogFacts } from "../../state/schemas/session-log.ts";
import { dig, listOf, textOf } from "../../util/values.ts";
import type { Timeline } from "./timeline.ts";

/** Reads one log, record by record, into the timeline that it was started with. */
export interface Replay {
  facts: LogFacts;
  /** Set while the records are from another major version of the host. */
  host?: LoggingHost | undefined;
  read(record: unknown): void;
  /** Adds a reply that only the end of the log shows to be finished. */
  end?(): void;
}

export interface LoggingHost extends HostTools {
  /** Whether a result is the host's own refusal of the call. */
  isRefusal(result: string): boolean;
  /** It runs even its own tools without validating the arguments. */
  skipsValidation?: true;
}

/** How a host keeps its history: in JSON Lines files, plain or in zstd frames, unless it has a `database`. */
export interface LogFormat {
  host: LoggingHost;
  usualFolders(): string[];
  /** Of the files in one folder, those that another of them replaces. They are read only if the user names them. */
  superseded?(names: readonly string[]): string[];
  database?: {
    fileName: RegExp;
    /** Each session's records in order, one session after another. */
    records(database: Database): Iterable<unknown>;
  };
  /** For `stats`: why this host's calls may be missing from the telemetry. */
  advice?(): Promise<string[]>;
  /** Whether a line shows its file to be of this format. */
  recognises?(record: unknown): boolean;
  start(timeline: Timeline): Replay;
}

export function ofType(blocks: unknown, type: string): unknown[] {
  return listOf(blocks).filter((block) => dig(block, "type") === type);
}

/** The text of all blocks of one type. */
export function joinText(blocks: unknown, type: string, key = "text"): string {
  return ofType(blocks, type)
    .map((block) => textOf(dig(block, key)))
    .join("");
}

/** Milliseconds, from ISO text or a number. */
export function timeOf(value: unknown): number | undefined {
  const time = typeof value === "string" || typeof value === "number" ? new Date(value).getTime() : Number.NaN;
  return Number.isNaN(time) ? undefined : time;
}
