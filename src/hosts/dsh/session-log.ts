// Reads DSH's session log. Behind a bridge it is the only source of schemas, raw arguments and earlier results.

import { identityOf } from "../../engine/identity.ts";
import { MAX_PAYLOAD_BYTES } from "../../engine/limits.ts";
import type { Call } from "../../engine/types.ts";
import { wasBlockedByUs } from "../../session/notes.ts";
import type { LogFacts } from "../../state/schemas/session-log.ts";
import { schemasOfTools } from "../../state/schemas/tool-lists.ts";
import { linesWith, readLogChunks } from "../../util/log-chunks.ts";
import { bytesIn } from "../../util/read.ts";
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

/** How much of the log's end is read, in growing steps. The call is among the last events, but may itself be large. */
const TAIL_BYTES = [8 * 1024, 64 * 1024, 1024 * 1024, MAX_PAYLOAD_BYTES];

function callsInEvent(event: unknown): unknown[] {
  const data = dig(event, "data");
  if (dig(event, "type") === "assistant/message") return listOf(dig(data, "message", "content"));
  return dig(event, "type") === "tool/call" ? [data] : [];
}

/**
 * The raw arguments of a call, from the end of the session log. Some providers use an id again, so before the call
 * runs, a logged one that already has its result is an earlier call.
 */
export async function findLoggedArguments(
  path: string,
  id: string,
  tool: string,
  hasNotRun: boolean,
): Promise<string | undefined> {
  const size = bytesIn(path);
  for (const tail of hasNotRun ? TAIL_BYTES.slice(0, -1) : TAIL_BYTES) {
    let found: string | undefined;
    let answered = false;
    for await (const { lines } of readLogChunks(path, Math.max(0, size - tail), size)) {
      for (const line of linesWith(lines, JSON.stringify(id))) {
        const event = tryParse(line);
        answered ||= resultIn(event)?.id === id;
        const call = callsInEvent(event).find(
          (each) => (dig(each, "callId") ?? dig(each, "id")) === id && dig(each, "name") === tool,
        );
        const text = dig(call, "arguments");
        if (typeof text === "string") [found, answered] = [text, false];
      }
    }
    if (found !== undefined) return hasNotRun && answered ? undefined : found;
    if (tail >= size) break;
  }
  return undefined;
}

/** A model repeats a blocked call within a few steps, in each of which the log holds the call's text several times. */
async function recentEvents(path: string, callLength: number): Promise<unknown[]> {
  const size = bytesIn(path);
  const events: unknown[] = [];
  for await (const { lines } of readLogChunks(path, Math.max(0, size - 256 * 1024 - 32 * callLength), size))
    for (const line of linesWith(lines))
      if (/"(?:tool\/|step\/start|assistant\/message)/.test(line)) events.push(tryParse(line));
  return events;
}

/** The events that the model has been told of: all but those of a step whose calls are still being run. */
function eventsShownToModel(events: unknown[]): unknown[] {
  const start = events.findLastIndex((event) => dig(event, "type") === "step/start");
  const step = events.slice(start + 1);
  const reply = step.find((event) => dig(event, "type") === "assistant/message");
  const calls = callsInEvent(reply).filter((block) => dig(block, "type") === "tool-call");
  return start < 0 || (reply && step.filter(resultIn).length >= calls.length) ? events : events.slice(0, start);
}

export async function hasSeenResult(path: string, callId: string): Promise<boolean> {
  const events = await recentEvents(path, 0);
  const seen = eventsShownToModel(events);
  return (
    seen === events ||
    seen.some((event) => resultIn(event)?.id === callId || dig(event, "data", "subCallId") === callId)
  );
}

/** How often the end of the session's log shows that the model saw this same call blocked. */
export async function countBlocks(path: string, call: Call): Promise<number> {
  const identity = identityOf(call);
  const isSame = (tool: unknown, text: unknown): boolean =>
    tool === call.tool && identityOf({ tool, arguments: String(text || "{}") }) === identity;
  const isOurBlock = (content: unknown): boolean => wasBlockedByUs(dig(listOf(content)[0], "text"));
  const unanswered = new Set<unknown>();
  let count = 0;
  for (const event of eventsShownToModel(await recentEvents(path, call.arguments.length))) {
    const [type, data, result] = [dig(event, "type"), dig(event, "data"), resultIn(event)];
    if (type === "tool/call" && isSame(dig(data, "name"), dig(data, "arguments"))) unanswered.add(dig(data, "callId"));
    if (result && unanswered.delete(result.id) && isOurBlock(result.content)) count++;
    // A call that a program makes in Code Mode is logged with its result, in one event.
    const isFromCode = type === "tool/code-dispatch" || type === "tool/ptc-dispatch";
    if (
      isFromCode &&
      isOurBlock(dig(data, "content")) &&
      isSame(dig(data, "name"), JSON.stringify(dig(data, "arguments")))
    )
      count++;
  }
  return count;
}

/** What the log shows of one response's stream. It holds a call's text as sent, before any adapter or plugin changed it. */
export class LoggedStream {
  /** DSH's word for why the response ended. */
  finish: unknown;
  private readonly calls = new Map<unknown, { id: unknown; text: string }>();

  /** Takes a chunk, or a run of deltas that the log has packed into one record. */
  add(type: unknown, chunk: unknown): void {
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
