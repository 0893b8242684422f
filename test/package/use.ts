// What a user does with an installed package, and what must come of it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { startScriptedModel } from "../real-hosts/support/scripted-model.ts";
import { ROOT, read, run, write } from "../support/sandbox.ts";

/** A faulty call, as a host gives it to `check`. */
export const PAYLOAD = read(join(ROOT, "examples/payload.json"));
export const VERSION = JSON.parse(read(join(ROOT, "package.json"))).version;

export function expectHookAnswer({ status, stdout, stderr }) {
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  expect(JSON.parse(stdout).hookSpecificOutput.permissionDecisionReason).toContain(
    '{"file_path":"/project/README.md","offset":40}',
  );
}

const USE_LIBRARY = `
import { repairToolCall } from "tool-repair";
import { toolRepairMiddleware } from "tool-repair/ai-sdk";
const schema = { properties: { files: { type: "array", items: { enum: ["a.ts", {}] } }, id: { pattern: "^(\\\\w+-?)+$" } } };
const outcome = repairToolCall({ tool: "stage", arguments: "{files: 'a.ts', id: '${"a".repeat(40)}'}", schema });
console.log(outcome.status, JSON.parse(outcome.arguments).files.length, typeof toolRepairMiddleware);
`;

export async function expectLibraryRepairs(runtime, project, env) {
  const result = await run(runtime, [write(join(project, "use.mjs"), USE_LIBRARY)], { cwd: project, env });
  expect(result).toEqual({ status: 0, stdout: "repaired 1 function\n", stderr: "" });
}

/**
 * Runs a command that ends in `proxy`, in a process group of its own, in front of a model that makes one sloppy call.
 * `ended` gives its exit status once every process that shares its output has ended, orphans included.
 */
export async function startProxy([command, ...args], options) {
  const model = await startScriptedModel({ turns: [[{ id: "c", name: "tag", arguments: "{tags: 'a'}" }]], text: "" });
  onTestFinished(model.stop);
  const child = spawn(command, [...args, "--upstream", `${model.url}/v1`], { ...options, detached: true });
  let [stderr, hasEnded] = ["", false];
  child.stderr.on("data", (chunk) => {
    stderr += chunk;
  });
  const ended = once(child, "close").then(([status]) => {
    hasEnded = true;
    return status;
  });
  onTestFinished(() => void (hasEnded || process.kill(-child.pid, "SIGKILL")));
  const printed = await Promise.race([once(child.stdout, "data"), ended]);
  const url = /^http\S+/.exec(String(printed))?.[0];
  expect(url, stderr).toBeDefined();
  return { url, pid: child.pid, ended };
}

export async function expectProxyRepairs(url) {
  const parameters = { type: "object", properties: { tags: { type: "array", items: { type: "string" } } } };
  const tools = [{ type: "function", function: { name: "tag", parameters } }];
  const body = JSON.stringify({ model: "qwen3", messages: [{ role: "user", content: "Tag it." }], tools });
  const { choices } = await (await fetch(`${url}/chat/completions`, { method: "POST", body })).json();
  expect(JSON.parse(choices[0].message.tool_calls[0].function.arguments)).toEqual({ tags: ["a"] });
}
