import { join } from "node:path";
import { answer, type LogFormat, type LoggedCall, type Replay, timeOf } from "../../reports/scan/log-format.ts";
import type { LogFacts } from "../../schemas/session-log.ts";
import { dig, listOf, textOf } from "../../util/values.ts";
import { dshHome } from "./folders.ts";
import { dsh } from "./host.ts";
import { learnFromEvent, resultCallId } from "./session-log.ts";

class SessionReplay implements Replay {
  readonly facts: LogFacts = { tools: new Map() };
  private session: string | undefined;
  /** A forked session starts with this many of its parent's events. */
  private inherited = 0;
  /** The current response's calls as they were streamed, by block index. */
  private readonly streamed = new Map<unknown, { id: unknown; text: string }>();

  read(event: unknown, open: LoggedCall[]): void {
    learnFromEvent(event, this.facts);
    const data = dig(event, "data");
    switch (dig(event, "type")) {
      case "session":
        this.session = textOf(dig(event, "id"));
        this.inherited = Number(dig(event, "seedLength") ?? 0);
        break;
      case "step/start":
        this.streamed.clear();
        break;
      case "assistant/chunk":
        this.readChunk(dig(data, "chunk"));
        break;
      case "tool-call-chunks":
        this.extend(data, listOf(dig(data, "args")).map(textOf).join(""));
        break;
      case "tool/call":
        this.readCall(event, open);
        break;
      case "tool/result": {
        const [block] = listOf(dig(data, "message", "content"));
        answer(open, resultCallId(event), dig(block, "content"), dig(block, "isError"));
      }
    }
  }

  private readChunk(chunk: unknown): void {
    const type = dig(chunk, "type");
    // A request that is tried again streams its blocks again.
    if (type === "block-start") this.streamed.delete(dig(chunk, "index"));
    if (type === "tool-call-delta") this.extend(chunk, textOf(dig(chunk, "argumentsDelta")) ?? "");
  }

  private extend(delta: unknown, piece: string): void {
    const index = dig(delta, "index");
    const before = this.streamed.get(index);
    this.streamed.set(index, { id: textOf(dig(delta, "id")) ?? before?.id, text: (before?.text ?? "") + piece });
  }

  /** The stream comes first: `tool/call` is after any repair, and after pi-ai has turned bad JSON into `{}`. */
  private readCall(event: unknown, open: LoggedCall[]): void {
    const data = dig(event, "data");
    const tool = dig(data, "name");
    if (typeof tool !== "string") return;
    const id = textOf(dig(data, "callId"));
    const [index, streamed] = [...this.streamed].find(([, block]) => block.id === id) ?? [];
    this.streamed.delete(index);
    if (Number(dig(event, "seq")) < this.inherited) return;
    const time = timeOf(dig(event, "time"));
    const ranWith = textOf(dig(data, "arguments")) ?? "{}";
    const { model, provider, tools } = this.facts;
    const text = streamed?.text || ranWith;
    open.push({ session: this.session, id, tool, time, model, provider, schema: tools.get(tool), text, ranWith });
  }
}

export const dshSessionLogs: LogFormat = {
  host: dsh,
  usualFolder: () => join(dshHome(), "sessions"),
  recognises: (record) =>
    dig(record, "type") === "session"
      ? typeof dig(record, "createdAt") === "number"
      : typeof dig(record, "seq") === "number" && /^[\w-]+\/[\w/-]+$/.test(textOf(dig(record, "type")) ?? ""),
  start: () => new SessionReplay(),
};
