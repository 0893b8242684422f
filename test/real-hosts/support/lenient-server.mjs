// A stdio MCP server whose schemas are stricter than itself: it refuses only a missing `id`, and echoes what it got.
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const inputSchema = {
  type: "object",
  properties: {
    id: { type: "string" },
    project: { type: "string", minLength: 3 },
    state: { type: "string", enum: ["open", "closed"] },
    assignee: { type: "string", enum: ["ann", "bob"], nullable: true },
    sprint: { type: "string", nullable: true, description: "The sprint, or null to take the ticket out of it." },
    priority: { type: "integer", minimum: 1, maximum: 5 },
    due: { type: "string", pattern: "^\\d{4}-\\d{2}-\\d{2}$" },
    labels: { type: "array", items: { type: "string" }, minItems: 1 },
    note: { type: "string" },
  },
  required: ["id", "project"],
  additionalProperties: false,
};

const server = new Server({ name: "lenient", version: "1.0.0" }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({
  tools: [{ name: "update", description: "Updates a ticket.", inputSchema }],
}));
server.setRequestHandler(CallToolRequestSchema, ({ params: { arguments: input = {} } }) => {
  const fields = Object.entries(input).map(([key, value]) => `${key}=${value}`);
  const text = input.id ? `updated ${fields.sort().join(" ")};` : "a ticket needs an id";
  return { content: [{ type: "text", text }], isError: !input.id };
});
await server.connect(new StdioServerTransport());
