// A plugin's one `tool-repair repair`, which serves all of its host's sessions. The plugin says how to start a process.
import type { CallDecision, ReplyDecision } from "../../session/decision.ts";
import { dig, textOf, tryParse } from "../../util/values.ts";
import {
  type CallRequest,
  GREETING,
  type ReplyRequest,
  type Request,
  type RequestContext,
  type ResultRequest,
  readCallAnswer,
  readReplyAnswer,
  requestLine,
} from "./messages.ts";

/** Above the engine's own time limit. Past it, the call goes on as sent. */
export const TIMEOUT_MILLISECONDS = 4000;

export interface EngineProcess {
  send(text: string): void;
  kill(): void;
}

/** Calls `onEnd` also if the process cannot be started. */
export type StartProcess = (onOutput: (text: string) => void, onEnd: () => void) => EngineProcess;

/** One process. It ends when its input closes, so it cannot outlive the host. */
class Connection {
  state: "starting" | "ready" | "ended" | "hung" = "starting";
  readonly firstAnswer: Promise<string>;
  private readonly process: EngineProcess;
  /** Answers come in the order of the requests. */
  private readonly waiting: ((line: string) => void)[] = [];
  private partialLine = "";

  constructor(start: StartProcess) {
    this.process = start(
      (text) => this.take(text),
      () => this.end("ended"),
    );
    // The answer shows that the process works. Nothing waits for it, so the host may exit.
    this.firstAnswer = this.ask(GREETING, false);
  }

  get isOver(): boolean {
    return this.state === "ended" || this.state === "hung";
  }

  /** The answer's line, or the empty string if there is none in time. */
  ask(line: string, keepsHostAlive = true): Promise<string> {
    return new Promise((resolve) => {
      const timer = setTimeout(() => this.end("hung"), TIMEOUT_MILLISECONDS);
      if (!keepsHostAlive) timer.unref?.();
      this.waiting.push((answer) => {
        clearTimeout(timer);
        resolve(answer);
      });
      this.process.send(line);
    });
  }

  private take(text: string): void {
    const [rest = "", ...starts] = text.split("\n");
    this.partialLine += rest;
    for (const start of starts) {
      if (this.state === "starting") this.state = "ready";
      this.waiting.shift()?.(this.partialLine);
      this.partialLine = start;
    }
  }

  private end(state: "ended" | "hung"): void {
    if (this.isOver) return;
    this.state = state;
    this.process.kill();
    for (const answer of this.waiting.splice(0)) answer("");
  }
}

/** Nothing here rejects: a missing, crashed or slow engine lets the call through. */
export class ResidentEngine {
  private connection: Connection | undefined;
  private followsHang = false;

  constructor(private readonly startProcess: StartProcess) {}

  get isReady(): boolean {
    return this.connection?.state === "ready";
  }

  /** After a hang, no call waits again until a new process has shown that it answers. */
  get isSuspect(): boolean {
    return this.followsHang && !this.isReady;
  }

  /** Starts a process unless one runs. A plugin calls this as it loads, so that the first call need not wait. */
  start(): void {
    if (this.connection && !this.connection.isOver) return;
    this.followsHang = this.connection?.state === "hung";
    try {
      this.connection = new Connection(this.startProcess);
    } catch {
      this.connection = undefined;
    }
  }

  /** Starts a process, and waits to see whether it answers. */
  async works(): Promise<boolean> {
    this.start();
    await this.connection?.firstAnswer;
    return this.isReady;
  }

  async beforeCall(request: CallRequest): Promise<CallDecision> {
    return readCallAnswer(await this.ask(request), request);
  }

  async onReply(request: ReplyRequest): Promise<ReplyDecision> {
    return readReplyAnswer(await this.ask(request), request);
  }

  async afterCall(request: ResultRequest): Promise<string | undefined> {
    return textOf(dig(tryParse(await this.ask(request)), "note"));
  }

  /** Has it recorded that a step of the plugin's own failed. */
  reportError({ host, session, model, config }: RequestContext, failedStep: string, errorName: string): void {
    void this.ask({ host, session, model, config, failedStep, errorName });
  }

  private ask(request: Request): Promise<string> {
    return this.send(request).catch(() => "");
  }

  private async send(request: Request): Promise<string> {
    this.start();
    const { connection } = this;
    if (!connection || this.isSuspect) return "";
    const answer = await connection.ask(requestLine(request));
    if (connection.state === "hung") this.start();
    return answer;
  }
}
