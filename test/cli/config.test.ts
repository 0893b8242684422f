import { join } from "node:path";
import { expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../src/config/settings.ts";
import { createSandbox, write } from "../support/sandbox.ts";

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
