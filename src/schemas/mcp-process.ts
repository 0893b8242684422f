import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";

const GRACE_MILLISECONDS = 500;
const KEPT_ERROR_CHARACTERS = 600;
const INTERRUPTS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export interface Connection {
  transport: Transport;
  /** Rejects if the server goes away by itself. */
  lost?: Promise<never>;
  close(): Promise<void>;
}

/**
 * Starts a stdio server in a process group of its own. The SDK's client transport ends only the process that it
 * started, which leaves the server itself running when that was `npx` or a shell.
 */
export function startServer(command: string, args: string[]): Connection {
  if (process.platform === "win32") {
    const transport = new StdioClientTransport({ command, args, env: process.env as Record<string, string> });
    return { transport, close: () => transport.close() };
  }
  const child = spawn(command, args, { detached: true });
  const signalGroup = (signal: NodeJS.Signals): void => {
    try {
      if (child.pid !== undefined) process.kill(-child.pid, signal);
    } catch {
      // The whole group has ended already.
    }
  };
  // Ctrl-C no longer reaches a process in another group.
  const onInterrupt = (): never => {
    signalGroup("SIGKILL");
    process.exit(1);
  };
  for (const signal of INTERRUPTS) process.on(signal, onInterrupt);

  let lastWords = "";
  child.stdin.on("error", () => {});
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    lastWords = (lastWords + text).slice(-KEPT_ERROR_CHARACTERS);
  });
  const ended = new Promise<string>((resolve) => {
    child.on("error", (error: NodeJS.ErrnoException) =>
      resolve(`it cannot be started (${error.code === "ENOENT" ? "no such command" : (error.code ?? error.message)})`),
    );
    child.on("close", (status, signal) =>
      resolve(`it ended (${signal ?? `status ${status}`}) before it answered\n${lastWords}`.trim()),
    );
  });
  return {
    // Despite its name, this is the SDK's framing over any pair of streams.
    transport: new StdioServerTransport(child.stdout, child.stdin),
    lost: ended.then((cause) => Promise.reject(new Error(cause))),
    async close(): Promise<void> {
      child.stdin.end();
      for (const signal of ["SIGTERM", "SIGKILL"] as const) {
        await Promise.race([ended, sleep(GRACE_MILLISECONDS)]);
        signalGroup(signal);
      }
      await Promise.race([ended, sleep(GRACE_MILLISECONDS)]);
      for (const signal of INTERRUPTS) process.off(signal, onInterrupt);
    },
  };
}
