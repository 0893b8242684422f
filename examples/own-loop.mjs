// BASE_URL=http://localhost:11434/v1 MODEL=qwen3 node examples/own-loop.mjs "What is 2 + 3 + 4?"
import { createSession } from "tool-repair";

const { BASE_URL, MODEL: model, API_KEY = "none" } = process.env;
const parameters = { type: "object", properties: { terms: { type: "array", items: { type: "number" } } } };
const tools = [{ type: "function", function: { name: "add", description: "Adds numbers.", parameters } }];
const run = { add: ({ terms }) => terms.reduce((sum, term) => sum + term, 0) };
const headers = { authorization: `Bearer ${API_KEY}`, "content-type": "application/json" };
const messages = [{ role: "user", content: process.argv[2] }];
const session = createSession({ tools, model });
session.onUserMessage(process.argv[2]);

for (let step = 0; step < 20; step++) {
  const body = JSON.stringify({ model, messages, tools });
  const response = await fetch(`${BASE_URL}/chat/completions`, { method: "POST", headers, body });
  if (!response.ok) throw new Error(await response.text());
  const [{ message, finish_reason }] = (await response.json()).choices;
  const { action, note, content, calls } = await session.onReply({ ...message, cutOff: finish_reason === "length" });
  const functionOf = ({ tool, input = {} }) => ({ name: tool, arguments: JSON.stringify(input) });
  const tool_calls = calls.map((call) => ({ id: call.id, type: "function", function: functionOf(call) }));
  messages.push({ role: "assistant", ...(calls[0] ? { content, tool_calls } : { content: content || "(no reply)" }) });
  if (action === "blocked") messages.push({ role: "user", content: note });
  else if (calls.length === 0) break;
  for (const call of calls) {
    const execute = async () => (call.action === "blocked" ? undefined : run[call.tool](call.input));
    const { text } = await session.afterCall(call, await execute().catch((error) => error));
    messages.push({ role: "tool", tool_call_id: call.id, content: text });
  }
}
console.log(messages.at(-1).content);
