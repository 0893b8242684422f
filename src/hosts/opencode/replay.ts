import { constants, Database } from "bun:sqlite";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { userHome } from "../../config/home.ts";
import {
  answer,
  joinText,
  type LogFormat,
  type LoggedCall,
  type LoggedReply,
  type Replay,
  timeOf,
} from "../../reports/scan/log-format.ts";
import type { LogFacts } from "../../schemas/session-log.ts";
import type { HostTools } from "../../session/turn.ts";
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

const UNUSABLE_CALL = /^(?:Invalid input for tool |Model tried to call unavailable tool )/;
const REFUSAL = /^The (?:\S+ tool was called with invalid arguments|arguments provided to the tool are invalid)/;

const stateOf = (part: unknown, ...keys: string[]): unknown => dig(part, "state", ...keys);
const resultOf = (part: unknown): string | undefined => textOf(stateOf(part, "error") ?? stateOf(part, "output"));
const isInvalid = (part: unknown): boolean => dig(part, "tool") === "invalid";

/** The plugin adds such a call to a reply that ended in one sent as text, so that the model gets another turn. */
function isStandIn(part: unknown): boolean {
  return isInvalid(part) && stateOf(part, "input", "tool") === "unknown";
}

/**
 * Text that is not JSON survives only inside the error. OpenCode turns such a call, or one whose tool it lacks, into
 * a call of `invalid`, while Kilo keeps the name.
 */
function asSent(part: unknown): Pick<LoggedCall, "tool" | "text" | "lacks"> {
  const input = stateOf(part, "input") ?? {};
  const tool = String(dig(isInvalid(part) ? input : part, "tool"));
  const error = textOf(isInvalid(part) ? dig(input, "error") : stateOf(part, "error")) ?? "";
  const [, text] = /^Invalid input for tool \S+ JSON parsing failed: Text: (.*)\.\nError message: /s.exec(error) ?? [];
  if (text !== undefined) return { tool, text };
  return isInvalid(part) ? { tool, text: "", lacks: "withheld" } : { tool, text: JSON.stringify(input) };
}

class HistoryReplay implements Replay {
  readonly facts: LogFacts = { tools: new Map() };

  read({ id, session, info, parts }: Message, open: LoggedCall[], replies: LoggedReply[]): void {
    const [model, provider, finish] = ["modelID", "providerID", "finish"].map((key) => textOf(dig(info, key)));
    const origin = { session, model, provider, time: timeOf(dig(info, "time", "created")) };
    const ofType = (type: string): unknown[] => parts.filter((part) => dig(part, "type") === type);
    const calls = ofType("tool").filter((part) => !isStandIn(part));
    for (const part of calls) {
      const status = stateOf(part, "status");
      // The input of a call that was interrupted may not have been stored.
      if ((status !== "completed" && status !== "error") || stateOf(part, "metadata", "interrupted")) continue;
      const [callId, time] = [textOf(dig(part, "callID")), timeOf(stateOf(part, "time", "start")) ?? origin.time];
      open.push({ ...origin, ...asSent(part), id: callId, time, schema: undefined });
      answer(open, callId, resultOf(part), status === "error" || isInvalid(part));
    }
    if (calls.length > 0 || finish === undefined || dig(info, "summary") === true) return;
    const [content, reasoning] = [joinText(ofType("text")), joinText(ofType("reasoning"))];
    const response = resultOf(parts.find(isStandIn));
    replies.push({ ...origin, id, content, reasoning, response, cutOff: finish === "length" });
  }
}

/** OpenCode and Kilo keep the same tables, each in a database of its own name. They hold no schemas. */
export function openCodeHistory(host: HostTools): LogFormat {
  return {
    host: { ...host, isRefusal: (result) => REFUSAL.test(result) || UNUSABLE_CALL.test(result) },
    usualFolder: () => join(process.env.XDG_DATA_HOME || join(userHome(), ".local", "share"), host.name),
    database: { fileName: new RegExp(`^${host.name}.*\\.db$`), records: messagesIn },
    start: () => new HistoryReplay(),
  };
}
