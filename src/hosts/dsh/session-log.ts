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
