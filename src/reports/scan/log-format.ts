// What a host provides so that `scan` can read its logs, and the entries that it turns them into.
import type { Database } from "bun:sqlite";
import type { Call, JsonSchema, Reply } from "../../engine/types.ts";
import type { HostTools } from "../../session/turn.ts";
import type { LogFacts } from "../../state/schemas/session-log.ts";
import { fingerprint } from "../../util/files.ts";
import { dig, listOf, textOf } from "../../util/values.ts";

/** Reads one log, record by record, into the timeline that it was started with. */
export interface Replay {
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

/** Where and when a call or reply was made. */
export interface LogOrigin {
  session: string | undefined;
  time: number | undefined;
  model: string | undefined;
  provider?: string | undefined;
}

/** A call as the model sent it, with what the log shows of its tool and its result. */
export interface LoggedCall extends Call, LogOrigin {
  type: "call";
  schema: JsonSchema | undefined;
  /** The arguments that the host went on with, where the log gives them apart from `arguments`. */
  ranWith?: string | undefined;
  /** The id of the reply that made the call. It tells apart calls that have the same id. */
  reply?: string | undefined;
  /** Set if the logs may hold the call more than once. It is the same for every copy. */
  copyKey?: string | undefined;
  result?: { text: string; isError: boolean };
}

/** A reply that has no call. It may be a stall, or end in a call that was sent as text. */
export interface LoggedReply extends Reply, LogOrigin {
  type: "reply";
  id: string | undefined;
  /** It ended in an interruption, a refusal or an error. */
  isBroken: boolean;
  /** What the model was told next. */
  response?: string | undefined;
}

/** What the model was told, apart from a call's result. */
export interface LoggedMessage extends Pick<LogOrigin, "session"> {
  type: "message";
  text: string;
  /** False for a message from the host or a plugin. */
  isFromUser: boolean;
}

export type LogEntry = LoggedCall | LoggedReply | LoggedMessage;

/** An interrupted call never gets a result, so it is given up once this many entries wait behind it. */
const MAX_WAITING = 256;

/** A string, or a list of blocks. A picture becomes its hash, so that results with different pictures differ. */
export function contentText(content: unknown): string {
  if (typeof content === "string") return content;
  const blockText = (block: unknown): string =>
    dig(block, "text") === undefined ? `[${fingerprint(JSON.stringify(block))}]` : (textOf(dig(block, "text")) ?? "");
  return listOf(content).map(blockText).join("\n");
}

/** Puts a log's entries in the order of the conversation, each call with its result and each reply with its response. */
export class Timeline {
  /** What the log has shown so far. A call gets the schema that its tool has at that point. */
  readonly facts: LogFacts = { tools: new Map() };
  private readonly waiting: LogEntry[] = [];

  addCall(call: Omit<LoggedCall, "type" | "schema">): void {
    this.waiting.push({ type: "call", ...call, schema: this.facts.tools.get(call.tool) });
  }

  addReply(reply: Omit<LoggedReply, "type">): void {
    this.waiting.push({ type: "reply", ...reply });
  }

  addMessage(session: string | undefined, text: string, isFromUser: boolean): void {
    const last = this.waiting.at(-1);
    if (last?.type === "reply" && last.session === session) last.response ??= text;
    this.waiting.push({ type: "message", session, text, isFromUser });
  }

  unanswered(id: unknown): LoggedCall | undefined {
    const calls = this.waiting
      .filter((entry) => entry.type === "call")
      .filter((call) => call.id === id && !call.result);
    const latest = calls.at(-1);
    // An earlier reply's call with this id was interrupted.
    return latest?.reply === undefined ? latest : calls.find(({ reply }) => reply === latest.reply);
  }

  answer(id: unknown, content: unknown, isError: unknown): void {
    const call = this.unanswered(id);
    if (call) call.result = { text: contentText(content), isError: isError === true };
  }

  /** Takes out the first entries, as far as they have their result or response. */
  *takeFinished(hasEnded: boolean): Generator<LogEntry> {
    const { waiting } = this;
    for (let first = waiting[0]; first; first = waiting[0]) {
      const isOpen = first.type === "call" ? !first.result : first.type === "reply" && waiting.length === 1;
      if (isOpen && !hasEnded && waiting.length <= MAX_WAITING) return;
      yield waiting.shift() as LogEntry;
    }
  }
}
