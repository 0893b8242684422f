import { chmodSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { BINARY, createSandbox, listFiles, ROOT, run, write } from "../../support/sandbox.ts";

const PYTHON = Bun.spawnSync([Bun.which("python3") ?? "false", "-c", "import sys; print(sys.executable)"])
  .stdout.toString()
  .trim();
const SCHEMA = {
  type: "object",
  properties: { path: { type: "string" }, limit: { type: "integer" } },
  required: ["path"],
};

async function python(args, options) {
  const { stdout, stderr } = await run(PYTHON, args, options);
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
    const env = {
      ...sandbox.env,
      PATH: `${dirname(BINARY)}:${sandbox.env.PATH}`,
      PYTHONPATH: join(ROOT, "hooks-config/hermes"),
    };
    expect(await python(["-B", "-c", program], { env })).toEqual({
      valid: [true, []],
      repaired: [true, [{ rule: "optional-null", path: "/limit" }]],
      raw: { path: "a" },
      rejected: [{}, [expect.stringContaining("path: missing")]],
      broken: [true, true, true],
      foreign: [],
    });
  });

  test("the installed plugin repairs, notes once, blocks and records", async () => {
    const sandbox = createSandbox({ homeName: `it's "é"` });
    await sandbox.cli(["install", "hermes"]);
    const play = (calls, env = {}) =>
      python([join(import.meta.dirname, "hermes_driver.py"), join(sandbox.home, ".hermes/plugins/tool-repair")], {
        env: { ...sandbox.env, ...env },
        input: JSON.stringify({
          model: "glm-5",
          tools: { read_file: { parameters: SCHEMA } },
          calls: calls.map((args) => ["read_file", args]),
        }),
      });
    const untouched = (args) => ({ replaced: false, ran: [args], result: { ok: true } });

    expect(await play([{ path: "a" }, { file_path: "a" }, { file: "b" }, { path: "a</arg_value>b" }])).toEqual([
      untouched({ path: "a" }),
      { replaced: true, ran: [{ path: "a" }], result: { ok: true, tool_repair: expect.stringContaining("(alias)") } },
      { replaced: true, ran: [{ path: "b" }], result: { ok: true } },
      { replaced: false, ran: [], result: { error: expect.stringContaining("grammarLeakModels") } },
    ]);
    expect(sandbox.telemetry().map(({ host, model, action }) => `${host} ${model} ${action}`)).toEqual(
      ["passed", "rewritten", "rewritten", "blocked"].map((action) => `hermes glm-5 ${action}`),
    );

    expect(await play([{ file: "a" }], { TOOL_REPAIR_DISABLE: "1" })).toEqual([untouched({ file: "a" })]);
    rmSync(join(sandbox.state, "bin"), { recursive: true });
    expect(await play([{ file: "a" }])).toEqual([untouched({ file: "a" })]);
    await sandbox.cli(["uninstall", "hermes"]);
    expect(listFiles(join(sandbox.home, ".hermes"))).toEqual([]);
  });
});
