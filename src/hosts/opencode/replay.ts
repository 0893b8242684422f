// Replays the database of OpenCode 1, OpenCode 2 or Kilo for `scan`. Version 2's messages are first converted to the
// shape that version 1 gives them.
import type { Database } from "bun:sqlite";
import { join } from "node:path";
import {
  contentText,
  joinText,
  type LogFormat,
  type LoggedCall,
  type LoggingHost,
  ofType,
  type Replay,
  type Timeline,
  timeOf,
} from "../../reports/scan/log-format.ts";
import type { HostTools } from "../../session/turn.ts";
import { userHome } from "../../state/config/environment.ts";
import { dig, listOf, textOf, tryParse } from "../../util/values.ts";

interface MessageRow {
  id: string;
  session: string;
  sessionStart: number;
  type?: string;
  data: string;
}

interface StoredMessage {
  id: string;
  session: string;
  /** The version that wrote it. Each has tools of its own. */
  major: 1 | 2;
  info: unknown;
  parts: unknown[];
}

const TABLES = "SELECT name FROM sqlite_master";
const MESSAGES = `SELECT message.id, session_id AS session, session.time_created AS sessionStart, message.data
  FROM message JOIN session ON session.id = session_id ORDER BY session_id, message.time_created, message.id`;
const PARTS = "SELECT data FROM part WHERE message_id = ? ORDER BY id";
const MESSAGES_2 = `SELECT entry.id, session_id AS session, session_v2.time_created AS sessionStart, entry.type, entry.data
  FROM session_message AS entry JOIN session_v2 ON session_v2.id = session_id`;
/** Version 2 copies what version 1 wrote, under the same ids. */
const NOT_COPIED = "WHERE entry.id NOT IN (SELECT id FROM message)";

function asPart(block: unknown): unknown {
  if (dig(block, "type") !== "tool") return block;
  const [status, input, content, error] = ["status", "input", "content", "error"].map((key) =>
    dig(block, "state", key),
  );
  const state = { status, input, output: contentText(content), error: dig(error, "message") };
  const time = { start: dig(block, "time", "ran") };
  return { type: "tool", tool: dig(block, "name"), callID: dig(block, "id"), state: { ...state, time } };
}

function fromVersion2({ id, session, type }: MessageRow, data: unknown): StoredMessage {
  const [time, finish, error, model, text] = ["time", "finish", "error", "model", "text"].map((key) => dig(data, key));
  const info = { role: type, time, finish, error, modelID: dig(model, "id"), providerID: dig(model, "providerID") };
  const parts = type === "user" ? [{ type: "text", text }] : listOf(dig(data, "content")).map(asPart);
  return { id, session, major: 2, info, parts };
}

/** Gives `undefined` for a message that is damaged. */
function* messagesIn(database: Database): Generator<StoredMessage | undefined> {
  function* read(query: string, messageOf: typeof fromVersion2): Generator<StoredMessage | undefined> {
    for (const row of database.query<MessageRow, []>(query).iterate()) {
      const data = tryParse(row.data);
      if (data === undefined) yield undefined;
      // A forked session starts with copies of its parent's messages, which keep their times.
      else if (!(Number(dig(data, "time", "created")) < row.sessionStart)) yield messageOf(row, data);
    }
  }
  const tables = database.query(TABLES).values().flat();
  const [hasFirst, hasSecond] = ["message", "session_v2"].map((table) => tables.includes(table));
  if (hasFirst || !hasSecond) {
    const partsOf = database.query<{ data: string }, [string]>(PARTS);
    const parts = (id: string): unknown[] => partsOf.all(id).map(({ data }) => tryParse(data));
    yield* read(MESSAGES, ({ id, session }, info) => ({ id, session, major: 1, info, parts: parts(id) }));
  }
  if (hasSecond) yield* read(`${MESSAGES_2} ${hasFirst ? NOT_COPIED : ""} ORDER BY session_id, seq`, fromVersion2);
}

const UNUSABLE_CALL = /^(?:Invalid input for tool |Model tried to call unavailable tool )/;
const REFUSAL = /^The (?:\S+ tool was called with invalid arguments|arguments provided to the tool are invalid)/;
const REFUSAL_2 = /^(?:Invalid arguments for tool "|No tool named "|The tool input could not be parsed as JSON)/;
const EXCERPT = /^The tool input could not be parsed.*?\(first (\d+) of (\d+) characters\):\n(.*)/s;

const stateOf = (part: unknown, ...keys: string[]): unknown => dig(part, "state", ...keys);
const resultOf = (part: unknown): string | undefined => textOf(stateOf(part, "error") ?? stateOf(part, "output"));
const isInvalid = (part: unknown): boolean => dig(part, "tool") === "invalid";

/** To give the model another turn, the plugin adds a dummy call to its reply. */
function isDummyCall(part: unknown): boolean {
  return stateOf(part, "input", "tool") === "unknown" && stateOf(part, "input", "error") !== undefined;
}

/**
 * Text that is not JSON survives only inside the error. OpenCode turns such a call, or one whose tool it lacks, into
 * a call of `invalid`, while Kilo keeps the name.
 */
function asSent(part: unknown): Pick<LoggedCall, "tool" | "arguments" | "lacks"> {
  const input = stateOf(part, "input") ?? {};
  const tool = String(dig(isInvalid(part) ? input : part, "tool"));
  const error = textOf(isInvalid(part) ? dig(input, "error") : stateOf(part, "error")) ?? "";
  const [, text] = /^Invalid input for tool \S+ JSON parsing failed: Text: (.*)\.\nError message: /s.exec(error) ?? [];
  if (text !== undefined) return { tool, arguments: text };
  const [, kept, length, excerpt] = EXCERPT.exec(error) ?? [];
  if (excerpt !== undefined) return { tool, arguments: excerpt, lacks: kept === length ? undefined : "abridged" };
  return isInvalid(part) ? { tool, arguments: "", lacks: "withheld" } : { tool, arguments: JSON.stringify(input) };
}

class HistoryReplay implements Replay {
  host: LoggingHost | undefined;

  constructor(
    private readonly timeline: Timeline,
    private readonly secondVersion: LoggingHost | undefined,
  ) {}

  read({ id, session, major, info, parts }: StoredMessage): void {
    this.host = major === 2 ? this.secondVersion : undefined;
    const role = dig(info, "role");
    const isFromUser = parts.some((part) => dig(part, "synthetic") !== true);
    if (role === "user") this.timeline.addMessage(session, joinText(parts, "text"), isFromUser);
    if (role !== "assistant") return;
    const [model, provider, finish] = ["modelID", "providerID", "finish"].map((key) => textOf(dig(info, key)));
    const origin = { session, model, provider, time: timeOf(dig(info, "time", "created")) };
    const calls = ofType(parts, "tool").filter((part) => !isDummyCall(part));
    for (const part of calls) {
      const status = stateOf(part, "status");
      // The input of a call that was interrupted may not have been stored.
      if ((status !== "completed" && status !== "error") || stateOf(part, "metadata", "interrupted")) continue;
      const [callId, time] = [textOf(dig(part, "callID")), timeOf(stateOf(part, "time", "start")) ?? origin.time];
      this.timeline.addCall({ ...origin, ...asSent(part), id: callId, time });
      this.timeline.answer(callId, resultOf(part), status === "error" || isInvalid(part));
    }
    if (calls.length > 0 || dig(info, "summary") === true) return;
    const [content, reasoning] = finish ? [joinText(parts, "text"), joinText(parts, "reasoning")] : ["", ""];
    const response = resultOf(parts.find(isDummyCall));
    const isBroken = dig(info, "error") !== undefined || !["stop", "length", "tool-calls"].includes(finish ?? "");
    this.timeline.addReply({ ...origin, id, content, reasoning, response, cutOff: finish === "length", isBroken });
  }
}

/** OpenCode and Kilo keep the same tables, each in a database of its own name. They hold no schemas. */
export function openCodeHistory(host: HostTools & { majors?: Readonly<Record<number, HostTools>> }): LogFormat {
  const second = host.majors?.[2];
  return {
    host: { ...host, isRefusal: (result) => REFUSAL.test(result) || UNUSABLE_CALL.test(result) },
    usualFolders: () => [join(process.env.XDG_DATA_HOME || join(userHome(), ".local", "share"), host.name)],
    database: { fileName: new RegExp(`^${host.name}.*\\.db$`), records: messagesIn },
    start: (timeline) =>
      new HistoryReplay(timeline, second && { ...second, isRefusal: (result) => REFUSAL_2.test(result) }),
  };
}
