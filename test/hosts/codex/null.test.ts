import { expect, onTestFinished, test } from "vitest";
import { call, send, startProxy } from "../../entries/proxy/support.ts";
import { startScriptedModel } from "../../real-hosts/support/scripted-model.ts";

const text = (description) => ({ type: "string", description });
const parameters = {
  type: "object",
  description: "No field is ever null.",
  properties: {
    due: text("Pass `null` to clear it."),
    state: { ...text("Nullable."), enum: ["open", "closed"] },
    rows: { type: "array", items: { type: "object", properties: { owner: text("NULL unassigns."), note: text("") } } },
    reason: text("Why it was annulled."),
    description: text("The text."),
  },
};
const kept = { due: null, state: null, rows: [{ owner: null }] };
const sent = { ...kept, rows: [{ owner: null, note: null }], reason: null, description: null };

test.for([
  ["an MCP tool keeps a null that its description speaks of", "mcp__demo__create", kept],
  ["an MCP tool that updates keeps every null", "mcp__demo__update", sent],
  ["any other tool is taken at its schema's word", "update", { rows: [{}] }],
])("on Codex, %s", async ([, name, expected]) => {
  const model = await startScriptedModel({ turns: [[call(JSON.stringify(sent), name)]] });
  onTestFinished(model.stop);
  const { url } = await startProxy(model.url, ["--host", "codex"]);
  const body = JSON.stringify({ model: "qwen3", input: "go", tools: [{ type: "function", name, parameters }] });
  const { output } = JSON.parse((await send(`${url}/responses`, { body })).text);
  expect(JSON.parse(output.at(-1).arguments)).toEqual(expected);
});
