// One table of faults runs through every way in, and has to get the same outcome from each.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { repairToolCall, repairToolCallStream } from "../../src/index.ts";
import { claudeRecords, createSession, RECORD, RECORD_SCHEMA } from "../support/logs.ts";
import { createSandbox, parseLines, toLines, write } from "../support/sandbox.ts";

const MODEL = "glm-5";

/** The text that the model sent, its status, and the arguments after a repair. */
const FAULTS = [
  ['{"label":"a"}', "valid"],
  ['{"label":"a","parent":null}', "valid"],
  ['{"label":"a","limit":null}', "repaired", '{"label":"a"}'],
  ['{"label":"a","tags":"[\\"x\\"]"}', "repaired", '{"label":"a","tags":["x"]}'],
  [
    '{"label":"a","limit":12345678901234567890,"tags":"x"}',
    "repaired",
    '{"label":"a","limit":12345678901234567890,"tags":["x"]}',
  ],
  ['{"arguments":{"label":"a"}}', "repaired", '{"label":"a"}'],
  ['"{\\"label\\":\\"a\\"}"', "repaired", '{"label":"a"}'],
  ["{'label': 'a',}", "repaired", '{"label":"a"}'],
  ['{"label":"a</arg_value>"}', "repaired", '{"label":"a"}'],
  ['{"label":"a","file_path":"[f.md](http://f.md)"}', "repaired", '{"label":"a","file_path":"f.md"}'],
  ['{"Label":"a"}', "repaired", '{"label":"a"}'],
  ['{"label":"a","limit":"1","limit":"2"}', "rejected"],
  ['{"label":"a","tags":"x, y"}', "rejected"],
  ['{"limit":1}', "rejected"],
  ['{"label":"hal', "rejected"],
];

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** What each host makes of the text, as JSON source. */
const INPUTS = {
  dsh: (text) => (parsed(text) === undefined ? JSON.stringify(text) : text),
  "claude-code"(text) {
    if (parsed(text) === undefined) return JSON.stringify({ __unparsedToolInput: { raw: text, len: text.length } });
    return typeof parsed(text) === "string" ? JSON.stringify({ ...parsed(text) }) : text;
  },
};
const withSource = (document, source) => JSON.stringify(document).replace('"SOURCE"', () => source);
const summary = ({ status, arguments: text }) => (status === "repaired" ? [status, text] : [status]);

async function throughRepair(line) {
  return summary(parseLines((await createSandbox().cli(["repair"], { input: `${line}\n` })).stdout)[0]);
}

const throughHook = (host) => async (text) => {
  const box = createSandbox();
  const payload = createSession(box.root, host).before(RECORD, "SOURCE", { model: MODEL });
  const { stderr } = await box.cli(["check", "--explain"], { input: withSource(payload, INPUTS[host](text)) });
  const row = (label) => new RegExp(`^${label} +(.*)$`, "m").exec(stderr)?.[1];
  return summary({ status: row("verdict"), arguments: row("after") });
};

async function streamed(text, config) {
  const block = { type: "tool-call", id: "c", name: RECORD, arguments: text };
  const chunks = [
    { type: "block-start", index: 0, blockType: "tool-call" },
    { type: "tool-call-delta", index: 0, id: "c", name: RECORD, argumentsDelta: text },
    { type: "block-end", index: 0, block },
    { type: "finish", reason: { kind: "tool-calls" } },
  ];
  const outcomes = [];
  const options = { tools: [{ name: RECORD, parameters: RECORD_SCHEMA }], model: MODEL, config };
  const stream = repairToolCallStream(ReadableStream.from(chunks), {
    ...options,
    onOutcome: (each) => outcomes.push(each),
  });
  const ran = (await Array.fromAsync(stream)).find(({ type }) => type === "block-end").block.arguments;
  return { ...outcomes[0], arguments: ran };
}

const request = (sent) => ({ tool: RECORD, arguments: sent, schema: RECORD_SCHEMA, model: MODEL });

const ENTRIES = {
  "the library": (text) => summary(repairToolCall(request(text))),
  "the library's stream": async (text) => summary(await streamed(text)),
  "repair, as text": (text) => throughRepair(JSON.stringify(request(text))),
  "repair, as JSON": (text) =>
    throughRepair(withSource(request("SOURCE"), typeof parsed(text) === "object" ? text : JSON.stringify(text))),
  "a plugin": (text) =>
    throughRepair(JSON.stringify({ ...request(text), host: "dsh", session: "s", defaultMode: "assist" })),
  "Claude Code's hook": throughHook("claude-code"),
  "DSH's hook": throughHook("dsh"),
};

describe.each(Object.entries(ENTRIES))("%s", (_entry, outcomeOf) => {
  test.each(FAULTS)("%s is %s", async (text, ...expected) => {
    expect(await outcomeOf(text)).toEqual(expected);
  });
});

// A transcript holds the parsed input, and so never a key twice.
test.each(FAULTS.filter(([text]) => !text.includes('"limit":"2"')))("scan finds %s %s", async (text, status) => {
  const box = createSandbox();
  const use = { type: "tool_use", id: "c", name: RECORD, input: "SOURCE" };
  const reply = { type: "assistant", sessionId: "s", message: { model: MODEL, content: [use] } };
  const tools = toLines([{ ...claudeRecords.tools({ [RECORD]: RECORD_SCHEMA }), sessionId: "s" }]);
  const log = write(join(box.root, "s.jsonl"), `${tools}${withSource(reply, INPUTS["claude-code"](text))}\n`);
  await box.cli(["scan", "--import", log]);
  expect(box.telemetry()).toMatchObject([{ status }]);
});

test.each(FAULTS.filter(([, status]) => status !== "valid"))(
  "in block mode the library's stream has %s denied",
  async (text) => {
    expect(await streamed(text, { mode: "block" })).toMatchObject({ status: "rejected", arguments: text });
  },
);
