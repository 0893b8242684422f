// Reads the latest steps of a live session from the end of DSH's log. DSH writes its log before each request and each
// tool run, and otherwise on a timer of 200 ms, which keeps running while a hook does.
import { MAX_PAYLOAD_BYTES } from "../../engine/errors.ts";
import type { Call, Reply } from "../../engine/types.ts";
import type { ToolResult } from "../../session/turn.ts";
import { bytesIn } from "../../util/files.ts";
import { linesWith, readLogChunks } from "../../util/log-chunks.ts";
import { contentText, dig, listOf, textOf, tryParse } from "../../util/values.ts";
import { LoggedStream, resultIn } from "./session-log.ts";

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
): Promise<Step[]> {
  let steps: Step[] = [];
  for (const bytes of TAIL_BYTES) {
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
