import type { Database } from "bun:sqlite";
import { contentText, type LogFormat, type Replay, type Timeline, timeOf } from "../../reports/scan/log-format.ts";
import type { HostTools } from "../../session/turn.ts";
import { fingerprint } from "../../util/files.ts";
import { dig, listOf, textOf, tryParse } from "../../util/values.ts";
import { allHomes } from "./profiles.ts";
import schemas from "./schemas.json" with { type: "json" };

interface SessionRow {
  id: string;
  model: string | null;
  billing_provider?: string | null;
  parent_session_id?: string | null;
}

interface MessageRow {
  id: number;
  role: string;
  content: string | null;
  tool_calls: string | null;
  tool_call_id: string | null;
  /** In seconds. */
  timestamp: number;
  finish_reason?: string | null;
  reasoning?: string | null;
}

const REFUSAL =
  /^(?:Tool '.*' does not exist\.|Error: Invalid JSON arguments\.|\{"error": "\w+: missing required field)/;
/** Marks content that is a list of blocks. */
const BLOCKS = "\0json:";
/** What Hermes logs for a reply that was still empty when Hermes gave up asking again. */
const EMPTY = "(empty)";
/** A message that follows the last one this quickly may be a copy, since no model answers so fast. */
const COPY_SECONDS = 0.05;

const callsIn = ({ tool_calls }: MessageRow): unknown[] => listOf(tryParse(tool_calls ?? "[]"));

/** To give the model another turn, the plugin adds a dummy call to its reply. This gives the note in such a call. */
function noteInDummyCall(call: unknown): string | undefined {
  return textOf(dig(tryParse(textOf(dig(call, "function", "arguments")) ?? "{}"), "tool_repair"));
}

/** The plugin adds a note to a result in JSON as its last field. */
const withoutNote = (result: string): string => result.replace(/(?:, )?"tool_repair": "(?:[^"\\]|\\.)*"\}$/, "}");

/** Compaction may shorten a call's arguments, so a call is identified by its id alone. */
const identityOf = (row: MessageRow): string =>
  fingerprint(JSON.stringify(row.tool_calls ? callsIn(row).map((call) => dig(call, "id")) : row.content));

/** Compaction and `/branch` write earlier messages again, and nothing marks them as copies. */
function* messagesIn(database: Database): Generator<{ session: SessionRow; row: MessageRow }> {
  const rowsOf = database.query<MessageRow, [string]>("SELECT * FROM messages WHERE session_id = ? ORDER BY id");
  for (const session of database.query<SessionRow, []>("SELECT * FROM sessions ORDER BY started_at").iterate()) {
    const seen = new Set(Array.from(rowsOf.iterate(session.parent_session_id ?? ""), identityOf));
    let latest = 0;
    for (const row of rowsOf.iterate(session.id)) {
      const mayBeCopy = !row.finish_reason || row.timestamp - latest < COPY_SECONDS;
      latest = Math.max(latest, row.timestamp);
      if (row.role !== "assistant" || !mayBeCopy || !seen.has(identityOf(row))) yield { session, row };
      if (row.role === "assistant") seen.add(identityOf(row));
    }
  }
}

/** Hermes has no flag for a result that failed. Its tools say so in their JSON. */
function isError(result: string): boolean {
  return REFUSAL.test(result) || Boolean(dig(tryParse(result), "error"));
}

class HistoryReplay implements Replay {
  constructor(private readonly timeline: Timeline) {}

  read({ session, row }: { session: SessionRow; row: MessageRow }): void {
    const stored = textOf(row.content) ?? "";
    const content = stored.startsWith(BLOCKS) ? contentText(tryParse(stored.slice(BLOCKS.length))) : stored;
    if (row.role === "user") this.timeline.addMessage(session.id, content, true);
    if (row.role === "tool") this.timeline.answer(row.tool_call_id, withoutNote(content), isError(content));
    if (row.role !== "assistant") return;
    // Hermes logs one model for a whole session.
    const [model, provider, id] = [textOf(session.model), textOf(session.billing_provider), String(row.id)];
    const origin = { session: session.id, model, provider, time: timeOf(row.timestamp * 1000) };
    const response = noteInDummyCall(callsIn(row).at(-1));
    const calls = response === undefined ? callsIn(row) : [];
    for (const call of calls) {
      const [tool = "", text = "{}"] = ["name", "arguments"].map((key) => textOf(dig(call, "function", key)));
      this.timeline.addCall({ ...origin, id: textOf(dig(call, "id")), tool, arguments: text, reply: id });
    }
    if (calls.length > 0) return;
    const [reasoning, cutOff] = [textOf(row.reasoning), row.finish_reason === "length"];
    const isBroken = !cutOff && response === undefined && row.finish_reason !== "stop";
    this.timeline.addReply({
      ...origin,
      id,
      content: content === EMPTY ? "" : content,
      reasoning,
      cutOff,
      isBroken,
      response,
    });
  }
}

/** Each profile has a database of its own. It holds no schemas, so `scan` brings those of its own tools. */
export const hermesHistory = (host: HostTools): LogFormat => ({
  host: {
    ...host,
    bundledSchemas: async () => schemas,
    isRefusal: (result) => REFUSAL.test(result),
    skipsValidation: true,
  },
  usualFolders: allHomes,
  database: { fileName: /^state\.db$/, records: messagesIn },
  start: (timeline) => new HistoryReplay(timeline),
});
