// What is particular to pi. The suites that all hosts share have the rest.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listFiles, read, write } from "../support/sandbox.ts";
import { call, oneATurn } from "./support/faults.ts";
import { DSML } from "./support/grammars.ts";
import { createHostSandbox, runPi } from "./support/hosts.ts";
import { NOTES, OURS } from "./support/notes.ts";
import { chatChunk } from "./support/scripted-model.ts";

async function installed(...args) {
  const sandbox = createHostSandbox();
  expect(await sandbox.cli(["install", "pi", ...args])).toMatchObject({ status: 0, stderr: "" });
  return sandbox;
}

test("edit takes its own two shapes untouched and other hosts' repaired, and a guard sees the repaired call", async () => {
  const sandbox = await installed();
  const guard = `export default (pi) => pi.on("tool_call", ({ input }) => input.path === "secret" ? { block: true, reason: "not that file" } : undefined);`;
  write(join(sandbox.home, ".pi/agent/extensions/a-guard.js"), guard);
  const path = write(join(sandbox.workspace, "a.txt"), "one two three four");
  const { replyTo, stderr } = await runPi(sandbox, {
    turns: oneATurn([
      call("list", "edit", { path, edits: [{ oldText: "one", newText: "1" }] }),
      call("single", "edit", { path, oldText: "two", newText: "2" }),
      call("foreign", "Edit", { file_path: path, old_string: "three", new_string: "3" }),
      call("quoted", "edit", { path, edits: JSON.stringify([{ oldText: "four", newText: "4" }]) }),
      call("guarded", "write", "{'file_path':'secret','content':'x'}"),
    ]),
  });
  expect(read(path)).toBe("1 2 3 4");
  expect(replyTo("list") + replyTo("single")).not.toContain(OURS);
  expect(stderr).toMatch(/tool-repair.*edit/i);
  expect(replyTo("guarded")).toContain("not that file");
  expect(existsSync(join(sandbox.workspace, "secret"))).toBe(false);
});

test("a mistyped config key is named once, and calls still run", async () => {
  const sandbox = await installed();
  sandbox.configure({ mdoe: "block" });
  const calls = ["a", "b"].map((path) => call(path, "write", { path, content: "x" }));
  const { stderr } = await runPi(sandbox, { turns: oneATurn(calls) });
  expect(stderr.match(/mdoe/g)).toHaveLength(1);
  expect(listFiles(sandbox.workspace)).toEqual(["a", "b"]);
});

test("a plugin of another version says so once, and passes calls on unchecked", async () => {
  const sandbox = await installed();
  const plugin = join(sandbox.home, ".pi/agent/extensions/tool-repair.js");
  write(plugin, read(plugin).replace(/"version":"[^"]*"/, '"version":"99.0.0"'));
  const calls = ["a", "b"].map((path) => call(path, "write", { path, content: "x" }));
  const { stderr } = await runPi(sandbox, { turns: oneATurn(calls) });
  expect(stderr.match(/another version/g)).toHaveLength(1);
  expect([listFiles(sandbox.workspace), sandbox.telemetry()]).toEqual([["a", "b"], []]);
});

test("install, doctor and uninstall follow PI_CODING_AGENT_DIR", async () => {
  const sandbox = createHostSandbox();
  const options = { env: { PI_CODING_AGENT_DIR: "~/moved" } };
  await sandbox.cli(["install", "pi"], options);
  expect(listFiles(join(sandbox.home, "moved/extensions"))).toEqual(["tool-repair.js"]);
  expect((await sandbox.cli(["doctor", "pi"], options)).status).toBe(0);
  await sandbox.cli(["uninstall", "pi"], options);
  expect(listFiles(join(sandbox.home, "moved"))).toEqual([]);
});

test("on Anthropic Messages a malformed call is repaired, and one that is cut off never runs", async () => {
  const sandbox = await installed();
  const { replyTo } = await runPi(sandbox, {
    api: "anthropic-messages",
    turns: oneATurn([
      call("sloppy", "write", "{'path':'a','content':'x'}"),
      call("cut", "write", '{"path":"b","content":"the first ha'),
    ]),
  });
  expect(listFiles(sandbox.workspace)).toEqual(["a"]);
  expect(replyTo("cut")).toMatch(/^\[tool-repair\].*cut off/);
});

test("stalls, a call with only a name, a router's fields and a refusal", async () => {
  const sandbox = await installed();
  const routed = (delta, finish) => ({ ...chatChunk(delta, finish, { model: "kimi-k2" }), provider: "Novita" });
  const writing = (id, path) => ({
    index: 0,
    id,
    function: { name: "write", arguments: `{"path":"${path}","content":""}` },
  });
  const turns = [
    { events: [routed({ tool_calls: [writing("whole", "a")] })] },
    { events: [routed({ tool_calls: [{ index: 0, id: "bare", function: { name: "bash" } }] })] },
    {},
    { events: [routed({ content: DSML.print("write", { path: "b", content: "" }) }, "stop")] },
    { events: [routed({ content: DSML.print("write", { path: "b", content: "" }) }, "stop")] },
    { reasoning: "Hmm.", cutOff: true },
    [call("last", "write", { path: "c", content: "" })],
    { events: [routed({ refusal: "I cannot." }, "stop")] },
  ];
  const run = await runPi(sandbox, { turns, model: "auto", compat: { supportsFinishReason: false } });
  expect(listFiles(sandbox.workspace)).toEqual(["a", "b", "c"]);
  expect(run.replyTo("bare")).toContain("cut off");
  expect(run.calls.map(({ id }) => id)).toEqual(["whole", "bare", "functions.write:2", "last"]);
  expect(sandbox.telemetry()[0]).toMatchObject({ callId: "whole", provider: "Novita" });
  // Strict providers take a note only after a reply, and a reply only with text.
  const noted = run.history.flatMap(({ kind, text }, at) => (kind === "heard" && text.includes(OURS) ? at : []));
  expect(noted.map((at) => run.history[at - 1].text)).toEqual([
    "(no reply)",
    expect.stringContaining("DSML"),
    "(no reply)",
  ]);
  expect(run.history[noted[2]].text).toMatch(NOTES.nudgeAtLimit);
  expect(run.requests).toHaveLength(turns.length);
});

test("a call sent as text stays text where the request forbids calls", async () => {
  const sandbox = await installed();
  const forbid = `export default (pi) => pi.on("before_provider_request", ({ payload }) => ({ ...payload, tool_choice: "none" }));`;
  write(join(sandbox.home, ".pi/agent/extensions/a-forbid.js"), forbid);
  const run = await runPi(sandbox, { turns: [{ text: DSML.print("write", { path: "a", content: "" }) }] });
  expect([run.requests.length, listFiles(sandbox.workspace)]).toEqual([1, []]);
});
