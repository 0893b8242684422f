import { expect, test } from "vitest";
import { repairToolCallStream } from "../../../src/index.ts";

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

test("judges the joined deltas and changes only the block's end", async () => {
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
