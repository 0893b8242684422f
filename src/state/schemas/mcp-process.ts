import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { onInterrupt } from "../../util/process.ts";
import { causeOf } from "../../util/read.ts";
import { userEnvironment } from "../config/environment.ts";

const GRACE_MILLISECONDS = 500;
const KEPT_ERROR_CHARACTERS = 600;

export interface Connection {
  transport: Transport;
  /** Rejects if the server goes away by itself. */
  lost?: Promise<never>;
  close(): Promise<void>;
}

/** An MCP transport over a process that we started ourselves, using the SDK's message framing. */
function transportOver({ stdin, stdout }: ChildProcessWithoutNullStreams): Transport {
  const buffer = new ReadBuffer();
  const deliver = (): void => {
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (message === null) return;
        transport.onmessage?.(message);
      } catch {
        // Servers also print lines that are not messages.
      }
    }
  };
  const transport: Transport = {
    start: async () =>
      void stdout.on("data", (chunk: Buffer) => {
        try {
          buffer.append(chunk);
          deliver();
        } catch {
          // The line is longer than the SDK allows.
          transport.onclose?.();
        }
      }),
    send: async (message) => void stdin.write(serializeMessage(message)),
    close: async () => transport.onclose?.(),
  };
  return transport;
}

/**
 * Starts a stdio server in a process group of its own. The SDK's client transport ends only the process that it
 * started, which leaves the server itself running when that was `npx` or a shell.
 */
export function startServer(command: string, args: string[]): Connection {
  const env = userEnvironment();
  if (process.platform === "win32") {
    const transport = new StdioClientTransport({ command, args, env });
    return { transport, close: () => transport.close() };
  }
  const child = spawn(command, args, { detached: true, env });
  const signalGroup = (signal: NodeJS.Signals): void => {
    try {
      if (child.pid !== undefined) process.kill(-child.pid, signal);
    } catch {
      // The whole group has ended already.
    }
  };
  // Ctrl-C no longer reaches a process in another group.
  const stopListening = onInterrupt(() => {
    signalGroup("SIGKILL");
    process.exit(1);
  });

  let stderrTail = "";
  child.stdin.on("error", () => {});
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderrTail = (stderrTail + text).slice(-KEPT_ERROR_CHARACTERS);
  });
  const ended = new Promise<string>((resolve) => {
    child.on("error", (error: NodeJS.ErrnoException) =>
      resolve(`it cannot be started (${error.code === "ENOENT" ? "no such command" : causeOf(error)})`),
    );
    child.on("close", (status, signal) =>
      resolve(`it ended (${signal ?? `status ${status}`}) before it answered\n${stderrTail}`.trim()),
    );
  });
  return {
    transport: transportOver(child),
    lost: ended.then((cause) => Promise.reject(new Error(cause))),
    async close(): Promise<void> {
      child.stdin.end();
      for (const signal of ["SIGTERM", "SIGKILL"] as const) {
        await Promise.race([ended, sleep(GRACE_MILLISECONDS)]);
        signalGroup(signal);
      }
      await Promise.race([ended, sleep(GRACE_MILLISECONDS)]);
      stopListening();
    },
  };
}
