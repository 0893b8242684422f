// The one `tool-repair repair` process that serves all sessions of a plugin's host: where its binary is, how a line
// gets to it, and what happens when it crashes or hangs. Claude Code's mod has no Node APIs, so this file uses none.
import type { Mode } from "../../state/config/settings.ts";
import { tryParse, unlessRejected } from "../../util/values.ts";
import type { Request } from "./request.ts";

/** `install` writes this as the first line of each plugin. */
declare const TOOL_REPAIR_WIRING: { binary?: string; mode?: Mode; version?: string } | undefined;

const wiring = typeof TOOL_REPAIR_WIRING === "undefined" ? {} : TOOL_REPAIR_WIRING;

/** Longer than the engine's own time limit. After it, the call goes on as it was sent. */
const TIMEOUT_MILLISECONDS = 4000;

const ABSOLUTE_PATH = /^(?:[\\/]|[A-Za-z]:[\\/])/;

/**
 * The paths at which a plugin looks for the binary, in order. A plugin that is installed in a project names no binary,
 * so that it can be committed. The project must not be able to supply its own binary, so relative folders on the PATH
 * and those inside the project are left out.
 */
export function binaryPaths(variables: Readonly<Record<string, string | undefined>>, project: string): string[] {
  if (wiring.binary !== undefined) return [wiring.binary];
  const onWindows = !project.startsWith("/");
  const home = (onWindows ? variables.USERPROFILE : variables.HOME) ?? "";
  const state = (variables.TOOL_REPAIR_HOME || "~/.tool-repair").replace(/^~(?=$|[\\/])/, () => home || "~");
  const inside = project + (onWindows ? "\\" : "/");
  const onPath = (variables.PATH ?? "").split(onWindows ? ";" : ":");
  return [`${state}/bin`, ...onPath.filter((folder) => folder !== project && !folder.startsWith(inside))]
    .filter((folder) => ABSOLUTE_PATH.test(folder))
    .map((folder) => `${folder}/tool-repair${onWindows ? ".exe" : ""}`);
}

export function requestLine(request: Request): string {
  // All schemas together can be megabytes, and the others are needed only when the called tool is not on offer.
  const called = "tool" in request ? request.tools?.find(({ name }) => name === request.tool) : undefined;
  const tools = called ? [called] : request.tools;
  const config = { mode: wiring.mode, ...(request.config as object) };
  return `${JSON.stringify({ defaultMode: "assist", ...request, tools, config })}\n`;
}

export interface EngineProcess {
  send(text: string): void;
  kill(): void;
}

/** Starts `tool-repair repair`. It must also call `onEnd` if the process cannot be started. */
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
      (text) => this.readOutput(text),
      () => this.end("ended"),
    );
    // The first line gives the plugin's version, because the binary checks no calls for a plugin of another version.
    // Its answer shows that the process works. No call waits for that answer, so it must not keep the host alive.
    this.firstAnswer = this.ask(`${JSON.stringify({ pluginVersion: wiring.version ?? null })}\n`, false);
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

  private readOutput(text: string): void {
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

/** Keeps one process running, and starts another when that one has ended or hung. */
export class ResidentEngine {
  private connection: Connection | undefined;
  private previousHung = false;

  constructor(private readonly startProcess: StartProcess) {}

  /** Whether the running process has answered at least once. */
  get isReady(): boolean {
    return this.connection?.state === "ready";
  }

  /** Starts a process unless one runs. A plugin calls this as it loads, so that the first call need not wait. */
  start(): void {
    if (this.connection && !this.connection.isOver) return;
    this.previousHung = this.connection?.state === "hung";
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

  /** The parsed answer, or `undefined` if the engine is missing, has crashed or is too slow. Never rejects. */
  async ask(request: Request): Promise<unknown> {
    this.start();
    const { connection } = this;
    // After a hang, no call waits again until the new process has shown that it answers.
    if (!connection || (this.previousHung && !this.isReady)) return undefined;
    const line = await unlessRejected(() => connection.ask(requestLine(request)));
    if (connection.state === "hung") this.start();
    return tryParse(line ?? "");
  }
}
