// Replays DSH's session logs for `scan`.
import {
  contentText,
  joinText,
  type LogFormat,
  type LoggingHost,
  type LogOrigin,
  ofType,
  type Replay,
  type Timeline,
  timeOf,
} from "../../reports/scan/log-format.ts";
import { dig, textOf } from "../../util/values.ts";
import { olderVersions, sessionsFolder } from "./folders.ts";
import { LoggedStream, learnFromEvent, resultIn } from "./session-log.ts";

const BRIDGE_ADVICE =
  "DSH's bridge runs the hook in a sandbox where it cannot write. Run `tool-repair scan --import` to add its calls.";

class SessionReplay implements Replay {
  private header: unknown;
  private hasSeedEnded = false;
  private readonly stream = new LoggedStream();

  constructor(private readonly timeline: Timeline) {}

  read(event: unknown): void {
    learnFromEvent(event, this.timeline.facts);
    this.stream.read(event);
    const result = resultIn(event);
    if (result) this.timeline.answer(result.id, result.content, result.isError);
    const [type, data] = [dig(event, "type"), dig(event, "data")];
    if (type === "session") this.header = event;
    if (type === "session/end-seed") this.hasSeedEnded ||= dig(data, "inherited") === true;
    if (type === "tool/call") this.readCall(event);
    if (this.isInherited(event)) return;
    if (type === "assistant/message") this.readReply(event);
    if (type === "user/message") {
      const isFromUser = dig(data, "source", "kind") === "user";
      this.timeline.addMessage(this.originOf(event).session, contentText(dig(data, "content")), isFromUser);
    }
  }

  /** A forked session starts with its parent's events: the first `seedLength`, or from version 2 all up to a marker. */
  private isInherited(event: unknown): boolean {
    if (dig(this.header, "isSeeded") !== true)
      return Number(dig(event, "seq")) < Number(dig(this.header, "seedLength"));
    // A fork of a fork inherits a marker too, but what follows that one is older than the session.
    return !this.hasSeedEnded || Number(dig(event, "time")) < Number(dig(this.header, "createdAt"));
  }

  private originOf(event: unknown): LogOrigin {
    const { model, provider } = this.timeline.facts;
    return { session: textOf(dig(this.header, "id")), time: timeOf(dig(event, "time")), model, provider };
  }

  private readReply(event: unknown): void {
    const [id, blocks] = ["id", "content"].map((key) => dig(event, "data", "message", key));
    if (ofType(blocks, "tool-call").length > 0) return;
    const isInterrupted = dig(event, "data", "interrupted") === true;
    const [content, reasoning] = isInterrupted ? ["", ""] : [joinText(blocks, "text"), joinText(blocks, "reasoning")];
    const { finish } = this.stream;
    const [cutOff, isBroken] = [finish === "max-tokens", isInterrupted || finish === "error" || finish === "aborted"];
    this.timeline.addReply({ ...this.originOf(event), id: textOf(id), content, reasoning, cutOff, isBroken });
  }

  /** The streamed text is preferred: `tool/call` is logged after any repair, and after pi-ai turned bad JSON into `{}`. */
  private readCall(event: unknown): void {
    const data = dig(event, "data");
    const tool = dig(data, "name");
    if (typeof tool !== "string") return;
    const id = textOf(dig(data, "callId"));
    const ranWith = textOf(dig(data, "arguments")) ?? "{}";
    const text = this.stream.take(id) || ranWith;
    if (this.isInherited(event)) return;
    this.timeline.addCall({ ...this.originOf(event), id, tool, arguments: text, ranWith });
  }
}

export const dshSessionLogs = (host: LoggingHost): LogFormat => ({
  host,
  usualFolders: () => [sessionsFolder()],
  superseded: olderVersions,
  advice: async () => ((await import("./bridge.ts")).isBridgeWired() ? [BRIDGE_ADVICE] : []),
  recognises: (record) =>
    dig(record, "type") === "session"
      ? typeof dig(record, "createdAt") === "number"
      : typeof dig(record, "seq") === "number" && /^[\w-]+\/[\w/-]+$/.test(textOf(dig(record, "type")) ?? ""),
  start: (timeline) => new SessionReplay(timeline),
});
