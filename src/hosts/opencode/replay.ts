import type { Database } from "bun:sqlite";
import { join } from "node:path";
import { userHome } from "../../config/home.ts";
import { joinText, type LogFormat, ofType, type Replay, timeOf } from "../../reports/scan/log-format.ts";
import type { LoggedCall, Timeline } from "../../reports/scan/timeline.ts";
import type { LogFacts } from "../../schemas/session-log.ts";
import type { HostTools } from "../../session/turn.ts";
import { dig, textOf, tryParse } from "../../util/values.ts";

interface MessageRow {
  id: string;
  session: string;
  sessionStart: number;
  data: string;
}

/** One message, with its parts. */
interface Message {
  id: string;
  session: string;
  info: unknown;
  parts: unknown[];
}

const MESSAGES = `SELECT message.id, session_id AS session, session.time_created AS sessionStart, message.data
  FROM message JOIN session ON session.id = session_id ORDER BY session_id, message.time_created, message.id`;
const PARTS = "SELECT data FROM part WHERE message_id = ? ORDER BY id";

function* messagesIn(database: Database): Generator<Message | undefined> {
  const partsOf = database.query<{ data: string }, [string]>(PARTS);
  for (const { id, session, sessionStart, data } of database.query<MessageRow, []>(MESSAGES).iterate()) {
    const info = tryParse(data);
    if (info === undefined) yield undefined;
    // A forked session starts with copies of its parent's messages, which keep their times.
    else if (!(Number(dig(info, "time", "created")) < sessionStart))
      yield { id, session, info, parts: partsOf.all(id).map((part) => tryParse(part.data)) };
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

  constructor(private readonly timeline: Timeline) {}

  read({ id, session, info, parts }: Message): void {
    const role = dig(info, "role");
    const isFromUser = parts.some((part) => dig(part, "synthetic") !== true);
    if (role === "user") this.timeline.addMessage(session, joinText(parts, "text"), isFromUser);
    if (role !== "assistant") return;
    const [model, provider, finish] = ["modelID", "providerID", "finish"].map((key) => textOf(dig(info, key)));
    const origin = { session, model, provider, time: timeOf(dig(info, "time", "created")) };
    const calls = ofType(parts, "tool").filter((part) => !isStandIn(part));
    for (const part of calls) {
      const status = stateOf(part, "status");
      // The input of a call that was interrupted may not have been stored.
      if ((status !== "completed" && status !== "error") || stateOf(part, "metadata", "interrupted")) continue;
      const [callId, time] = [textOf(dig(part, "callID")), timeOf(stateOf(part, "time", "start")) ?? origin.time];
      this.timeline.addCall({ ...origin, ...asSent(part), id: callId, time, schema: undefined });
      this.timeline.answer(callId, resultOf(part), status === "error" || isInvalid(part));
    }
    if (calls.length > 0 || dig(info, "summary") === true) return;
    const [content, reasoning] = finish ? [joinText(parts, "text"), joinText(parts, "reasoning")] : ["", ""];
    const response = resultOf(parts.find(isStandIn));
    const isBroken = dig(info, "error") !== undefined || !["stop", "length", "tool-calls"].includes(finish ?? "");
    this.timeline.addReply({ ...origin, id, content, reasoning, response, cutOff: finish === "length", isBroken });
  }
}

/** OpenCode and Kilo keep the same tables, each in a database of its own name. They hold no schemas. */
export function openCodeHistory(host: HostTools): LogFormat {
  return {
    host: { ...host, isRefusal: (result) => REFUSAL.test(result) || UNUSABLE_CALL.test(result) },
    usualFolders: () => [join(process.env.XDG_DATA_HOME || join(userHome(), ".local", "share"), host.name)],
    database: { fileName: new RegExp(`^${host.name}.*\\.db$`), records: messagesIn },
    start: (timeline) => new HistoryReplay(timeline),
  };
}
