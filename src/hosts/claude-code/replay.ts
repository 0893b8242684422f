// Replays Claude Code's transcripts for `scan`.
import {
  contentText,
  joinText,
  type LogFormat,
  type LoggedReply,
  type LoggingHost,
  type LogOrigin,
  ofType,
  type Replay,
  type Timeline,
  timeOf,
} from "../../reports/scan/log-format.ts";
import { fingerprint } from "../../util/files.ts";
import { dig, isRecord, textOf, tryParse } from "../../util/values.ts";
import { sentArguments } from "./sent-input.ts";
import { modelInRecord, projectsFolder, schemasInRecord } from "./transcript.ts";

/** Claude Code's own words to the model. */
const INTERRUPTED = "[Request interrupted by user";
const NO_OUTPUT = "[Your previous response had no visible output";
const NOTHING_SAID = { content: "", reasoning: "", cutOff: false, isBroken: false, hasCall: false };

/** The transcript keeps the input from before a command hook's rewrite, and the hook's answer beside it. */
function noteRewrite(attachment: unknown, timeline: Timeline): void {
  const stdout = dig(attachment, "hookEvent") === "PreToolUse" ? textOf(dig(attachment, "stdout")) : undefined;
  const input = stdout && dig(tryParse(stdout), "hookSpecificOutput", "updatedInput");
  const call = input ? timeline.unanswered(dig(attachment, "toolUseID")) : undefined;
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

function originOf(record: unknown): LogOrigin {
  return {
    session: textOf(dig(record, "sessionId")),
    time: timeOf(dig(record, "timestamp")),
    // Hooks are told the model that was asked for, which a gateway may answer under another name.
    model: textOf(dig(record, "requestedModel")) ?? modelInRecord(record),
  };
}

const contentOf = (record: unknown): unknown => dig(record, "message", "content");

class TranscriptReplay implements Replay {
  /** Each block of a reply has a record of its own, so only what follows the reply shows that it is whole. */
  private reply: (Omit<LoggedReply, "type"> & { hasCall: boolean }) | undefined;
  private model: string | undefined;

  constructor(private readonly timeline: Timeline) {}

  read(outer: unknown): void {
    for (const [tool, schema] of schemasInRecord(outer)) this.timeline.facts.tools.set(tool, schema);
    noteRewrite(dig(outer, "attachment"), this.timeline);
    if (isInherited(outer)) return;
    const record = unwrapProgress(outer);
    const type = dig(record, "type");
    const results = ofType(contentOf(record), "tool_result");
    for (const block of results)
      this.timeline.answer(dig(block, "tool_use_id"), dig(block, "content"), dig(block, "is_error"));
    // Progress records hold only some of a reply's blocks.
    if (type === "assistant" && record === outer) this.readReply(record);
    if (type === "assistant") this.readCalls(record);
    if (type === "user" && record === outer && results.length === 0) this.readMessage(record);
  }

  end(): void {
    if (this.reply && !this.reply.hasCall) this.timeline.addReply(this.reply);
    this.reply = undefined;
  }

  private readMessage(record: unknown): void {
    const [origin, text] = [originOf(record), contentText(contentOf(record))];
    if (this.reply && text.startsWith(INTERRUPTED)) this.reply.isBroken = true;
    // An empty reply leaves no record of its own.
    if (text.startsWith(NO_OUTPUT) && this.reply?.hasCall !== false)
      this.reply = { ...origin, ...NOTHING_SAID, id: undefined, model: this.model };
    this.end();
    this.timeline.addMessage(origin.session, text, dig(record, "isMeta") !== true);
  }

  private readCalls(record: unknown): void {
    const [origin, reply] = [originOf(record), textOf(dig(record, "message", "id"))];
    const isSubagent = dig(record, "isSidechain") === true || dig(record, "agentId") !== undefined;
    for (const block of ofType(contentOf(record), "tool_use")) {
      const [tool, id, input = {}] = [dig(block, "name"), textOf(dig(block, "id")), dig(block, "input")];
      if (typeof tool !== "string") continue;
      const { arguments: text = JSON.stringify(input), lacks } = sentArguments(input) ?? {};
      const copyKey = isSubagent ? fingerprint(JSON.stringify([origin.session, reply, id, tool, text])) : undefined;
      this.timeline.addCall({ ...origin, id, tool, arguments: text, lacks, reply, copyKey });
    }
  }

  private readReply(record: unknown): void {
    const [id, stop] = [textOf(dig(record, "message", "id")), dig(record, "message", "stop_reason")];
    if (id === undefined || id !== this.reply?.id) this.end();
    // Claude Code logs messages of its own, such as an API error, as replies of this model.
    if (dig(record, "message", "model") === "<synthetic>") return;
    this.reply ??= { ...originOf(record), ...NOTHING_SAID, id };
    this.model = this.reply.model ?? this.model;
    this.reply.content += joinText(contentOf(record), "text");
    this.reply.reasoning += joinText(contentOf(record), "thinking", "thinking");
    this.reply.cutOff ||= stop === "max_tokens";
    this.reply.isBroken = stop === null || stop === "refusal";
    this.reply.hasCall ||= ofType(contentOf(record), "tool_use").length > 0;
  }
}

export const claudeCodeTranscripts = (host: LoggingHost): LogFormat => ({
  host,
  usualFolders: () => [projectsFolder()],
  recognises: (record) => typeof dig(record, "sessionId") === "string" && typeof dig(record, "type") === "string",
  start: (timeline) => new TranscriptReplay(timeline),
});
