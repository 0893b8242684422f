// Reads DSH's session log. Behind a bridge it is the only source of schemas, raw arguments and earlier results.
import type { LogFacts } from "../../state/schemas/session-log.ts";
import { schemasOfTools } from "../../state/schemas/tool-lists.ts";
import { linesWith } from "../../util/log-chunks.ts";
import { dig, listOf, textOf, tryParse } from "../../util/values.ts";

export function learnFromEvent(event: unknown, facts: LogFacts): void {
  if (dig(event, "type") !== "request/header") return;
  const header = dig(event, "data", "header");
  for (const [tool, schema] of schemasOfTools(dig(header, "tools"))) facts.tools.set(tool, schema);
  facts.model = textOf(dig(header, "config", "model")) ?? facts.model;
  facts.provider = textOf(dig(header, "config", "provider")) ?? facts.provider;
}

export function learnFromSessionLog(lines: Buffer, facts: LogFacts): void {
  for (const line of linesWith(lines, '"request/header"')) learnFromEvent(tryParse(line), facts);
}

interface LoggedResult {
  id: unknown;
  content: unknown;
  isError: unknown;
}

export function resultIn(event: unknown): LoggedResult | undefined {
  if (dig(event, "type") !== "tool/result") return undefined;
  const message = dig(event, "data", "message");
  // Before version 4 the result is wrapped in a block of the message.
  const [block] = listOf(dig(message, "content"));
  const result = dig(block, "type") === "tool-result" ? block : message;
  return { id: dig(message, "source", "callId"), content: dig(result, "content"), isError: dig(result, "isError") };
}

/** What the log shows of one response's stream. It holds a call's text as sent, before any adapter or plugin changed it. */
export class LoggedStream {
  /** DSH's word for why the response ended. */
  finish: unknown;
  private readonly calls = new Map<unknown, { id: unknown; text: string }>();

  /** Takes any event of the log, and keeps what it says about the latest response. */
  read(event: unknown): void {
    const [type, data] = [dig(event, "type"), dig(event, "data")];
    if (type === "assistant/chunk") this.add(dig(data, "chunk", "type"), dig(data, "chunk"));
    if (type === "tool-call-chunks") this.add(type, data);
    // From version 2 the chunks are inside the message that they made.
    const embedded = type === "assistant/message" ? dig(data, "stream") : undefined;
    if (type === "step/start" || Array.isArray(embedded)) {
      this.calls.clear();
      this.finish = undefined;
    }
    for (const chunk of listOf(embedded).map((record) => dig(record, "chunk") ?? record))
      this.add(dig(chunk, "type"), chunk);
  }

  /** Takes a chunk, or a run of deltas that the log has packed into one record. */
  private add(type: unknown, chunk: unknown): void {
    const index = dig(chunk, "index");
    switch (type) {
      case "block-start":
        // A request that is tried again streams its blocks again.
        this.calls.delete(index);
        break;
      case "tool-call-delta":
        this.extend(index, dig(chunk, "id"), textOf(dig(chunk, "argumentsDelta")) ?? "");
        break;
      case "tool-call-chunks":
        this.extend(index, dig(chunk, "id"), listOf(dig(chunk, "args")).map(textOf).join(""));
        break;
      case "block-end":
        // The call runs under this id, which a plugin may have changed.
        if (this.calls.has(index)) this.extend(index, dig(chunk, "block", "id"), "");
        break;
      case "finish":
        this.finish = dig(chunk, "reason", "kind");
    }
  }

  /** The text of the first call with this id that has not been taken yet. */
  take(id: string | undefined): string | undefined {
    const [index, call] = [...this.calls].find(([, each]) => each.id === id) ?? [];
    this.calls.delete(index);
    return call?.text;
  }

  private extend(index: unknown, id: unknown, piece: string): void {
    const before = this.calls.get(index);
    this.calls.set(index, { id: textOf(id) ?? before?.id, text: (before?.text ?? "") + piece });
  }
}
