// The payloads were captured from Codex 0.177.3 and Qwen Code 0.24.4, with their folders renamed.
import { join } from "node:path";
import { expect, test } from "vitest";
import { createSandbox, readLines } from "../support/sandbox.ts";

const payloadsOf = (host) => readLines(join(import.meta.dirname, host, "payloads.jsonl"));

// Qwen Code runs hooks that were written for Claude Code, and sets its variable.
const env = { CLAUDE_PROJECT_DIR: "/project" };

test.each([
  ["codex", []],
  ["qwen", []],
  ["qwen", ["--host", "claude-code", "--mode", "rewrite"]],
])("%s's payloads are recorded under its name, and its calls are left alone, with %j", async (host, flags) => {
  const sandbox = createSandbox();
  const wellFormed = payloadsOf(host).filter(({ tool_input }) => typeof tool_input !== "string");
  for (const payload of wellFormed)
    expect(await sandbox.check(payload, flags, { env })).toMatchObject({ status: 0, stdout: "" });
  expect(new Set(sandbox.telemetry().map((record) => record.host))).toEqual(new Set([host]));
});

test("Codex is known without a transcript, and its MCP call that does not parse is not rewritten", async () => {
  const sandbox = createSandbox();
  const payload = { ...payloadsOf("codex").at(-1), transcript_path: null, tool_input: "{'label':'a'}" };
  const { answer } = await sandbox.check(payload, ["--mode", "rewrite"]);
  expect(answer?.updatedInput).toBeUndefined();
  await sandbox.check({ ...payload, hook_event_name: "PostToolUse" });
  expect(sandbox.telemetry().at(-1)).toMatchObject({ host: "codex", tool: "mcp__demo__record" });
});

test("Qwen Code's call is counted once, though its events give it different ids", async () => {
  const sandbox = createSandbox();
  for (const payload of payloadsOf("qwen").slice(-2))
    await sandbox.check({ ...payload, hook_event_name: payload.hook_event_name.replace("Pre", "Post") });
  expect(JSON.parse((await sandbox.cli(["stats", "--json"])).stdout).total.calls).toBe(1);
});
