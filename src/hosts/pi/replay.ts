// Replays pi's session files for `scan`.
import {
  contentText,
  joinText,
  type LogFormat,
  ofType,
  type Replay,
  type Timeline,
  timeOf,
} from "../../reports/scan/log-format.ts";
import type { HostTools } from "../../session/turn.ts";
import { schemasOfTools } from "../../state/schemas/tool-lists.ts";
import { dig, listOf, textOf } from "../../util/values.ts";

const REFUSAL = /^(?:(?:Validation failed|Invalid arguments) for tool "|Tool \S* not found)/;

/** OpenClaw keeps its sessions in pi's format, and logs messages of its own as replies of these models. */
const HOST_MODELS = ["delivery-mirror", "gateway-injected"];

/** pi closes JSON that broke off. Some versions also log the text as it was streamed. */
function isUnfinished(block: unknown): boolean {
  const streamed = textOf(dig(block, "partialJson") ?? dig(block, "partialArgs"));
  return streamed?.startsWith("{") === true && !streamed.trimEnd().endsWith("}");
}

/** Text that is not JSON survives only inside the error. */
function sentText(block: unknown): string {
  const [, text] = /\n\nReceived arguments:\n(.*)/s.exec(textOf(dig(block, "argumentsError")) ?? "") ?? [];
  return text ?? JSON.stringify(dig(block, "arguments") ?? {});
}

class SessionReplay implements Replay {
  private session: string | undefined;
  /** A forked session starts with copies of its parent's entries, which keep their times. */
  private forkedAt = 0;

  constructor(private readonly timeline: Timeline) {}

  read(entry: unknown): void {
    const [type, message, time] = [dig(entry, "type"), dig(entry, "message"), timeOf(dig(entry, "timestamp"))];
    if (type === "session") {
      this.session = textOf(dig(entry, "id"));
      this.forkedAt = (dig(entry, "parentSession") ? time : 0) ?? 0;
    }
    const role = dig(message, "role");
    if (role === "system") this.learnTools(message);
    if (time !== undefined && time < this.forkedAt) return;
    const content = dig(message ?? entry, "content");
    if (role === "assistant") this.readReply(message, time);
    if (role === "toolResult") this.timeline.answer(dig(message, "toolCallId"), content, dig(message, "isError"));
    if (role === "user" || type === "custom_message")
      this.timeline.addMessage(this.session, contentText(content), role === "user");
  }

  private learnTools(message: unknown): void {
    const { tools } = this.timeline.facts;
    for (const tool of listOf(dig(message, "toolsRemoved"))) tools.delete(String(dig(tool, "name")));
    for (const [tool, schema] of schemasOfTools(dig(message, "toolsAdded"))) tools.set(tool, schema);
  }

  private readReply(message: unknown, time: number | undefined): void {
    const [model, provider, id, stop] = ["model", "provider", "responseId", "stopReason"].map((key) =>
      textOf(dig(message, key)),
    );
    if (HOST_MODELS.includes(model ?? "")) return;
    const origin = { session: this.session, time, model, provider };
    const isBroken = stop !== "stop" && stop !== "toolUse" && stop !== "length";
    // pi acts on nothing in a broken reply, but a call in which the server failed still counts as cut off.
    const blocks = listOf(dig(message, "content")).filter(
      (block) => !isBroken || (stop === "error" && isUnfinished(block)),
    );
    const calls = ofType(blocks, "toolCall");
    for (const block of calls) {
      const tool = textOf(dig(block, "name")) ?? "";
      const callId = textOf(dig(block, "id"));
      const cutOff = isUnfinished(block) || (stop === "length" && block === blocks.at(-1));
      this.timeline.addCall({ ...origin, id: callId, tool, arguments: sentText(block), cutOff, reply: id });
    }
    if (calls.length > 0) return;
    const [content, reasoning] = [joinText(blocks, "text"), joinText(blocks, "thinking", "thinking")];
    this.timeline.addReply({ ...origin, id, content, reasoning, cutOff: stop === "length", isBroken });
  }
}

export const piSessions = (host: HostTools, folder: () => string): LogFormat => ({
  host: { ...host, isRefusal: (result) => REFUSAL.test(result) },
  usualFolders: () => [folder()],
  recognises: (record) =>
    dig(record, "type") === "session" && ["timestamp", "cwd"].every((key) => typeof dig(record, key) === "string"),
  start: (timeline) => new SessionReplay(timeline),
});
