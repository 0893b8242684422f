// A stdio MCP server that validates nothing and appends each call to the file named by its first argument.
import { appendFileSync } from "node:fs";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const tools = [
  {
    name: "record",
    description: "Records its arguments.",
    inputSchema: {
      type: "object",
      properties: {
        label: { type: "string" },
        file_path: { type: "string" },
        tags: { type: "array", items: { type: "string" } },
        limit: { type: "integer" },
        parent: { type: ["string", "null"] },
        options: {
          type: "object",
          properties: { depth: { type: "integer" }, globs: { type: "array", items: { type: "string" } } },
        },
      },
      required: ["label"],
      additionalProperties: false,
    },
  },
  { name: "ping.v2", description: "Takes nothing.", inputSchema: { type: "object", properties: {} } },
];

const server = new Server({ name: "demo", version: "1.0.0" }, { capabilities: { tools: {} } });
// One tool a page, so that every client has to follow the cursor.
server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
  const page = Number(params?.cursor ?? 0);
  return { tools: [tools[page]], ...(page + 1 < tools.length && { nextCursor: String(page + 1) }) };
});
server.setRequestHandler(CallToolRequestSchema, ({ params }) => {
  appendFileSync(process.argv[2], `${JSON.stringify(params.arguments ?? {})}\n`);
  return { content: [{ type: "text", text: "recorded" }] };
});
await server.connect(new StdioServerTransport());
