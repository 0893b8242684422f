// With a reply that has no call, the plugin sends Hermes's request as it is, and the binary reads it.
import { expect, test } from "vitest";
import { createSandbox, parseLines, toLines } from "../../support/sandbox.ts";

const schema = { type: "object", properties: { label: { type: "string" } }, required: ["label"] };
const CALL = "<tool_call>record<arg_key>label</arg_key><arg_value>a</arg_value></tool_call>";
const user = (content) => ({ role: "user", content });

const chat = {
  tools: [{ type: "function", function: { name: "record", parameters: schema } }],
  messages: [user("go")],
};
const messages = { tools: [{ name: "record", input_schema: schema }], messages: [user("go")] };
const responses = { tools: [{ type: "function", name: "record", parameters: schema }], input: [user("go")] };
const bedrock = { toolConfig: { tools: [{ toolSpec: { name: "record" } }] }, messages: [user([{ text: "go" }])] };

/** For each request, whether a call that its reply holds as text is run. */
async function runsCall(requests) {
  const line = { host: "hermes", model: "glm-5", defaultMode: "assist", tools: [{ name: "record", schema }] };
  const lines = requests.map((modelRequest, at) => ({ ...line, session: `s${at}`, content: CALL, modelRequest }));
  const { stdout } = await createSandbox().cli(["repair"], { input: toLines(lines) });
  return parseLines(stdout).map(({ action, error }) => error ?? action === "rewritten");
}

test("a call sent as text runs if the request allows it", async () => {
  const requests = [
    chat,
    messages,
    responses,
    bedrock,
    { ...chat, tool_choice: "auto", response_format: { type: "text" } },
    { ...chat, tool_choice: { type: "function", function: { name: "record" } } },
    { ...responses, text: { verbosity: "low" } },
  ];
  expect(await runsCall(requests)).toEqual(requests.map(() => true));
});

test("it stays text if the request forbids the call or asks for structured output", async () => {
  const requests = [
    { ...chat, tool_choice: "none" },
    { ...chat, tool_choice: { type: "function", function: { name: "other" } } },
    { ...chat, response_format: { type: "json_object" } },
    { ...chat, guided_json: { type: "object" } },
    { ...chat, regex: ".*" },
    { ...messages, tool_choice: { type: "none" } },
    { ...responses, tool_choice: { type: "allowed_tools", tools: [{ type: "function", name: "other" }] } },
    { ...responses, text: { format: { type: "json_schema" } } },
  ];
  expect(await runsCall(requests)).toEqual(requests.map(() => false));
});

test("it stays text if it repeats an instruction, a user's message or a tool's result", async () => {
  const requests = [
    { ...chat, messages: [{ role: "system", content: CALL }, user("go")] },
    { ...chat, messages: [{ role: "tool", tool_call_id: "1", content: CALL }] },
    { ...messages, system: CALL },
    { ...messages, messages: [user([{ type: "tool_result", tool_use_id: "1", content: CALL }])] },
    { ...responses, instructions: CALL },
    { ...responses, input: [{ type: "function_call_output", call_id: "1", output: CALL }] },
    { ...bedrock, system: [{ text: CALL }] },
    { ...bedrock, messages: [user([{ text: CALL }])] },
    { ...bedrock, messages: [user([{ toolResult: { toolUseId: "1", content: [{ text: CALL }] } }])] },
  ];
  expect(await runsCall(requests)).toEqual(requests.map(() => false));
});
