// A stdio MCP server that speaks only the 2026-07-28 revision. Its second page lies behind an empty cursor.
import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const tool = (name) => ({ name, inputSchema: { type: "object" } });

function createServer() {
  const server = new Server({ name: "modern", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", ({ params }) =>
    params?.cursor === "" ? { tools: [tool("second")] } : { tools: [tool("first")], nextCursor: "" },
  );
  return server;
}

console.log("A line that is not a message.");
serveStdio(createServer, { legacy: "reject" });
