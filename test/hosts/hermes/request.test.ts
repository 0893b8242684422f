import { describe, expect, test } from "vitest";
import { PYTHON, runPython } from "../../support/python.ts";
import { createSandbox } from "../../support/sandbox.ts";

describe.skipIf(!PYTHON)("in Hermes", () => {
  test.each([
    [{ tool_choice: "auto", response_format: { type: "text" }, text: { verbosity: "low" } }, {}],
    [{ tool_choice: "none" }, { allowedTools: [] }],
    [{ tool_choice: { type: "function", function: { name: "a" } } }, { allowedTools: ["a"] }],
    [{ tool_choice: { type: "allowed_tools", tools: [{ type: "function", name: "a" }] } }, { allowedTools: ["a"] }],
    [{ tool_choice: { type: "any", disable_parallel_tool_use: true } }, { singleCall: true }],
    [{ parallel_tool_calls: false }, { singleCall: true }],
    [{ response_format: { type: "json_object" } }, { structuredOutput: true }],
    [{ text: { format: { type: "json_schema" } } }, { structuredOutput: true }],
    [{ guided_json: { type: "object" } }, { structuredOutput: true }],
  ])("the plugin reads the limits of %j", async (body, limits) => {
    const program = `
import json, sys
from hermes.request import limits_of
print(json.dumps({key: value for key, value in limits_of(json.loads(sys.argv[1])).items() if value or value == []}))`;
    const { stdout } = await runPython(["-c", program, JSON.stringify(body)], createSandbox());
    expect(JSON.parse(stdout)).toEqual(limits);
  });
});
