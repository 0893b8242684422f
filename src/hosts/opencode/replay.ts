import { constants, Database } from "bun:sqlite";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { userHome } from "../../config/home.ts";
import {
  answer,
  type LogFormat,
  type LoggedCall,
  type LoggedReply,
  type Replay,
  timeOf,
} from "../../reports/scan/log-format.ts";
import type { LogFacts } from "../../schemas/session-log.ts";
import type { HostTools } from "../../session/host-tools.ts";
import { dig, textOf, tryParse } from "../../util/values.ts";

interface MessageRow {
  id: string;
  session: string;
  sessionStart: number;
  data: string;
}

/** One reply of the model, with its parts. */
interface Message {
  id: string;
  session: string;
  info: unknown;
  parts: unknown[];
}

const MESSAGES = `SELECT message.id, session_id AS session, session.time_created AS sessionStart, message.data
  FROM message JOIN session ON session.id = session_id ORDER BY session_id, message.time_created, message.id`;
const PARTS = "SELECT data FROM part WHERE message_id = ? ORDER BY id";

function* messagesIn(path: string): Generator<Message | undefined> {
  // Even a reader makes SQLite create its two side files, unless it is told that nobody is writing.
  const uri = `${pathToFileURL(path).href}${existsSync(`${path}-wal`) ? "" : "?immutable=1"}`;
  const database = new Database(uri, constants.SQLITE_OPEN_READONLY | constants.SQLITE_OPEN_URI);
  try {
    const partsOf = database.query<{ data: string }, [string]>(PARTS);
    for (const { id, session, sessionStart, data } of database.query<MessageRow, []>(MESSAGES).iterate()) {
      const info = tryParse(data);
      if (info === undefined) yield undefined;
      // A forked session starts with copies of its parent's messages, which keep their times.
      if (dig(info, "role") !== "assistant" || Number(dig(info, "time", "created")) < sessionStart) continue;
      yield { id, session, info, parts: partsOf.all(id).map((part) => tryParse(part.data)) };
    }
  } finally {
    database.close();
  }
}

/** OpenCode turns a call that it cannot parse, or whose tool it lacks, into a call of `invalid` with the reason. */
function asSent(tool: string, input: unknown): Pick<LoggedCall, "tool" | "text" | "lacks"> {
  const sentTool = tool === "invalid" ? textOf(dig(input, "tool")) : undefined;
  if (sentTool === undefined) return { tool, text: JSON.stringify(input ?? {}) };
  const [, text] = /JSON parsing failed: Text: (.*)\.\nError message: /s.exec(String(dig(input, "error"))) ?? [];
  return text === undefined ? { tool: sentTool, text: "", lacks: "withheld" } : { tool: sentTool, text };
}

class HistoryReplay implements Replay {
  readonly facts: LogFacts = { tools: new Map() };

  read({ id, session, info, parts }: Message, open: LoggedCall[], replies: LoggedReply[]): void {
    const [model, provider, finish] = ["modelID", "providerID", "finish"].map((key) => textOf(dig(info, key)));
    const origin = { session, model, provider, time: timeOf(dig(info, "time", "created")) };
    const ofType = (type: string): unknown[] => parts.filter((part) => dig(part, "type") === type);
    for (const part of ofType("tool")) {
      const [tool, callId] = [textOf(dig(part, "tool")), textOf(dig(part, "callID"))];
      const state = (...keys: string[]): unknown => dig(part, "state", ...keys);
      // The input of a call that was interrupted may not have been stored.
      const isFinished = ["completed", "error"].includes(String(state("status"))) && !state("metadata", "interrupted");
      if (tool === undefined || !isFinished) continue;
      const time = timeOf(state("time", "start")) ?? origin.time;
      open.push({ ...origin, ...asSent(tool, state("input")), id: callId, time, schema: undefined });
      answer(open, callId, state("error") ?? state("output"), state("status") === "error" || tool === "invalid");
    }
    if (ofType("tool").length > 0 || finish === undefined || dig(info, "summary") === true) return;
    const textIn = (type: string): string =>
      ofType(type)
        .map((part) => textOf(dig(part, "text")))
        .join("");
    replies.push({
      ...origin,
      id,
      content: textIn("text"),
      reasoning: textIn("reasoning"),
      cutOff: finish === "length",
    });
  }
}

const REFUSAL = /^The (?:\S+ tool was called with invalid arguments|arguments provided to the tool are invalid)/;

/** OpenCode and Kilo keep the same tables, each in a database of its own name. They hold no schemas. */
export function openCodeHistory(host: HostTools): LogFormat {
  return {
    host: { ...host, isRefusal: (result) => REFUSAL.test(result) },
    usualFolder: () => join(process.env.XDG_DATA_HOME || join(userHome(), ".local", "share"), host.name),
    database: { fileName: new RegExp(`^${host.name}.*\\.db$`), records: messagesIn },
    start: () => new HistoryReplay(),
  };
}
