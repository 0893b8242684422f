import {
  answer,
  joinText,
  type LogFormat,
  type LoggedCall,
  type LoggedReply,
  type LoggingHost,
  RESULT_START,
  type Replay,
  timeOf,
  unanswered,
} from "../../reports/scan/log-format.ts";
import type { LogFacts } from "../../schemas/session-log.ts";
import { fingerprint } from "../../util/read.ts";
import { dig, isRecord, listOf, textOf, tryParse } from "../../util/values.ts";
import { projectsFolder } from "./folders.ts";
import { sentArguments } from "./sent-input.ts";
import { modelInRecord, schemasInRecord } from "./transcript.ts";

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

/** Some versions keep a subagent's messages inside its parent's `progress` records, with or without a file of their own. */
function unwrapProgress(record: unknown): unknown {
  const inner = dig(record, "type") === "progress" ? dig(record, "data", "message") : undefined;
  if (!isRecord(inner)) return record;
  return { sessionId: dig(record, "sessionId"), timestamp: dig(record, "timestamp"), ...inner, isSidechain: true };
}

function originOf(record: unknown): Pick<LoggedCall, "session" | "time" | "model"> {
  return {
    session: textOf(dig(record, "sessionId")),
    time: timeOf(dig(record, "timestamp")),
    // Hooks are told the model that was asked for, which a gateway may answer under another name.
    model: textOf(dig(record, "requestedModel")) ?? modelInRecord(record),
  };
}

const blocksOf = (record: unknown, type: string): unknown[] =>
  listOf(dig(record, "message", "content")).filter((block) => dig(block, "type") === type);

/** A block keeps its text under the name of its type. */
const textIn = (record: unknown, type: "text" | "thinking"): string => joinText(blocksOf(record, type), type);

class TranscriptReplay implements Replay {
  readonly facts: LogFacts = { tools: new Map() };
  /** Each block of a reply has a record of its own, so only the next reply shows that this one is whole. */
  private reply: (LoggedReply & { hasCall: boolean }) | undefined;

  read(outer: unknown, open: LoggedCall[], replies: LoggedReply[]): void {
    for (const [tool, schema] of schemasInRecord(outer)) this.facts.tools.set(tool, schema);
    noteRewrite(dig(outer, "attachment"), open);
    if (isInherited(outer)) return;
    const record = unwrapProgress(outer);
    const type = dig(record, "type");
    if (type === "assistant") this.readCalls(record, open);
    if (type === "user")
      for (const block of blocksOf(record, "tool_result"))
        answer(open, dig(block, "tool_use_id"), dig(block, "content"), dig(block, "is_error"));
    // Progress records hold only some of a reply's blocks.
    if (record !== outer) return;
    if (type === "assistant") this.readReply(record, replies);
    if (type === "user" && this.reply)
      this.reply.response ??= (textOf(dig(record, "message", "content")) ?? textIn(record, "text")).slice(
        0,
        RESULT_START,
      );
  }

  end(replies: LoggedReply[]): void {
    if (this.reply && !this.reply.hasCall) replies.push(this.reply);
    this.reply = undefined;
  }

  private readCalls(record: unknown, open: LoggedCall[]): void {
    const [origin, reply] = [originOf(record), textOf(dig(record, "message", "id"))];
    const isSubagent = dig(record, "isSidechain") === true || dig(record, "agentId") !== undefined;
    for (const block of blocksOf(record, "tool_use")) {
      const [tool, id, input = {}] = [dig(block, "name"), textOf(dig(block, "id")), dig(block, "input")];
      if (typeof tool !== "string") continue;
      const { arguments: text = JSON.stringify(input), lacks } = sentArguments(input) ?? {};
      const copyKey = isSubagent ? fingerprint(JSON.stringify([origin.session, reply, id, tool, text])) : undefined;
      open.push({ ...origin, id, tool, schema: this.facts.tools.get(tool), text, lacks, reply, copyKey });
    }
  }

  private readReply(record: unknown, replies: LoggedReply[]): void {
    const [id, stop] = [textOf(dig(record, "message", "id")), dig(record, "message", "stop_reason")];
    if (id === undefined || id !== this.reply?.id) this.end(replies);
    this.reply ??= { ...originOf(record), id, content: "", reasoning: "", cutOff: false, hasCall: false };
    this.reply.content += textIn(record, "text");
    this.reply.reasoning += textIn(record, "thinking");
    this.reply.cutOff ||= stop === "max_tokens";
    this.reply.hasCall ||= blocksOf(record, "tool_use").length > 0;
  }
}

export const claudeCodeTranscripts = (host: LoggingHost): LogFormat => ({
  host,
  usualFolder: projectsFolder,
  recognises: (record) => typeof dig(record, "sessionId") === "string" && typeof dig(record, "type") === "string",
  start: () => new TranscriptReplay(),
});
