// The library's own tarball, in projects outside the checkout, on the oldest Node that we promise.
import { cpSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { startScriptedModel } from "../real-hosts/support/scripted-model.ts";
import { createSandbox, ROOT, read, run, write } from "../support/sandbox.ts";
import { nodeAndNpmIn } from "./npm.ts";
import { releaseFile } from "./release.ts";

const { devDependencies, engines, ...manifest } = JSON.parse(read(join(ROOT, "package.json")));
const pinned = (name) => `${name}@${devDependencies[name]}`;
const SDKS = {
  6: ["ai", "@ai-sdk/openai-compatible", "zod"].map(pinned),
  7: ["ai@7.1.5", "@ai-sdk/openai-compatible@3.0.103", pinned("zod")],
};
const NODES = { oldest: `${engines.node.slice(">=".length)}.0`, newer: "22.12.0" };

const box = createSandbox();
const { npm } = nodeAndNpmIn(join(box.root, "tools"));
const node = (age) => join(box.root, "nodes/node_modules", age, "bin/node");
const tarball = releaseFile(/^tool-repair-library-/);
let project: string;
let oldest;

async function installInto(name, args, using = npm) {
  const folder = dirname(write(join(box.root, name, "package.json"), { private: true, type: "module" }));
  cpSync(join(import.meta.dirname, "project"), folder, { recursive: true });
  await using(folder, "install", ...args);
  return folder;
}

async function outputOf(command, args, cwd, env = {}) {
  const { status, stdout, stderr } = await run(command, args, { cwd, env: { ...box.env, ...env } });
  expect(status, stderr + stdout).toBe(0);
  return stdout;
}

async function modelPlaying(turns) {
  const model = await startScriptedModel({ turns, text: "", strict: true });
  onTestFinished(model.stop);
  return model.url;
}

const call = (text, name) => [{ id: "c", name, arguments: text }];
const leak = (name, input) => ({ text: `<tool_call>\n${JSON.stringify({ name, arguments: input })}\n</tool_call>` });

beforeAll(async () => {
  const nodes = Object.entries(NODES).map(([age, version]) => `${age}@npm:node-linux-${process.arch}@${version}`);
  await installInto("nodes", ["--no-bin-links", ...nodes]);
  oldest = nodeAndNpmIn(join(box.root, "oldest"), node("oldest"));
  project = await installInto("alone", ["--engine-strict", tarball], oldest.npm);
});

test("it takes less than 10 MB, and no file of it imports a module of Node's", () => {
  const modules = join(project, "node_modules");
  const blocks = readdirSync(modules, { recursive: true }).map((name) => statSync(join(modules, name)).blocks);
  expect(blocks.reduce((sum, each) => sum + each * 512, 0)).toBeLessThan(10_000_000);
  return Bun.build({ entrypoints: [join(project, "library.mjs")], target: "node" }).then(async ({ outputs }) =>
    expect(await outputs[0].text()).not.toMatch(/(from|import\(|require\() ?"(node:|bun|fs)|\bBun\./),
  );
});

test("every dependency of the whole package takes the oldest Node", async () => {
  const folder = dirname(write(join(box.root, "engines/package.json"), { ...manifest, engines }));
  cpSync(join(ROOT, "package-lock.json"), join(folder, "package-lock.json"));
  await oldest.npm(folder, "install", "--engine-strict", "--package-lock-only", "--ignore-scripts");
});

const ANYWHERE = { cutOff: "blocked", stall: "blocked", edit: "repaired", middleware: "function" };

test("each export works on the oldest Node", async () => {
  const results = JSON.parse(await outputOf(node("oldest"), ["library.mjs"], project));
  expect(results).toEqual({ ...ANYWHERE, status: "repaired", action: "rewritten", leak: "repaired" });
});

test("where code generation is forbidden, a call is unchecked and the reason says so", async () => {
  const args = ["--disallow-code-generation-from-strings", "library.mjs", "edge"];
  const results = JSON.parse(await outputOf(node("oldest"), args, project));
  expect(results).toMatchObject({ ...ANYWHERE, status: "unchecked", action: "passed" });
  expect(results.reason).toContain("forbids code generation");
});

test("the example finishes its task through a slip, a stall, a cut-off call and a leak", async () => {
  cpSync(join(ROOT, "examples/own-loop.mjs"), join(project, "own-loop.mjs"));
  const sums = ({ history }) => ({
    text: history.flatMap(({ kind, text }) => (kind === "result" ? text.split("\n")[0].slice(0, 13) : [])).join(),
  });
  const cutOff = { calls: call('{"terms": [1', "add"), cutOff: true };
  const BASE_URL = await modelPlaying([
    call("{terms: '[2, 3]'}", "Add"),
    { text: "" },
    cutOff,
    leak("add", { terms: [5, 4] }),
    sums,
  ]);
  expect(await outputOf(node("oldest"), ["own-loop.mjs", "Add."], project, { BASE_URL, MODEL: "qwen3" })).toBe(
    "5,[tool-repair],9\n",
  );
});

test.each([
  [6, "oldest"],
  [7, "newer"],
])("with version %i of the AI SDK, types check, calls are repaired and leaks recovered", async (version, age) => {
  const folder = await installInto(`ai-${version}`, [tarball, ...SDKS[version]]);
  const compilerOptions = { strict: true, module: "nodenext", target: "es2022", skipLibCheck: true, types: [] };
  write(join(folder, "tsconfig.json"), { compilerOptions, files: ["ai-sdk.ts"] });
  await outputOf(join(ROOT, "node_modules/.bin/tsc"), ["-p", folder], folder, { PATH: oldest.PATH });

  const sloppy = call("{files: 'slip'}", "Stage");
  const noted = ({ history }) => ({
    text: `Notes: ${history.filter(({ text }) => text?.includes("[tool-repair]")).length}.`,
  });
  const cutOff = { calls: call('{"files":["cut', "stage"), cutOff: true };
  const task = [
    sloppy,
    leak("stage", { files: ["leak"] }),
    { text: "" },
    cutOff,
    call('{"files":["whole"]}', "stage"),
    noted,
  ];
  const url = await modelPlaying([...task, ...task, sloppy, [], sloppy, [], sloppy]);
  const ran = ["slip", "leak", "whole"];
  expect(JSON.parse(await outputOf(node(age), ["ai-sdk.js", url], folder))).toEqual({
    ran: [...ran, ...ran, "Stage repaired", "slip", "slip", "Stage repaired", "slip"],
    texts: ["Notes: 1.", "Notes: 1."],
    files: [["slip"]],
    input: { files: ["own"] },
  });
});
