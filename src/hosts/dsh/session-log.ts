import type { LogFacts } from "../../schemas/session-log.ts";
import { schemasOfTools } from "../../schemas/tool-lists.ts";
import { linesWith } from "../../util/log-chunks.ts";
import { dig, textOf, tryParse } from "../../util/values.ts";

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

export function resultCallId(event: unknown): unknown {
  return dig(event, "type") === "tool/result" ? dig(event, "data", "message", "source", "callId") : undefined;
}
