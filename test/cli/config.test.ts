import { join } from "node:path";
import { expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../src/state/config/settings.ts";
import { createSandbox, listFiles, read, write } from "../support/sandbox.ts";

test("with no file, every setting is a default", async () => {
  const { cli, state } = createSandbox();
  const shown = JSON.parse((await cli(["config", "--json"])).stdout);
  const settings = Object.entries(DEFAULT_SETTINGS).map(([name, value]) => [name, { value, from: "default" }]);
  expect(shown).toEqual({
    file: join(state, "config.json"),
    exists: false,
    disabled: false,
    settings: Object.fromEntries(settings),
  });
});

test("shows where each setting came from, and keeps text as text", async () => {
  const { cli, configure } = createSandbox();
  configure({ debug: true, ignoreTools: ["a\u009b2J"] });
  const { stdout } = await cli(["config"], { env: { TOOL_REPAIR_DISABLE: "1" } });
  expect(stdout).toMatch(/^debug +file +true$/m);
  expect(stdout).toMatch(/^telemetry +default +true$/m);
  expect(stdout).toContain("a\\u009b2J");
  expect(stdout).toContain("TOOL_REPAIR_DISABLE is set");
});

test("--config replaces the user's file, and may be UTF-16 with comments", async () => {
  const { cli, configure, workspace } = createSandbox();
  configure({ debug: true });
  write(join(workspace, "c.json"), Buffer.from('\ufeff{\r\n// quiet\r\n"mode": "observe",\r\n}', "utf16le"));
  const { settings } = JSON.parse((await cli(["config", "--config", "c.json", "--json"])).stdout);
  expect(settings).toMatchObject({ mode: { value: "observe", from: "file" }, debug: { from: "default" } });
});

test.for([
  ['{"moed":"block"}', [], 'unknown key "moed"'],
  ['{\n"debug": true,\n"debug": false}', [], "line 3"],
  ["{}", ["--config", "absent.json"], "no such config file"],
])("%j %j is an error", async ([content, args, cause]) => {
  const { cli, configure } = createSandbox();
  configure(content);
  expect(await cli(["config", ...args])).toEqual({ status: 1, stdout: "", stderr: expect.stringContaining(cause) });
});

test.for([
  ["", "mode", "observe", '{\n  "mode": "observe"\n}\n'],
  ["// mine", "quiet", "true", '// mine\n{\n  "quiet": true\n}\n'],
  ['{"debug":true}', "quiet", "true", '{"debug":true, "quiet": true}'],
  ['{\n  "mode": /* a */ "block" // b\n}', "mode", "assist", '{\n  "mode": /* a */ "assist" // b\n}'],
  ['{\r\n\t"debug": true // b\r\n}', "quiet", "true", '{\r\n\t"debug": true, // b\r\n\t"quiet": true\r\n}'],
  ['{\n  "debug": true,\n  // b\n}', "quiet", "false", '{\n  "debug": true,\n  // b\n  "quiet": false,\n}'],
  ['{"debug":true}', "ignoreTools", "a*, b", '{"debug":true, "ignoreTools": ["a*","b"]}'],
  ['{"debug":true}', "grammarLeakModels", "[]", '{"debug":true, "grammarLeakModels": []}'],
  ['{"aliases":{"t":{}}}', "aliases.db.v2.sql", "q", '{"aliases":{"t":{}, "db.v2": {"sql":["q"]}}}'],
  ['{"debug":true}', "toolAliases.ping.v2", "p", '{"debug":true, "toolAliases": {"ping.v2":["p"]}}'],
])("in %j, set %s %s changes nothing else", async ([before, key, value, after]) => {
  const { cli, configure } = createSandbox();
  const path = configure(before);
  expect(await cli(["config", "set", key, value])).toMatchObject({ status: 0, stderr: "" });
  expect(read(path)).toBe(after);
});

test.for([
  ['{\n  // a\n  "debug": true, // b\n  "quiet": true\n}', "quiet", '{\n  // a\n  "debug": true // b\n}'],
  ['{\n  "quiet": true,\n  // b\n  "debug": true\n}', "quiet", '{\n  // b\n  "debug": true\n}'],
  ['{"debug": true, "moed": "block"}', "moed", '{"debug": true}'],
  ['{"aliases": {"t": {"a": ["b"], "c": ["d"]}}}', "aliases.t.c", '{"aliases": {"t": {"a": ["b"]}}}'],
  ["{} // a", "mode", "{} // a"],
])("in %j, unset %s changes nothing else", async ([before, key, after]) => {
  const { cli, configure } = createSandbox();
  const path = configure(before);
  expect(await cli(["config", "unset", key])).toMatchObject({ status: 0, stderr: "" });
  expect(read(path)).toBe(after);
});

test.for([
  [["set", "moed", "block"], 'unknown key "moed"'],
  [["set", "__proto__", "{}"], "unknown key"],
  [["set", "mode", "fast"], '"assist"'],
  [["set", "quiet", "yes"], "true or false"],
  [["set", "disabledRules", "wrap-item,typo"], "disabledRules[1]"],
  [["set", "profiles", "[{"], "not valid JSON"],
  [["unset", "moed"], 'unknown key "moed"'],
  [["sett", "mode", "block"], "too many arguments"],
])("config %j is refused, and writes nothing", async ([args, cause]) => {
  const { cli, home } = createSandbox();
  expect(await cli(["config", ...args])).toEqual({ status: 1, stdout: "", stderr: expect.stringContaining(cause) });
  expect(listFiles(home)).toEqual([]);
});

test("set leaves a file that does not parse, and names another fault in one that does", async () => {
  const { cli, configure } = createSandbox();
  const path = configure('{\n"debug" true}');
  expect(await cli(["config", "set", "quiet", "true"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("line 2"),
  });
  expect(read(path)).toBe('{\n"debug" true}');
  configure({ moed: "block" });
  expect(await cli(["config", "set", "quiet", "true"])).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("moed"),
  });
});

test("set makes the file, or edits the one that --config names", async () => {
  const { cli, workspace, state } = createSandbox();
  write(join(workspace, "c.json"), Buffer.from('\ufeff{"debug": true} // é', "utf16le"));
  await cli(["config", "set", "quiet", "true", "--config", "c.json"]);
  await cli(["config", "set", "mode", "observe"]);
  expect(read(join(workspace, "c.json"))).toBe('{"debug": true, "quiet": true} // é');
  expect(JSON.parse(read(join(state, "config.json")))).toEqual({ mode: "observe" });
});
