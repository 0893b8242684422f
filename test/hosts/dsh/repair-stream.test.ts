import { join } from "node:path";
import { expect, test } from "vitest";
import { repairToolCallStream } from "../../../src/index.ts";
import { LEAK } from "../../formats/support.ts";
import { createSandbox, listFiles, PATH_WITH_NODE, ROOT, run, write } from "../../support/sandbox.ts";

const tools = [
  {
    name: "read",
    parameters: { type: "object", properties: { file_path: { type: "string" } }, required: ["file_path"] },
  },
];
const delta = (index, argumentsDelta) => ({ type: "tool-call-delta", index, id: `c${index}`, argumentsDelta });
const end = (index, text) => ({
  type: "block-end",
  index,
  block: { type: "tool-call", id: `c${index}`, name: "read", arguments: text },
});
const play = (chunks, options) =>
  Array.fromAsync(repairToolCallStream(ReadableStream.from(chunks), { tools, ...options }));

test("checks the joined deltas and changes only the block's end", async () => {
  const untouched = [
    { type: "text-delta", index: 0, text: "{'path': 'prose'}" },
    delta(1, "{'path':"),
    delta(2, '{ "file_path": "b" }'),
    delta(1, "'a'}"),
    end(2, '{"file_path":"b"}'),
  ];
  const finish = { type: "finish", replayState: { kept: true } };
  expect(await play([...untouched, end(1, "{}"), finish])).toEqual([...untouched, end(1, '{"file_path":"a"}'), finish]);
});

test("a cut-off call that the adapter closed is reported, and reopened", async () => {
  const outcomes = [];
  const onOutcome = ({ status }, { id }) => outcomes.push([id, status]);
  const chunks = await play([delta(1, '{"file_path":"a'), end(1, '{"file_path":"a"}')], { onOutcome });
  expect([chunks[1], outcomes]).toEqual([end(1, '{"file_path":"a'), [["c1", "rejected"]]]);
});

test("takes the settings of config.json", async () => {
  const chunks = [end(1, '{"path":"a"}')];
  expect(await play(chunks, { config: { mode: "observe" } })).toEqual(chunks);
  expect(await play(chunks, { config: { disabledRules: ["alias"] } })).toEqual(chunks);
  expect(() => play(chunks, { config: { mdoe: "block" } })).toThrow('"mdoe"');
});

/** The documented recipe: what it denies, and what runs. */
async function underRecipe(chunks, options) {
  const denials = [];
  const onOutcome = ({ status, message }) => status === "rejected" && denials.push(message);
  const blocks = (await play(chunks, { ...options, onOutcome })).flatMap(({ block }) => block ?? []);
  return { denials, blocks };
}

test("in block mode a repairable call is denied with its correction", async () => {
  expect(await underRecipe([end(1, '{"path":"a"}')], { config: { mode: "block" } })).toMatchObject({
    denials: [expect.stringContaining('Corrected call: {"file_path":"a"}')],
    blocks: [{ arguments: '{"path":"a"}' }],
  });
});

test("in assist mode the tool decides on a missing field, and a wrong type is denied once in a session", async () => {
  const denials = async (text, sessionId) =>
    (await underRecipe([end(1, text)], { config: { mode: "assist" }, sessionId })).denials.length;
  const wrong = '{"file_path":{"a":1}}';
  expect([
    await denials("{}", "s"),
    await denials(wrong, "s"),
    await denials(wrong, "s"),
    await denials(wrong, "t"),
  ]).toEqual([0, 1, 0, 1]);
});

test("a wrong name is repaired", async () => {
  const chunk = end(1, '{"file_path":"a"}');
  expect(await play([{ ...chunk, block: { ...chunk.block, name: "read_file" } }])).toEqual([chunk]);
});

test.each([
  ["rewrite", [{ name: "read", arguments: '{"file_path":"a"}' }]],
  ["observe", []],
])("a call sent as text, in %s mode", async (mode, calls) => {
  const chunks = [
    { type: "text-delta", index: 0, text: LEAK },
    { type: "finish", reason: { kind: "stop" } },
  ];
  expect(await underRecipe(chunks, { model: "qwen3-coder", config: { mode } })).toMatchObject({
    denials: [],
    blocks: calls,
  });
});

test("runs on plain Node, and writes nothing", async () => {
  const { root, home, env } = createSandbox();
  await Bun.build({ entrypoints: [join(ROOT, "src/index.ts")], target: "node", outdir: root, naming: "library.mjs" });
  const runner = `import { repairToolCallStream } from "./library.mjs";
    const [chunks, tools] = JSON.parse(process.argv[2]);
    for await (const { block } of repairToolCallStream(ReadableStream.from(chunks), { tools })) console.log(block.arguments);`;
  const args = [write(join(root, "runner.mjs"), runner), JSON.stringify([[end(1, "{path:'a'}")], tools])];
  const { stdout, stderr } = await run("node", args, { env: { ...env, PATH: PATH_WITH_NODE } });
  expect([stdout, stderr, listFiles(home)]).toEqual(['{"file_path":"a"}\n', "", []]);
});
