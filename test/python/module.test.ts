// tool_repair.py, as it works when it is copied alone.
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { PYTHON, runPython } from "../support/python.ts";
import { BINARY, createSandbox, write } from "../support/sandbox.ts";

const SCHEMA = {
  type: "object",
  properties: { path: { type: "string" }, limit: { type: "integer" } },
  required: ["path"],
};

const isRunning = (id) => /^\s*[^Z\s]/.test(Bun.spawnSync(["ps", "-o", "stat=", "-p", String(id)]).stdout.toString());

async function python(args, { env } = createSandbox(), variables = {}) {
  const { stdout, stderr } = await runPython(args, { env: { ...env, ...variables } });
  expect(stderr.replace(/^tool-repair left a call unchecked: .*\n/gm, "")).toBe("");
  return JSON.parse(stdout);
}

describe.skipIf(!PYTHON)("the Python module", () => {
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

  test("TOOL_REPAIR_DISABLE turns the helper off", async () => {
    const program = `${PRELUDE}print(json.dumps(repair("READ", {}, tools=tools).outcome))`;
    expect(await python(["-c", program], createSandbox(), { TOOL_REPAIR_DISABLE: "1" })).toEqual({});
  });

  test("a free-form tool's input stays text", async () => {
    const program = `${PRELUDE}
patch = "*** Begin Patch\\n*** End Patch"
tools = [{"type": "custom", "name": "apply_patch"}]
leak = f"<tool_call>apply_patch<arg_key>input</arg_key><arg_value>{patch}</arg_value></tool_call>"
print(json.dumps([
    repair("apply_patch", {"input": patch}, tools=tools)[0],
    repair_reply(leak, tools, model="glm-5")["calls"][0]["arguments"],
]))`;
    expect(await python(["-c", program])).toEqual(Array(2).fill("*** Begin Patch\n*** End Patch"));
  });
});

describe.skipIf(!PYTHON)("the module's process", () => {
  const NO_ANSWER = /^.*binary gave no answer.*\n$/;
  const TOO_SLOW = /^.*did not answer in time.*\n$/;

  test.each([
    ["threads", "gives each thread its own answer"],
    ["fork", "is not shared with forked workers"],
    ["forked_child_exits", "outlives a forked child, which stops its own"],
    ["parent_is_killed", "is not kept alive by a forked child"],
    ["interrupt", "gives the right answers after Ctrl-C"],
    ["crash", "is replaced after a crash", NO_ANSWER],
    ["hang", "is replaced after a hang", TOO_SLOW],
    ["hang_at_start", "is waited for only once if it hangs as it starts", TOO_SLOW],
    ["exit_during_a_hang", "does not keep Python from exiting", /^(.*gave no answer.*\n)?$/],
    ["banner", "is not trusted if it prints anything but answers", NO_ANSWER],
    ["missing", "draws one warning if there is no binary", /^.*could not be started.*late.*TOOL_REPAIR_BIN.*\n$/],
    ["binaries", "is kept for each `binary`"],
    ["unrelated_calls", "remembers nothing of calls that name no session"],
    ["oversized", "goes on after a line over the limit"],
    ["settings", "follows the config, the environment and the working folder", NO_ANSWER],
  ])("%s: %s", async (name, _title, warning = /^$/) => {
    const { env, workspace } = createSandbox();
    const { status, stdout, stderr } = await runPython([join(import.meta.dirname, "process_cases.py"), name], {
      cwd: workspace,
      env: { ...env, TOOL_REPAIR_BIN: BINARY },
    });
    // Python warns of a fork beside a thread, which the case starts itself.
    expect(stderr.replace(/^.*multi-threaded.*\n.*\n/gm, "")).toMatch(warning);
    expect(status).toBe(0);
    await vi.waitUntil(() => !JSON.parse(stdout).some(isRunning), { timeout: 20_000 });
  });
});
