import type { JsonSchema } from "../../engine/types.ts";
import type { LogFacts } from "../../schemas/session-log.ts";
import type { HostTools, SeenCall } from "../../session/turn.ts";
import { dig, listOf, textOf } from "../../util/values.ts";

/** A call as a host's log tells of it. */
export interface LoggedCall {
  session: string | undefined;
  id: string | undefined;
  tool: string;
  time: number | undefined;
  model: string | undefined;
  provider?: string | undefined;
  schema: JsonSchema | undefined;
  /** The arguments as the model sent them. */
  text: string;
  lacks?: SeenCall["lacks"];
  /** The arguments that the host went on with, where the log gives them apart from `text`. */
  ranWith?: string | undefined;
  /** The reply that made it, where one may have several calls with the same id. */
  reply?: string | undefined;
  /** Set if the logs may hold the call more than once. It is the same for every copy. */
  copyKey?: string | undefined;
  result?: { text: string; isError: boolean };
}

/** A finished reply that has no call. It may end in one that was sent as text. */
export interface LoggedReply extends Pick<LoggedCall, "session" | "id" | "time" | "model" | "provider"> {
  content: string;
  reasoning?: string | undefined;
  /** The reply hit the token limit. */
  cutOff: boolean;
  /** What the model was told next, where the log shows it. */
  response?: string | undefined;
}

/** Reads one log, record by record. */
export interface Replay {
  facts: LogFacts;
  /** Adds the record's calls to `open`, or completes calls that are there, and adds finished replies to `replies`. */
  read(record: unknown, open: LoggedCall[], replies: LoggedReply[]): void;
  /** Adds a reply that only the end of the log shows to be finished. */
  end?(replies: LoggedReply[]): void;
}

export interface LoggingHost extends HostTools {
  /** Whether a result is the host's own refusal of the call. */
  isRefusal(result: string): boolean;
}

/** How a host keeps its history: in JSON Lines files, plain or in zstd frames, unless it has a `database`. */
export interface LogFormat {
  host: LoggingHost;
  usualFolder(): string;
  /** Of the files in one folder, those that another of them replaces. They are read only if the user names them. */
  superseded?(names: readonly string[]): string[];
  database?: {
    fileName: RegExp;
    /** Each session's records in order, one session after another. */
    records(path: string): Iterable<unknown>;
  };
  /** For `stats`: why this host's calls may be missing from the telemetry. */
  advice?(): Promise<string[]>;
  /** Whether a line shows its file to be of this format. */
  recognises?(record: unknown): boolean;
  start(): Replay;
}

/** Only the start of a result tells a refusal from an answer. */
export const RESULT_START = 1000;

export function unanswered(open: LoggedCall[], id: unknown): LoggedCall | undefined {
  const waiting = open.filter((call) => call.id === id && !call.result);
  const latest = waiting.at(-1);
  // An earlier reply's call with this id was interrupted.
  return latest?.reply === undefined ? latest : waiting.find(({ reply }) => reply === latest.reply);
}

export function answer(open: LoggedCall[], id: unknown, content: unknown, isError: unknown): void {
  const call = unanswered(open, id);
  const text = typeof content === "string" ? content : dig(listOf(content)[0], "text");
  if (call)
    call.result = { text: typeof text === "string" ? text.slice(0, RESULT_START) : "", isError: isError === true };
}

export function joinText(blocks: readonly unknown[], key = "text"): string {
  return blocks.map((block) => textOf(dig(block, key))).join("");
}

/** Milliseconds, from ISO text or a number. */
export function timeOf(value: unknown): number | undefined {
  const time = typeof value === "string" || typeof value === "number" ? new Date(value).getTime() : Number.NaN;
  return Number.isNaN(time) ? undefined : time;
}
