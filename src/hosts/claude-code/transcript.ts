// Finds and reads Claude Code's transcripts. The hooks and the mod never see a request to the model, so the transcript
// is their source for schemas, the model's name, the conversation so far and the reason why a reply ended.
import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import type { HookCall } from "../../entries/hook/payload.ts";
import { userHome } from "../../state/config/environment.ts";
import type { LogFacts } from "../../state/schemas/session-log.ts";
import { type NamedSchema, schemasOfTools } from "../../state/schemas/tool-lists.ts";
import { bytesIn, listFolder } from "../../util/files.ts";
import { linesWith, readLogChunks } from "../../util/lines.ts";
import { contentText, dig, listOf, textOf, tryParse } from "../../util/values.ts";

export function claudeFolder(): string {
  return resolve(process.env.CLAUDE_CONFIG_DIR || join(userHome(), ".claude"));
}

export function projectsFolder(): string {
  return join(claudeFolder(), "projects");
}

/** The last result is cached, because a user can have hundreds of projects and the lookup runs for every call. */
let lastFound: string | undefined;

/** With `--no-session-persistence` there is none, and only cached and bundled schemas are left. */
export function findTranscript(session: string): string | undefined {
  if (!/^[\w-]+$/.test(session)) return undefined;
  const name = `${session}.jsonl`;
  if (lastFound && basename(lastFound) === name && existsSync(lastFound)) return lastFound;
  const projects = projectsFolder();
  lastFound = listFolder(projects)
    .map((project) => join(projects, project, name))
    .find((path) => existsSync(path));
  return lastFound;
}

/**
 * The transcript's format is undocumented, so a record of any other shape is passed over. A deferred MCP tool has a
 * schema there only once the model has searched for it, although it runs without that too.
 */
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

/** How much of the transcript's end is searched for a blocked call. A model repeats one within a few replies. */
const RECENT_BYTES = 4 * 1024 * 1024;

/** The `field` of each record of one type. */
async function* recordsIn(transcript: string, type: string, field: string, lastBytes: number): AsyncGenerator<unknown> {
  const size = bytesIn(transcript);
  if (size === 0) return;
  for await (const { lines } of readLogChunks(transcript, Math.max(0, size - lastBytes), size))
    for (const record of Array.from(linesWith(lines, `"${type}"`), tryParse))
      if (dig(record, "type") === type) yield dig(record, field);
}

/** The texts of the user's messages and of the tools' results, which the transcript also stores as user messages. */
export function historyIn(transcript = ""): Promise<string[]> {
  return Array.fromAsync(recordsIn(transcript, "user", "message", Number.POSITIVE_INFINITY), contentText);
}

/** The system prompt, and whatever else Claude Code attaches to the conversation. Each is given as JSON, and only once. */
export async function instructionsIn(transcript = ""): Promise<string[]> {
  const attachments = new Set<string>();
  for await (const attachment of recordsIn(transcript, "attachment", "attachment", Number.POSITIVE_INFINITY))
    attachments.add(JSON.stringify(attachment ?? ""));
  return [...attachments];
}

/** Whether another reply follows the one that made this call, if the transcript holds that one. */
export async function hasLaterReply(callId: string, transcript = ""): Promise<boolean | undefined> {
  const replies = await Array.fromAsync(recordsIn(transcript, "assistant", "message", RECENT_BYTES));
  const withCall = replies.findLast((reply) =>
    listOf(dig(reply, "content")).some((block) => dig(block, "id") === callId),
  );
  return withCall === undefined ? undefined : dig(withCall, "id") !== dig(replies.at(-1), "id");
}

/** Claude Code writes its transcript about every 100 ms, also while a hook runs. */
const LONGEST_WAIT_MILLISECONDS = 250;
const POLL_MILLISECONDS = 10;
/** Room for the records that follow the call's own. */
const TAIL_BYTES = 64 * 1024;

const FILE_WRITERS = ["Write", "Edit", "NotebookEdit"];
const LONG_CALL = 1000;

/** Waiting for the transcript takes several times as long as the check, so we wait only for calls like these. */
export function isLikelyToHitLimit({ tool, arguments: text }: HookCall): boolean {
  return FILE_WRITERS.includes(tool) || text.length >= LONG_CALL;
}

/**
 * Whether the transcript shows the call as the last of a reply that hit the token limit, or `undefined` if it does not
 * show the call yet. Each block of a reply is a record of its own.
 */
async function readEnding({ id: callId, arguments: text }: HookCall, transcript: string): Promise<boolean | undefined> {
  const size = bytesIn(transcript);
  let reply: unknown;
  let isLastCall = false;
  for await (const { lines } of readLogChunks(transcript, Math.max(0, size - TAIL_BYTES - 4 * text.length), size)) {
    if (!reply && !lines.includes(JSON.stringify(callId))) continue;
    for (const line of linesWith(lines, '"tool_use')) {
      const message = dig(tryParse(line), "message");
      for (const block of listOf(dig(message, "content"))) {
        const isCall = dig(block, "type") === "tool_use";
        if (isCall && dig(block, "id") === callId) [reply, isLastCall] = [message, true];
        else if (isCall && dig(message, "id") === dig(reply, "id")) isLastCall = false;
        // Providers reuse ids, so a call that has its result is an earlier one.
        else if (dig(block, "tool_use_id") === callId) reply = undefined;
      }
    }
  }
  return reply === undefined ? undefined : isLastCall && dig(reply, "stop_reason") === "max_tokens";
}

/** Whether a call that has not run yet is the last of a reply that hit the token limit. */
export async function isLastAtTokenLimit(call: HookCall, transcript: string, mayWait: boolean): Promise<boolean> {
  const deadline = Date.now() + (mayWait ? LONGEST_WAIT_MILLISECONDS : 0);
  if (call.id === undefined || bytesIn(transcript) === 0) return false;
  for (;;) {
    const isAtLimit = await readEnding(call, transcript);
    if (isAtLimit !== undefined || Date.now() >= deadline) return isAtLimit ?? false;
    await Bun.sleep(POLL_MILLISECONDS);
  }
}
