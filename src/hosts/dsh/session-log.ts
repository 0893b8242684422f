// Reads DSH's session log. Behind a bridge it is the only source of schemas, raw arguments and earlier results. DSH writes
// it before each request and each tool run, and otherwise on a timer of 200 ms, which keeps running while a hook does.

import { MAX_PAYLOAD_BYTES } from "../../engine/errors.ts";
import type { Call, Reply } from "../../engine/types.ts";
import type { ToolResult } from "../../session/turn.ts";
import type { LogFacts } from "../../state/schemas/session-log.ts";
import { schemasOfTools } from "../../state/schemas/tool-lists.ts";
import { bytesIn } from "../../util/files.ts";
import { linesWith, readLogChunks } from "../../util/lines.ts";
import { contentText, dig, listOf, textOf, tryParse } from "../../util/values.ts";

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

/** How much of the log's end is read, in growing steps. What is needed is among the last events, but may be large. */
const TAIL_BYTES = [8 * 1024, 32 * 1024, 96 * 1024, 256 * 1024, 1024 * 1024, MAX_PAYLOAD_BYTES];
const POLL_MILLISECONDS = 3;
const MAX_WAIT_MILLISECONDS = 2000;
/** Most lines are pieces of streamed text, which need not be parsed. */
const NEEDED_LINE = /"(?:tool[/-]|step\/start|turn\/start|(?:assistant|user)\/message|finish")/;

/** One request to the model, its reply, and the results of the reply's calls. */
export interface Step {
  /** False for the oldest step that was read, if its start was not. */
  hasStart: boolean;
  /** Whether the user has spoken since the step before. */
  followsPrompt: boolean;
  /** The messages that were added to the conversation for this request. */
  messages: string[];
  reply?: Reply;
  model?: string | undefined;
  calls: StepCall[];
}

/** `arguments` is the text as the model sent it. */
export interface StepCall extends Call {
  /** The arguments after DSH's adapter has read them. The pi-ai adapter closes cut-off text, and turns bad JSON into `{}`. */
  runsWith: string;
  /** Missing while the call waits or runs. */
  result?: ToolResult;
}

export const isRunningCalls = ({ calls }: Step): boolean => calls.some(({ result }) => !result);

const ofType = (blocks: unknown, type: string): unknown[] =>
  listOf(blocks).filter((each) => dig(each, "type") === type);

/** Joins blocks as the bridges do for a payload. */
function textIn(blocks: unknown, type = "text"): string {
  return ofType(blocks, type).map(contentText).join("");
}

class StepReader {
  readonly steps: Step[] = [];
  private step = this.addStep(false);
  private readonly stream = new LoggedStream();
  private isNewTurn = false;

  read(event: unknown): void {
    const data = dig(event, "data");
    this.stream.read(event);
    switch (dig(event, "type")) {
      case "turn/start":
        this.isNewTurn = true;
        break;
      case "step/start":
        this.step = this.addStep(true);
        this.step.followsPrompt = this.isNewTurn;
        this.isNewTurn = false;
        break;
      case "user/message":
        this.step.messages.push(contentText(dig(data, "content")));
        this.step.followsPrompt ||= dig(data, "source", "kind") === "user";
        break;
      case "assistant/message":
        this.readReply(dig(data, "message"));
        break;
      case "tool/call":
        // The reply has listed the call already, unless the reply lies before the part that was read.
        if (!this.unanswered(dig(data, "callId"))) this.addCall(dig(data, "callId"), data);
        break;
      case "tool/result":
        this.readResult(event);
        break;
      case "tool/code-dispatch":
      case "tool/ptc-dispatch": {
        // A call that a program makes in Code Mode is logged with its result, in one event.
        const fields = { name: dig(data, "name"), arguments: JSON.stringify(dig(data, "arguments")) };
        const result = { text: contentText(dig(data, "content")), failed: dig(data, "isError") === true };
        this.addCall(dig(data, "subCallId"), fields).result = result;
      }
    }
  }

  private addStep(hasStart: boolean): Step {
    const step = { hasStart, followsPrompt: false, messages: [], calls: [] };
    this.steps.push(step);
    return step;
  }

  private readReply(message: unknown): void {
    // A step has one reply, so a second one shows that a step has begun even if the log does not say so.
    if (this.step.reply && !this.step.hasStart) this.step = this.addStep(false);
    const blocks = dig(message, "content");
    const cutOff = this.stream.finish === "max-tokens";
    this.step.reply = { content: textIn(blocks), reasoning: textIn(blocks, "reasoning"), cutOff };
    this.step.model = textOf(dig(message, "source", "model"));
    for (const block of ofType(blocks, "tool-call")) this.addCall(dig(block, "id"), block);
  }

  private addCall(callId: unknown, fields: unknown): StepCall {
    const id = textOf(callId);
    const runsWith = textOf(dig(fields, "arguments")) ?? "{}";
    // Without the step's start, the first pieces of the streamed text may be missing.
    const streamed = this.step.hasStart ? this.stream.take(id) : undefined;
    const call = { id, tool: textOf(dig(fields, "name")) ?? "", arguments: streamed || runsWith, runsWith };
    this.step.calls.push(call);
    return call;
  }

  private readResult(event: unknown): void {
    const { id, content, isError } = resultIn(event) ?? {};
    const call = this.unanswered(id);
    if (call) call.result = { text: textIn(content), failed: isError === true };
  }

  private unanswered(id: unknown): StepCall | undefined {
    return this.step.calls.find((call) => call.id === textOf(id) && !call.result);
  }
}

/** The steps in the last `bytes` of the log, the oldest first. There is always one, which is empty if the log is. */
export async function readTail(path: string, bytes: number): Promise<Step[]> {
  const size = bytesIn(path);
  const reader = new StepReader();
  try {
    for await (const { lines } of readLogChunks(path, Math.max(0, size - bytes), size))
      for (const line of linesWith(lines)) if (NEEDED_LINE.test(line)) reader.read(tryParse(line));
  } catch {
    // A log that cannot be read shows nothing, and the call goes on as it would without us.
    return new StepReader().steps;
  }
  return reader.steps;
}

/** Reads back from the log's end until the steps are enough, so that the cost does not depend on what lies before them. */
export async function readSteps(
  path: string,
  isEnough: (steps: Step[], bytesRead: number) => boolean,
  leastBytes = 0,
): Promise<Step[]> {
  let steps: Step[] = [];
  for (const bytes of TAIL_BYTES.filter((each) => each >= leastBytes)) {
    steps = await readTail(path, bytes);
    if (isEnough(steps, bytes) || bytes >= bytesIn(path)) break;
  }
  return steps;
}

/** The step that DSH is at. Waits a bounded time for the log to show what `isReady` asks for. */
export async function currentStep(path: string, isReady: (step: Step) => boolean): Promise<Step> {
  const deadline = performance.now() + MAX_WAIT_MILLISECONDS;
  for (;;) {
    const size = bytesIn(path);
    const step = (await readSteps(path, (steps) => steps.length > 1)).at(-1) as Step;
    // DSH logs a step's start before it asks the model, so a log without one is not being written.
    if (isReady(step) || !step.hasStart) return step;
    do {
      if (performance.now() > deadline) return step;
      await Bun.sleep(POLL_MILLISECONDS);
    } while (bytesIn(path) === size);
  }
}
