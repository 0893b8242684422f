import { chmodSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { BINARY, createSandbox, ROOT, run, write } from "../../support/sandbox.ts";

const PYTHON = Bun.spawnSync([Bun.which("python3") ?? "false", "-c", "import sys; print(sys.executable)"])
  .stdout.toString()
  .trim();
const SCHEMA = {
  type: "object",
  properties: { path: { type: "string" }, limit: { type: "integer" } },
  required: ["path"],
};

/** Runs Python where Bun's own variables would break the binary, were they passed on. */
async function python(args, { env } = createSandbox(), variables = {}) {
  const { stdout, stderr } = await run(PYTHON, ["-B", ...args], {
    env: {
      ...env,
      PATH: `${dirname(BINARY)}:${env.PATH}`,
      PYTHONPATH: `${join(ROOT, "hooks-config/hermes")}:${join(ROOT, "hooks-config")}`,
      BUN_BE_BUN: "1",
      BUN_OPTIONS: "--version",
      ...variables,
    },
  });
  expect(stderr).toBe("");
  return JSON.parse(stdout);
}

describe.skipIf(!PYTHON)("with Python", () => {
  test("repair_function_args gives the arguments to run and the notes", async () => {
    const sandbox = createSandbox();
    const slow = write(join(sandbox.root, "slow"), "#!/bin/sh\nexec sleep 20\n");
    chmodSync(slow, 0o755);
    const program = `
import json
from tool_repair import repair_function_args as repair
schema = json.loads('${JSON.stringify(SCHEMA)}')
valid, faulty = {"path": "é"}, {"path": "a", "limit": None, "id": 1400000000000000123}
print(json.dumps({
    "valid": [repair("read", valid, schema)[0] is valid, repair("read", valid, schema)[1]],
    "repaired": [repair("read", faulty, schema)[0] == {"path": "a", "id": 1400000000000000123}, repair("read", faulty, schema).outcome["repairs"]],
    "raw": repair("read", "{'path': 'a'}", schema)[0],
    "rejected": repair("read", {}, schema),
    "broken": [repair("read", faulty, schema, binary=binary, timeout=0.2) == (faulty, []) for binary in ("/missing", "false", "${slow}")],
    "foreign": repair("read", {"path": {1}}, schema)[1],
}))`;
    expect(await python(["-c", program], sandbox)).toEqual({
      valid: [true, []],
      repaired: [true, [{ rule: "optional-null", path: "/limit" }]],
      raw: { path: "a" },
      rejected: [{}, [expect.stringContaining("path: missing")]],
      broken: [true, true, true],
      foreign: [],
    });
  });

  const PRELUDE = `
import json
from tool_repair import repair_function_args as repair, repair_reply
tools = [{"name": "read", "schema": json.loads('${JSON.stringify(SCHEMA)}')}]
leak = "Look.\\n<tool_call>read<arg_key>path</arg_key><arg_value>7</arg_value></tool_call>"
`;

  test("with `tools` it gives the name to run, and `cutOff` counts", async () => {
    const program = `${PRELUDE}
results = [
    repair("functions.READ", {"path": "a"}, tools=tools),
    repair("raed", {"path": "a"}, tools=tools),
    repair("read", "", tools=tools, cutOff=True),
]
print(json.dumps([[each.tool, each[0], [fault["kind"] for fault in each.outcome.get("problems", [])]] for each in results]))`;
    expect(await python(["-c", program])).toEqual([
      ["read", { path: "a" }, []],
      ["raed", { path: "a" }, ["tool"]],
      ["read", "", ["cut-off"]],
    ]);
  });

  test("repair_reply recovers a call sent as text, and leaves the reply alone without an engine", async () => {
    const program = `${PRELUDE}
print(json.dumps([
    repair_reply(leak, tools, model="glm-5"),
    repair_reply(None, tools, model="glm-5", reasoning=leak),
    repair_reply(leak, tools, model="glm-5", cutOff=True),
    repair_reply("Done.", tools, model="glm-5"),
    repair_reply("Done.", tools, binary="/missing"),
]))`;
    const calls = [{ tool: "read", arguments: { path: "7" } }];
    expect(await python(["-c", program])).toMatchObject([
      { status: "repaired", calls, content: expect.stringMatching(/^Look\.\s*$/) },
      { status: "repaired", calls },
      { status: "rejected", calls: [], message: expect.any(String) },
      { status: "valid", calls: [], content: "Done." },
      { status: "unchecked", calls: [], content: "Done." },
    ]);
  });

  test("repair_reply says when calls need confirming, and when a reply has stalled", async () => {
    const program = `${PRELUDE}
replies = [repair_reply(text, tools, model="glm-5") for text in (leak, leak[6:], "Now the config:")]
print(json.dumps([[each.get("confirm"), each.get("stalled"), "message" in each] for each in replies[1:]] + [replies[0]["confirm"]]))`;
    expect(await python(["-c", program])).toEqual([[null, null, false], [null, true, true], true]);
  });

  test("`tools` may have OpenAI's, Anthropic's or MCP's shape", async () => {
    const program = `${PRELUDE}
schema = tools[0]["schema"]
class Model:
    def model_dump(self, **_): return {"name": "read", "inputSchema": schema}
shapes = [
    {"type": "function", "function": {"name": "read", "parameters": schema}},
    {"type": "function", "name": "read", "parameters": schema},
    {"name": "read", "input_schema": schema},
    {"name": "read", "inputSchema": schema},
    Model(),
]
print(json.dumps([
    [repair("read", {"path": "a", "limit": "1"}, tools=[tool])[0], repair_reply(leak, [tool], model="glm-5")["calls"][0]["arguments"]]
    for tool in shapes
]))`;
    expect(await python(["-c", program])).toEqual(Array(5).fill([{ path: "a", limit: 1 }, { path: "7" }]));
  });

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
    expect(await python(["-c", program, JSON.stringify(body)])).toEqual(limits);
  });

  test("TOOL_REPAIR_DISABLE turns the helper off", async () => {
    const program = `${PRELUDE}print(json.dumps(repair("READ", {}, tools=tools).outcome))`;
    expect(await python(["-c", program], createSandbox(), { TOOL_REPAIR_DISABLE: "1" })).toEqual({});
  });

  test("the plugin's engine gives each thread its own answer", async () => {
    expect(await python([join(import.meta.dirname, "many_threads.py")])).toEqual(Array(100).fill(true));
  });
});
