// Asks an MCP server for its tools, over stdio or HTTP.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import {
  Client,
  ProtocolError,
  ProtocolErrorCode,
  ReadBuffer,
  SdkHttpError,
  type StandardSchemaV1,
  StreamableHTTPClientTransport,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { causeOf } from "../../util/files.ts";
import { onInterrupt } from "../../util/process.ts";
import { dig } from "../../util/values.ts";
import { VERSION } from "../../version.ts";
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

export type McpServer = { command: string; args: string[] } | { url: URL; headers: Headers };

const MAX_PAGES = 1000;
const CLOSE_MILLISECONDS = 1000;
const LONGEST_CAUSE = 800;
/** The HTTP statuses with which a server that has no `initialize` method may answer it. */
const REFUSING_STATUSES = [400, 404, 405];

/** The client's own schema for a page refuses the whole list over one odd tool. */
const ANY_RESULT: StandardSchemaV1 = {
  "~standard": { version: 1, vendor: "tool-repair", validate: (value) => ({ value }) },
};

/** Leaves out arguments, headers and the URL's path, any of which may hold a secret. */
export function serverLabel(server: McpServer): string {
  return `MCP server ${"url" in server ? server.url.origin : server.command}`;
}

function connectionTo(server: McpServer): Connection {
  if (!("url" in server)) return startServer(server.command, server.args);
  const transport = new StreamableHTTPClientTransport(server.url, { requestInit: { headers: server.headers } });
  return {
    transport,
    async close(): Promise<void> {
      await Promise.race([transport.terminateSession().catch(() => {}), sleep(CLOSE_MILLISECONDS)]);
      await transport.close();
    },
  };
}

/**
 * The protocol allows an empty string as a cursor, so it is followed. Some servers use it to mean the end: they then
 * refuse it or start over, and the list is taken as complete.
 */
async function listAllPages(client: Client, timeout: number): Promise<unknown[]> {
  const tools = new Map<string, unknown>();
  const followed = new Set<string>();
  for (let cursor: string | undefined; followed.size < MAX_PAGES; followed.add(cursor)) {
    const params = cursor === undefined ? {} : { cursor };
    const page = await client.request({ method: "tools/list", params }, ANY_RESULT, { timeout }).catch((error) => {
      if (cursor === "" && error?.code === ProtocolErrorCode.InvalidParams) return { tools: [] };
      throw error;
    });
    const [listed, next] = [dig(page, "tools"), dig(page, "nextCursor")];
    if (!Array.isArray(listed)) throw new Error("its answer to tools/list has no list of tools");
    for (const tool of listed) tools.set(JSON.stringify(tool), tool);
    if (typeof next !== "string" || (followed.has(next) && followed.has(""))) return [...tools.values()];
    if (followed.has(next)) throw new Error("its list of tools never ends: a page cursor came twice");
    cursor = next;
  }
  throw new Error(`its list of tools has more than ${MAX_PAGES} pages`);
}

const isRefusal = (error: unknown): boolean =>
  error instanceof ProtocolError || (error instanceof SdkHttpError && REFUSING_STATUSES.includes(error.status));

/**
 * Starts with `initialize`, because some older servers exit or fall silent on any other first request. A server that
 * refuses it is asked again, on a new connection, which revision it speaks.
 */
async function listTools(
  server: McpServer,
  deadline: Promise<never>,
  timeout: number,
  negotiates = false,
): Promise<unknown[]> {
  const connection = connectionTo(server);
  const inTime = <T>(work: Promise<T>): Promise<T> => Promise.race([connection.lost ?? deadline, deadline, work]);
  const mode = negotiates ? "auto" : "legacy";
  const client = new Client({ name: "tool-repair", version: VERSION }, { versionNegotiation: { mode } });
  let connected = false;
  try {
    await inTime(client.connect(connection.transport, { timeout }));
    connected = true;
    return await inTime(listAllPages(client, timeout));
  } catch (error) {
    if (connected || negotiates || !isRefusal(error)) throw error;
  } finally {
    await connection.close();
  }
  return listTools(server, deadline, timeout, true);
}

/** The definitions of a server's tools. `seconds` bounds the whole exchange. */
export async function listServerTools(server: McpServer, seconds: number): Promise<unknown[]> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const deadline = new Promise<never>((_resolve, reject) => {
    const cause = `no complete answer within ${seconds} s; --timeout allows more`;
    timer = setTimeout(() => reject(new Error(cause)), seconds * 1000);
  });
  try {
    // The SDK's own timeout is set later than ours, because our message says what to do.
    return await listTools(server, deadline, seconds * 2000);
  } catch (error) {
    const status = error instanceof SdkHttpError ? `HTTP ${error.status}: ` : "";
    throw new Error(`${serverLabel(server)}: ${status}${(error as Error).message.slice(0, LONGEST_CAUSE)}`);
  } finally {
    clearTimeout(timer);
  }
}
