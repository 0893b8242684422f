import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { PaginatedResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { VERSION } from "../version.ts";
import { type Connection, startServer } from "./mcp-process.ts";

export type McpServer = { command: string; args: string[] } | { url: URL; headers: Headers };

const MAX_PAGES = 1000;
const GOODBYE_MILLISECONDS = 1000;
const LONGEST_CAUSE = 800;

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
      await Promise.race([transport.terminateSession().catch(() => {}), sleep(GOODBYE_MILLISECONDS)]);
      await transport.close();
    },
  };
}

async function listAllPages({ transport }: Connection, timeout: number): Promise<unknown[]> {
  const client = new Client({ name: "tool-repair", version: VERSION });
  await client.connect(transport, { timeout });
  const pages: unknown[][] = [];
  const cursors = new Set<string>();
  let cursor: string | undefined;
  do {
    if (cursor && cursors.has(cursor)) throw new Error("its list of tools never ends: a page cursor came twice");
    if (pages.length === MAX_PAGES) throw new Error(`its list of tools has more than ${MAX_PAGES} pages`);
    if (cursor) cursors.add(cursor);
    // Not `listTools`, which refuses the whole list over one odd tool.
    const page = await client.request(
      { method: "tools/list", params: cursor ? { cursor } : {} },
      PaginatedResultSchema.extend({ nextCursor: PaginatedResultSchema.shape.nextCursor.nullable() }),
      { timeout },
    );
    if (!Array.isArray(page.tools)) throw new Error("its answer to tools/list has no list of tools");
    pages.push(page.tools);
    cursor = page.nextCursor ?? undefined;
  } while (cursor);
  return pages.flat();
}

/** The definitions of a server's tools. `seconds` bounds the whole exchange. */
export async function listServerTools(server: McpServer, seconds: number): Promise<unknown[]> {
  const connection = connectionTo(server);
  let timer: ReturnType<typeof setTimeout> | undefined;
  const late = new Promise<never>((_resolve, reject) => {
    const cause = `no complete answer within ${seconds} s; --timeout allows more`;
    timer = setTimeout(() => reject(new Error(cause)), seconds * 1000);
  });
  try {
    return await Promise.race([listAllPages(connection, seconds * 2000), late, connection.lost ?? late]);
  } catch (error) {
    const status = error instanceof StreamableHTTPError && Number(error.code) > 0 ? `HTTP ${error.code}: ` : "";
    throw new Error(`${serverLabel(server)}: ${status}${(error as Error).message.slice(0, LONGEST_CAUSE)}`);
  } finally {
    clearTimeout(timer);
    await connection.close();
  }
}
