// Uses each export once, and prints what came of it.
import { createSession, repairEdit, repairReply, repairToolCall } from "tool-repair";
import { toolRepairMiddleware } from "tool-repair/ai-sdk";

// As on an edge runtime.
if (process.argv[2] === "edge") delete process.getBuiltinModule;

const properties = { files: { type: "array", items: { type: "string", pattern: "^(\\w+-?)+$" } } };
const tools = [{ name: "stage", schema: { type: "object", properties } }];
const call = { tool: "stage", arguments: '{"files":"a"}' };
const leak = '<tool_call>{"name": "stage", "arguments": {"files": "a"}}</tool_call>';
const session = createSession({ tools });
const { status, reason } = repairToolCall({ ...call, tools });
const decision = await session.beforeCall(call);
await session.afterCall(decision, "Staged.");
const results = {
  status,
  reason,
  action: decision.action,
  cutOff: (await session.beforeCall({ tool: "stage", arguments: '{"files":["a' }, { cutOff: true })).action,
  leak: repairReply({ content: leak, tools }).status,
  stall: (await session.onReply({ content: "" })).action,
  edit: repairEdit({ text: "a {\n\tb\n}\n", oldText: "a {\n  b", newText: "a {\n  c" }).status,
  middleware: typeof toolRepairMiddleware().wrapStream,
};
console.log(JSON.stringify(results));
