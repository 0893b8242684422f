// Runs one task in both arms: a plain agent that talks to the server, and the same agent behind the proxy's pipeline.
import { buffer } from "node:stream/consumers";
import { createPipeline } from "../entries/proxy/pipeline.ts";
import type { Settings } from "../state/config/settings.ts";
import type { EventRecord, TelemetryRecord } from "../state/telemetry/record.ts";
import {
  assistantMessage,
  type ChatResponse,
  errorIn,
  localRequest,
  type Message,
  type ModelServer,
  replyIn,
  resultMessage,
} from "./model-server.ts";
import { isSolved, type Task } from "./tasks.ts";
import { CHAT_TOOLS, EVAL_HOST, Workspace } from "./workspace.ts";

/** For each task and arm. The proxy's own requests count too, so the guarded arm gets no more than the bare one. */
export const MOST_TASK_REQUESTS = 6;

export interface Cost {
  requests: number;
  inputTokens: number;
  outputTokens: number;
}

export interface ArmResult extends Cost {
  solved: boolean;
  /** The server's error, if one ended the task. */
  error?: string | undefined;
  /** The conversation from the task's prompt on. */
  messages: Message[];
}

export interface TaskResult {
  name: string;
  bare: ArmResult;
  guarded: ArmResult;
  /** The rules that acted in the guarded arm. */
  rules: string[];
}

type Send = (body: string) => Promise<ChatResponse>;

const EXAMPLE_CALL = { id: "call00000", tool: "read_file", arguments: '{"path": "TODO.md"}' };

/** Small models solve next to nothing without one worked example. */
const OPENING: readonly Message[] = [
  {
    role: "system",
    content: "You work on the user's files with your tools. When the task is done, answer in one short sentence.",
  },
  { role: "user", content: "What does TODO.md say?" },
  assistantMessage("", [EXAMPLE_CALL]),
  resultMessage(EXAMPLE_CALL, "Water the plants."),
  assistantMessage("It says to water the plants."),
];

/** One arm's requests to the model. */
class Arm {
  readonly cost: Cost = { requests: 0, inputTokens: 0, outputTokens: 0 };
  /** The proxy wanted one more request than the task has. It reports that as an error, but the server is not at fault. */
  hasRunOut = false;

  /** `responses` is shared by both arms, by the request's body, so that they differ only by what the proxy did. */
  constructor(
    readonly server: ModelServer,
    private readonly responses: Map<string, Promise<ChatResponse>>,
  ) {}

  get hasRequestsLeft(): boolean {
    return this.cost.requests < MOST_TASK_REQUESTS;
  }

  readonly send: Send = async (body) => {
    this.hasRunOut = !this.hasRequestsLeft;
    if (this.hasRunOut) throw new Error("the task's requests are used up");
    this.cost.requests++;
    const pending = this.responses.get(body) ?? this.server.chat(body);
    this.responses.set(body, pending);
    const response = await pending;
    const reply = replyIn(response);
    this.cost.inputTokens += reply?.inputTokens ?? 0;
    this.cost.outputTokens += reply?.outputTokens ?? 0;
    return response;
  };
}

async function runAgent(task: Task, workspace: Workspace, arm: Arm, send: Send): Promise<ArmResult> {
  const messages: Message[] = [{ role: "user", content: task.prompt }];
  let answer = "";
  let error: string | undefined;
  while (arm.hasRequestsLeft) {
    const response = await send(arm.server.bodyOf([...OPENING, ...messages], CHAT_TOOLS));
    const reply = replyIn(response);
    if (!reply) {
      if (!arm.hasRunOut) error = errorIn(response);
      break;
    }
    messages.push(reply.message, ...reply.calls.map((call) => resultMessage(call, workspace.run(call))));
    answer = reply.text;
    if (reply.calls.length === 0) break;
  }
  return { solved: isSolved(task, workspace.files, answer), ...arm.cost, error, messages };
}

function rulesThatActed(record: TelemetryRecord | EventRecord): string[] {
  if (!("action" in record) || record.action === "passed") return [];
  if ("event" in record) return [record.event];
  const faults = [...(record.leak ? ["leaked-call"] : []), ...record.rules, ...(record.problems ?? [])];
  return record.action === "blocked" ? faults.map((fault) => `${fault} (blocked)`) : faults;
}

/** Puts the proxy's pipeline before `send`. Its records are kept in `rules`, and none is written. */
function throughProxy(send: Send, workspace: Workspace, rules: Set<string>, options: TaskOptions): Send {
  const exchange = createPipeline({
    upstream: options.upstream,
    settings: { ...options.settings, telemetry: true, keepArguments: false },
    host: EVAL_HOST,
    proxied: undefined,
    files: workspace.asSessionFiles(),
    showNotice: () => {},
    writeTelemetry(records) {
      for (const rule of records.flatMap(rulesThatActed)) rules.add(rule);
    },
    async forward({ body }) {
      const { status, text } = await send(body.toString());
      return { status, headers: new Headers({ "content-type": "application/json" }), body: new Blob([text]).stream() };
    },
  });
  return async (sent) => {
    const { status, body } = await exchange(localRequest("/chat/completions", sent, options.signal));
    return { status, text: new TextDecoder().decode(body instanceof Uint8Array ? body : await buffer(body)) };
  };
}

export interface TaskOptions {
  upstream: URL;
  settings: Settings;
  signal: AbortSignal;
}

/** Throws if the server can no longer be used, since that says nothing about either arm. */
export async function runTask(task: Task, server: ModelServer, options: TaskOptions): Promise<TaskResult> {
  const responses = new Map<string, Promise<ChatResponse>>();
  const [bareArm, guardedArm] = [new Arm(server, responses), new Arm(server, responses)];
  const bare = await runAgent(task, new Workspace(task.files), bareArm, bareArm.send);
  const [workspace, rules] = [new Workspace(task.files), new Set<string>()];
  const guarded = await runAgent(task, workspace, guardedArm, throughProxy(guardedArm.send, workspace, rules, options));
  // The proxy catches what a request of its own throws.
  await Promise.all(responses.values());
  return { name: task.name, bare, guarded, rules: [...rules] };
}
