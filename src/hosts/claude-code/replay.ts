import {
  answer,
  type LogFormat,
  type LoggedCall,
  type Replay,
  timeOf,
  unanswered,
} from "../../reports/scan/log-format.ts";
import type { LogFacts } from "../../schemas/session-log.ts";
import { dig, listOf, textOf, tryParse } from "../../util/values.ts";
import { projectsFolder } from "./folders.ts";
import { claudeCode } from "./host.ts";
import { modelInRecord, schemasInRecord, unparsedInput } from "./transcript.ts";

function sentText(input: unknown): string | undefined {
  const unparsed = unparsedInput(input);
  if (unparsed) return unparsed.whole ? unparsed.raw : undefined;
  return input === undefined ? "{}" : JSON.stringify(input);
}

/** The transcript keeps the input from before a command hook's rewrite, and the hook's answer beside it. */
function noteRewrite(attachment: unknown, open: LoggedCall[]): void {
  const stdout = dig(attachment, "hookEvent") === "PreToolUse" ? textOf(dig(attachment, "stdout")) : undefined;
  const input = stdout && dig(tryParse(stdout), "hookSpecificOutput", "updatedInput");
  const call = input ? unanswered(open, dig(attachment, "toolUseID")) : undefined;
  if (call) call.ranWith = JSON.stringify(input);
}

/** A forked session starts with a copy of its parent's records, which name the session that made them. */
function isInherited(record: unknown): boolean {
  const origin = dig(record, "requestSessionId") ?? dig(record, "forkedFrom", "sessionId");
  return origin !== undefined && origin !== dig(record, "sessionId");
}

class TranscriptReplay implements Replay {
  readonly facts: LogFacts = { tools: new Map() };

  read(record: unknown, open: LoggedCall[]): void {
    for (const [tool, schema] of schemasInRecord(record)) this.facts.tools.set(tool, schema);
    noteRewrite(dig(record, "attachment"), open);
    const type = dig(record, "type");
    // Records of other types repeat messages.
    if ((type !== "assistant" && type !== "user") || isInherited(record)) return;
    for (const block of listOf(dig(record, "message", "content"))) {
      if (dig(block, "type") === "tool_result")
        answer(open, dig(block, "tool_use_id"), dig(block, "content"), dig(block, "is_error"));
      const tool = dig(block, "name");
      if (dig(block, "type") !== "tool_use" || typeof tool !== "string") continue;
      open.push({
        session: textOf(dig(record, "sessionId")),
        id: textOf(dig(block, "id")),
        tool,
        time: timeOf(dig(record, "timestamp")),
        // Hooks are told the model that was asked for, which a gateway may answer under another name.
        model: textOf(dig(record, "requestedModel")) ?? modelInRecord(record),
        schema: this.facts.tools.get(tool),
        text: sentText(dig(block, "input")),
      });
    }
  }
}

export const claudeCodeTranscripts: LogFormat = {
  host: claudeCode,
  usualFolder: projectsFolder,
  recognises: (record) => typeof dig(record, "sessionId") === "string" && typeof dig(record, "type") === "string",
  start: () => new TranscriptReplay(),
};
