// Reads the messages in the database of OpenCode 1 or 2, or Kilo, in the shape that version 1 gives them.
import type { Database } from "bun:sqlite";
import { contentText } from "../../reports/scan/log-format.ts";
import { dig, listOf, tryParse } from "../../util/values.ts";

interface MessageRow {
  id: string;
  session: string;
  sessionStart: number;
  type?: string;
  data: string;
}

export interface StoredMessage {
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
export function* messagesIn(database: Database): Generator<StoredMessage | undefined> {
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
