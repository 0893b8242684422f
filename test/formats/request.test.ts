import { expect, test } from "vitest";
import { formatAt, readRequest, textsIn } from "../../src/formats/request.ts";

const read = (path, body) => readRequest(formatAt(path), body);
const [CHAT, MESSAGES, RESPONSES] = ["/v1/chat/completions", "/v1/messages", "/v1/responses"];
const named = { type: "function", function: { name: "a" } };
const tools = [
  { type: "function", name: "a" },
  { type: "custom", name: "patch" },
  { type: "namespace", name: "mcp__demo", tools: [{ type: "function", name: "b" }] },
];

test.each([
  [CHAT, { tool_choice: "required", response_format: { type: "text" } }, {}],
  [CHAT, { tool_choice: "none" }, { allowedTools: [] }],
  [CHAT, { tool_choice: named }, { allowedTools: ["a"] }],
  [CHAT, { tool_choice: { type: "custom", custom: { name: "patch" } } }, { allowedTools: ["patch"] }],
  [CHAT, { tool_choice: { type: "allowed_tools", allowed_tools: { tools: [named] } } }, { allowedTools: ["a"] }],
  [CHAT, { parallel_tool_calls: false }, { singleCall: true }],
  [CHAT, { response_format: { type: "json_object" } }, { structuredOutput: true }],
  [CHAT, { structured_outputs: { json: {} } }, { structuredOutput: true }],
  [MESSAGES, { tool_choice: { type: "any", disable_parallel_tool_use: true } }, { singleCall: true }],
  [MESSAGES, { tool_choice: { type: "none" } }, { allowedTools: [] }],
  [MESSAGES, { tool_choice: { type: "tool", name: "a" } }, { allowedTools: ["a"] }],
  [MESSAGES, { output_config: { effort: "high" } }, {}],
  [MESSAGES, { output_config: { format: { type: "json_schema" } } }, { structuredOutput: true }],
  [RESPONSES, { tools, tool_choice: "none" }, { allowedTools: [] }],
  [RESPONSES, { tools, tool_choice: { type: "web_search_preview" } }, { allowedTools: [] }],
  [RESPONSES, { tools, tool_choice: { type: "function", name: "b" } }, { allowedTools: ["mcp__demo__b"] }],
  [
    RESPONSES,
    { tools, tool_choice: { type: "allowed_tools", tools } },
    { allowedTools: ["a", "patch", "mcp__demo__b"] },
  ],
  [RESPONSES, { text: { format: { type: "text" }, verbosity: "low" } }, {}],
  [RESPONSES, { text: { format: { type: "json_schema" } } }, { structuredOutput: true }],
])("%s with %j limits its reply to %j", (path, body, limits) => {
  expect(read(path, body).limits).toEqual({ singleCall: false, structuredOutput: false, prefilled: false, ...limits });
});

test("a Responses request gives its free-form tools, past calls and what the model was shown", () => {
  const input = [
    { role: "user", content: "go" },
    { role: "assistant", content: "said" },
    { type: "custom_tool_call", call_id: "c", name: "patch", input: "text" },
    { type: "custom_tool_call_output", call_id: "c", output: "result" },
  ];
  const request = read(RESPONSES, { tools, input });
  expect(request).toMatchObject({ pastCallIds: ["c"], hasHiddenHistory: false });
  expect(request.tools.filter(({ freeForm }) => freeForm)).toEqual([{ name: "patch", freeForm: true }]);
  expect(textsIn(request.history)).toEqual(["go", "result"]);
  expect(read(RESPONSES, { input, previous_response_id: "r" }).hasHiddenHistory).toBe(true);
});
