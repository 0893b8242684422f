import type { LogFacts } from "../../state/schemas/session-log.ts";
import { type NamedSchema, schemasOfTools } from "../../state/schemas/tool-lists.ts";
import { linesWith } from "../../util/log-chunks.ts";
import { dig, listOf, textOf, tryParse } from "../../util/values.ts";

/** The transcript's format is undocumented, so a record of any other shape is passed over. */
export function schemasInRecord(record: unknown): NamedSchema[] {
  if (dig(record, "type") === "api-request-shape") return schemasOfTools(dig(record, "shape", "tools"));
  const attachment = dig(record, "attachment");
  if (dig(attachment, "type") === "deferred_tools_record") return schemasOfTools(dig(attachment, "entries"));
  if (dig(attachment, "type") !== "prompt_snapshot") return [];
  const tools = listOf(dig(attachment, "tools"));
  return schemasOfTools(
    tools.map((tool) => ({
      name: dig(tool, "name") ?? dig(tool, "schema", "name"),
      input_schema: dig(tool, "schema", "input_schema"),
    })),
  );
}

export function modelInRecord(record: unknown): string | undefined {
  const model = dig(record, "type") === "assistant" ? textOf(dig(record, "message", "model")) : undefined;
  return model === "<synthetic>" ? undefined : model;
}

export function learnFromTranscript(lines: Buffer, facts: LogFacts): void {
  for (const line of linesWith(lines, '"input_schema"')) {
    for (const [tool, schema] of schemasInRecord(tryParse(line))) facts.tools.set(tool, schema);
  }
  const lastReply = lines.lastIndexOf('"assistant"');
  if (lastReply < 0) return;
  const [line = ""] = linesWith(lines.subarray(lines.lastIndexOf("\n", lastReply) + 1), '"assistant"');
  facts.model = modelInRecord(tryParse(line)) ?? facts.model;
}

/** A subagent has a transcript of its own, with its own tools, though its hooks are given the parent's. */
export function transcriptsOf(main: string | undefined, agent: string | undefined): string[] {
  if (main === undefined) return [];
  return agent && /^[\w-]+$/.test(agent)
    ? [`${main.replace(/\.jsonl$/, "")}/subagents/agent-${agent}.jsonl`, main]
    : [main];
}
