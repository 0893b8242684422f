// The resident engine of a plugin that runs on Node or Bun: one `tool-repair repair` for all of the host's sessions.
import { type ChildProcessByStdio, spawn, spawnSync } from "node:child_process";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { meansDisabled } from "../../config/disabled.ts";
import type { CallDecision, ReplyDecision } from "../../session/decision.ts";
import {
  BINARY,
  type CallRequest,
  type ReplyRequest,
  readCallAnswer,
  readReplyAnswer,
  requestLine,
  TIMEOUT_MILLISECONDS,
} from "./messages.ts";

/** Shows that an engine answers, and has it load what a faulty call needs. Without a host it is not recorded. */
const FIRST_LINE = `${JSON.stringify({ tool: "ping", arguments: "{n: 1}", schema: { type: "object" } })}\n`;

/** These two would make the binary run as Bun itself, or load a project's file. */
function engineEnvironment(): NodeJS.ProcessEnv {
  const { BUN_OPTIONS: _options, BUN_BE_BUN: _beBun, ...others } = process.env;
  return others;
}

/** One process. It ends when its input closes, so it cannot outlive the host. */
class Engine {
  state: "starting" | "ready" | "ended" | "hung" = "starting";
  private readonly child: ChildProcessByStdio<Writable, Readable, null>;
  /** Answers come in the order of the requests. */
  private readonly waiting: ((line: string) => void)[] = [];

  constructor(readonly followsHang: boolean) {
    this.child = spawn(BINARY, ["repair"], {
      stdio: ["pipe", "pipe", "ignore"],
      env: engineEnvironment(),
      windowsHide: true,
    });
    const { child } = this;
    child.on("error", () => this.end("ended")).on("exit", () => this.end("ended"));
    child.stdin.on("error", () => {});
    createInterface({ input: child.stdout }).on("line", (line) => {
      if (this.state === "starting") this.state = "ready";
      this.waiting.shift()?.(line);
    });
    // The host must be free to exit. While a call waits, its timer keeps the host alive.
    for (const handle of [child, child.stdin, child.stdout]) (handle as Partial<Socket>).unref?.();
    this.ask(FIRST_LINE, false);
  }

  /** The answer's line, or the empty string if there is none in time. */
  ask(line: string, holdsHost = true): Promise<string> {
    return new Promise((resolve) => {
      const timer = setTimeout(() => this.end("hung"), TIMEOUT_MILLISECONDS);
      if (!holdsHost) timer.unref();
      this.waiting.push((answer) => {
        clearTimeout(timer);
        resolve(answer);
      });
      this.child.stdin.write(line);
    });
  }

  private end(state: "ended" | "hung"): void {
    if (this.state === "ended" || this.state === "hung") return;
    this.state = state;
    this.child.kill("SIGKILL");
    this.child.stdout.destroy();
    for (const answer of this.waiting.splice(0)) answer("");
  }
}

let engine: Engine | undefined;

export function isDisabled(): boolean {
  return meansDisabled(process.env.TOOL_REPAIR_DISABLE);
}

/** Starts an engine unless one runs. A plugin calls this as it loads, so that the first call need not wait. */
export function startEngine(): void {
  if (engine?.state === "starting" || engine?.state === "ready") return;
  try {
    engine = new Engine(engine?.state === "hung");
  } catch {
    engine = undefined;
  }
}

async function ask(request: CallRequest | ReplyRequest): Promise<string> {
  startEngine();
  // After a hang no call waits again until an engine has shown that it answers.
  if (!engine || (engine.followsHang && engine.state === "starting")) return "";
  const answer = await engine.ask(requestLine(request));
  if (engine?.state === "hung") startEngine();
  return answer;
}

/** Never rejects: a missing, crashed or slow engine lets the call through. */
export async function decideCall(request: CallRequest): Promise<CallDecision> {
  return readCallAnswer(await ask(request).catch(() => ""), request);
}

/** For a reply that has no call. Never rejects. */
export async function decideReply(request: ReplyRequest): Promise<ReplyDecision> {
  return readReplyAnswer(await ask(request).catch(() => ""), request);
}

/** For a seam where the host does not wait for a promise. It costs a process of its own. */
export function decideCallNow(request: CallRequest): CallDecision {
  if (engine?.followsHang && engine.state !== "ready") return readCallAnswer("", request);
  const { stdout } = spawnSync(BINARY, ["repair"], {
    input: requestLine(request),
    env: engineEnvironment(),
    encoding: "utf8",
    timeout: TIMEOUT_MILLISECONDS,
    killSignal: "SIGKILL",
    maxBuffer: Number.MAX_SAFE_INTEGER,
    windowsHide: true,
  });
  return readCallAnswer(stdout ?? "", request);
}
