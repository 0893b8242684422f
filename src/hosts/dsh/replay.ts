import {
  answer,
  joinText,
  type LogFormat,
  type LoggedCall,
  type LoggedReply,
  type LoggingHost,
  type Replay,
  timeOf,
} from "../../reports/scan/log-format.ts";
import type { LogFacts } from "../../schemas/session-log.ts";
import { dig, listOf, textOf } from "../../util/values.ts";
import { olderVersions, sessionsFolder } from "./log-files.ts";
import { LoggedStream } from "./logged-stream.ts";
import { learnFromEvent, resultIn } from "./session-log.ts";

class SessionReplay implements Replay {
  readonly facts: LogFacts = { tools: new Map() };
  private header: unknown;
  private hasSeedEnded = false;
  private stream = new LoggedStream();

  read(event: unknown, open: LoggedCall[], replies: LoggedReply[]): void {
    learnFromEvent(event, this.facts);
    const result = resultIn(event);
    if (result) answer(open, result.id, result.content, result.isError);
    const data = dig(event, "data");
    switch (dig(event, "type")) {
      case "session":
        this.header = event;
        break;
      case "session/end-seed":
        this.hasSeedEnded ||= dig(data, "inherited") === true;
        break;
      case "step/start":
        this.stream = new LoggedStream();
        break;
      case "assistant/chunk":
        this.stream.add(dig(data, "chunk", "type"), dig(data, "chunk"));
        break;
      case "tool-call-chunks":
        this.stream.add("tool-call-chunks", data);
        break;
      case "assistant/message":
        this.readEmbeddedStream(dig(data, "stream"));
        if (!this.isInherited(event)) this.readReply(event, replies);
        break;
      case "tool/call":
        this.readCall(event, open);
    }
  }

  /** A forked session starts with its parent's events: a counted number, or from version 2, up to a marker. */
  private isInherited(event: unknown): boolean {
    if (dig(this.header, "isSeeded") !== true)
      return Number(dig(event, "seq")) < Number(dig(this.header, "seedLength"));
    // A fork of a fork inherits a marker too, but what follows that one is older than the session.
    return !this.hasSeedEnded || Number(dig(event, "time")) < Number(dig(this.header, "createdAt"));
  }

  /** From version 2 the chunks are inside the message that they made. */
  private readEmbeddedStream(records: unknown): void {
    if (!Array.isArray(records)) return;
    this.stream = new LoggedStream();
    for (const chunk of records.map((record) => dig(record, "chunk") ?? record))
      this.stream.add(dig(chunk, "type"), chunk);
  }

  private originOf(event: unknown): Pick<LoggedCall, "session" | "time" | "model" | "provider"> {
    const { model, provider } = this.facts;
    return { session: textOf(dig(this.header, "id")), time: timeOf(dig(event, "time")), model, provider };
  }

  private readReply(event: unknown, replies: LoggedReply[]): void {
    const message = dig(event, "data", "message");
    const blocksOf = (type: string): unknown[] =>
      listOf(dig(message, "content")).filter((block) => dig(block, "type") === type);
    if (blocksOf("tool-call").length > 0 || dig(event, "data", "interrupted") === true) return;
    const [content, reasoning] = [joinText(blocksOf("text")), joinText(blocksOf("reasoning"))];
    const cutOff = this.stream.finish === "max-tokens";
    replies.push({ ...this.originOf(event), id: textOf(dig(message, "id")), content, reasoning, cutOff });
  }

  /** The stream comes first: `tool/call` is after any repair, and after pi-ai has turned bad JSON into `{}`. */
  private readCall(event: unknown, open: LoggedCall[]): void {
    const data = dig(event, "data");
    const tool = dig(data, "name");
    if (typeof tool !== "string") return;
    const id = textOf(dig(data, "callId"));
    const ranWith = textOf(dig(data, "arguments")) ?? "{}";
    const text = this.stream.take(id) || ranWith;
    if (this.isInherited(event)) return;
    open.push({ ...this.originOf(event), id, tool, schema: this.facts.tools.get(tool), text, ranWith });
  }
}

export const dshSessionLogs = (host: LoggingHost): LogFormat => ({
  host,
  usualFolder: sessionsFolder,
  superseded: olderVersions,
  advice: async () =>
    (await import("./inspect.ts")).isBridgeWired()
      ? [
          "DSH's bridge runs the hook in a sandbox where it cannot write. Run `tool-repair scan --import` to add its calls.",
        ]
      : [],
  recognises: (record) =>
    dig(record, "type") === "session"
      ? typeof dig(record, "createdAt") === "number"
      : typeof dig(record, "seq") === "number" && /^[\w-]+\/[\w/-]+$/.test(textOf(dig(record, "type")) ?? ""),
  start: () => new SessionReplay(),
});
