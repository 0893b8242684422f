// The manual's guides, with real agents and clients. test/package has the guide to installing.
import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { asText, startSolvingServer } from "../eval/solving-server.ts";
import { followGuide } from "../support/guide.ts";
import { claudeRecords } from "../support/logs.ts";
import { BINARY, ROOT, read, run, toLines, write } from "../support/sandbox.ts";
import { claudeCode } from "./support/hosts/claude-code.ts";
import { codex } from "./support/hosts/codex.ts";
import { createHostSandbox } from "./support/launch.ts";
import { startScriptedModel } from "./support/scripted-model.ts";

/** A reader who has installed the command, the library and the Python module, and has a project. */
async function createReader() {
  const sandbox = createHostSandbox();
  const { env, workspace } = sandbox;
  env.PATH = [dirname(BINARY), join(ROOT, ".venv-clients/bin"), env.PATH].join(":");
  env.PYTHONPATH = dirname(
    write(join(sandbox.root, "python/tool_repair.py"), read(join(ROOT, "hooks-config/hermes/tool_repair.py"))),
  );
  symlinkSync(join(ROOT, "node_modules"), join(sandbox.root, "node_modules"));
  mkdirSync(join(workspace, "node_modules"));
  symlinkSync(ROOT, join(workspace, "node_modules/tool-repair"));
  write(join(workspace, "README.md"), "A project about walruses.\n");
  await run("git", ["init"], { env, cwd: workspace });
  return { ...sandbox, cwd: workspace };
}

/** A model that makes each of these calls, and says "Done." after each. */
async function startSloppyModel(...calls) {
  const turns = calls.flatMap(([name, input], at) => [
    [{ id: `call_${at}`, name, arguments: JSON.stringify(input) }],
    [],
  ]);
  const model = await startScriptedModel({ turns, replyDelayMs: claudeCode.replyDelayMs });
  onTestFinished(model.stop);
  return model;
}

test("guard your agent", async () => {
  const reader = await createReader();
  const model = await startSloppyModel(
    ["read_file", { path: join(reader.cwd, "README.md"), limit: null }],
    ["exec_command", { cmd: "cat README.md", login: "false" }],
  );
  for (const host of [claudeCode, codex])
    Object.assign(reader.env, host.launch(reader, { url: model.url, servers: {} }).env, { ANTHROPIC_MODEL: "glm-5" });
  await followGuide("guard-an-agent.md", { ...reader, server: model.url });
  const results = model.requests.flatMap(({ history }) => history.filter(({ kind }) => kind === "result"));
  expect(results.map(({ text }) => text.includes("walruses"))).toEqual([true, true]);
});

test("front your server", async () => {
  const model = await startSloppyModel(["stage", { files: "a.ts" }]);
  await followGuide("front-a-server.md", { ...(await createReader()), server: model.url });
});

test("use it in your program", async () => {
  const model = await startSloppyModel(["stage", { files: "a.ts" }]);
  await followGuide("use-in-a-program.md", { ...(await createReader()), server: model.url });
});

test("find out why your model fails", async () => {
  const reader = await createReader();
  const schema = { type: "object", properties: { sql: { type: "string" } }, required: ["sql"] };
  const calls = Array.from({ length: 40 }, (_, at) => {
    const input = { [at % 5 === 0 ? "query" : "sql"]: "select 1" };
    const content = [{ type: "tool_use", id: `call_${at}`, name: "mcp__db__query", input }];
    const message = { role: "assistant", model: "qwen3", content };
    return { type: "assistant", timestamp: new Date().toISOString(), message };
  });
  const records = [claudeRecords.tools({ mcp__db__query: schema }), ...calls];
  const log = toLines(records.map((record) => ({ ...record, sessionId: "s1" })));
  write(join(reader.home, ".claude/projects/walruses/s1.jsonl"), log);
  const { url } = await startSolvingServer({ answer: asText });
  await followGuide("find-the-cause.md", { ...reader, server: url, mayFail: /\beval\b/ });
  expect(read(join(reader.cwd, "report.html"))).toContain("qwen3");
});
