import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { BINARY, createSandbox, parseLines, ROOT, readLines, toLines, write } from "../support/sandbox.ts";

const schema = { type: "object", properties: { n: { type: "integer" } } };
const request = { tool: "t", schema, arguments: { n: "1", note: "é" } };
const repaired = { status: "repaired", arguments: '{"n":1,"note":"é"}' };
const outcomes = async (input, args = [], sandbox = createSandbox()) =>
  parseLines((await sandbox.cli(["repair", ...args], { input })).stdout);

test("gives every model-labelled case its outcome, from a file", async () => {
  const path = join(ROOT, "test/cases/calls.jsonl");
  expect((await outcomes("", [path])).map(({ status }) => status)).toEqual(readLines(path).map((call) => call.expect));
});

test("a bad line gets an error line, and the rest go on", async () => {
  const bad = ["{", "[]", '{"arguments":{}}', '{"tool":"t"}', '{"tool":"t","arguments":{},"schema":3}'];
  const input = Buffer.concat([
    Buffer.from(`${bad.join("\n")}\n\xff\n`, "latin1"),
    Buffer.from(`\n${toLines([request])}`),
  ]);
  const causes = ["not valid JSON", "not a JSON object", '"tool"', '"arguments"', '"schema"', "UTF-8"];
  expect(await outcomes(input)).toMatchObject([
    ...causes.map((cause, index) => ({ line: index + 1, error: expect.stringContaining(cause) })),
    repaired,
  ]);
});

test("a line without a host ignores the keys of plugins", async () => {
  const line = { tool: "hidden", arguments: "{}", tools: [{ name: "t" }] };
  const forPlugins = { unlistedTools: [{ name: "hidden" }], defaultMode: "no mode", failedStep: "a", ticket: "b" };
  const [plain, withKeys] = await outcomes(toLines([line, { ...line, ...forPlugins }]));
  expect(plain.status).toBe("rejected");
  expect(withKeys).toEqual(plain);
});

test("answers each line before the next is sent", async () => {
  const child = spawn(BINARY, ["repair"], { env: createSandbox().env });
  onTestFinished(() => child.kill());
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  for (const n of [1, 2, 3]) {
    child.stdin.write(toLines([{ ...request, arguments: { n: String(n) } }]));
    expect(JSON.parse((await answers.next()).value).arguments).toBe(`{"n":${n}}`);
  }
});

test("numbers in parsed arguments keep every digit", async () => {
  const line = (n) =>
    `{"tool":"t","schema":${JSON.stringify(schema)},"arguments":{"id":1400000000000000123,"x":1.10,"n":${n}}}\n`;
  expect(await outcomes(line("null") + line("1"))).toMatchObject([
    { status: "repaired", arguments: '{"id":1400000000000000123,"x":1.10}' },
    { status: "valid", arguments: '{"id":1400000000000000123,"x":1.10,"n":1}' },
  ]);
});

const windowsText = `\ufeff${JSON.stringify(request)}\r\n${JSON.stringify(request)}`;

test.for([
  ["UTF-8", Buffer.from(windowsText)],
  ["UTF-16LE", Buffer.from(windowsText, "utf16le")],
  ["UTF-16BE", Buffer.from(windowsText, "utf16le").swap16()],
])("reads %s with a BOM and CRLF", async ([, input]) => {
  expect(await outcomes(input)).toMatchObject([repaired, repaired]);
});

test("takes the schema from --schemas, and settings from the config", async () => {
  const sandbox = createSandbox();
  write(join(sandbox.workspace, "schemas/t.json"), schema);
  sandbox.configure({ dropOptionalNulls: false });
  const input = toLines([
    { ...request, schema: undefined },
    { tool: "t", arguments: { n: null } },
    { tool: "u", arguments: {} },
  ]);
  expect(await outcomes(input, ["--schemas", "schemas"], sandbox)).toMatchObject([
    repaired,
    { status: "rejected" },
    { status: "unchecked" },
  ]);
});

const tools = [{ name: "count", schema }];
const leak = "Counting.\n<tool_call>count<arg_key>n</arg_key><arg_value>3</arg_value></tool_call>";

test("with the tools on offer, it mends a name and recovers a call from a reply", async () => {
  const input = toLines([
    { tool: "functions.Count", arguments: { n: "1" }, tools },
    { tool: "discount", arguments: {}, tools },
    { tool: "count", arguments: "", tools, cutOff: true },
    { content: leak, tools, model: "glm-5" },
    { content: leak, tools, model: "qwen3" },
    { content: "Done.", tools, model: "glm-5" },
  ]);
  expect(await outcomes(input)).toEqual([
    expect.objectContaining({ status: "repaired", tool: "count", arguments: '{"n":1}' }),
    expect.objectContaining({ status: "rejected", problems: [{ kind: "tool", path: "" }] }),
    expect.objectContaining({ status: "rejected", problems: [{ kind: "cut-off", path: "" }] }),
    { status: "repaired", calls: [{ tool: "count", arguments: '{"n":3}' }], content: "Counting.\n", confirm: true },
    expect.objectContaining({ status: "rejected", calls: [], message: expect.stringContaining("real tool call") }),
    { status: "valid", calls: [], content: "Done." },
  ]);
});

test("an empty name is a call's fault among offered tools, and otherwise a bad line", async () => {
  const nameless = { host: "dsh", defaultMode: "assist", tool: "", arguments: '{"n":1}' };
  const lines = [{ ...nameless, tools }, { ...nameless, tools, arguments: '{"n":' }, nameless];
  expect(await outcomes(toLines(lines))).toMatchObject([
    { action: "passed", tool: "", failureNote: expect.stringContaining("no tool name") },
    { action: "blocked", note: expect.stringContaining("cut off") },
    { error: expect.stringContaining('"tool"') },
  ]);
});

test("a notice names what was at fault: the field, or the call as a whole", async () => {
  const plugin = { host: "opencode", model: "glm-5", tools };
  const lines = [
    { tool: "count", arguments: { n: null } },
    { tool: "Count", arguments: { n: 1 } },
    { content: "<tool_call>count<arg_key>n</arg_key><arg_value>3</arg_value></tool_call>" },
  ];
  const answers = await outcomes(toLines(lines.map((line) => ({ ...plugin, ...line }))));
  expect(answers.flatMap((answer) => answer.calls ?? answer).map(({ notice }) => notice)).toEqual([
    "tool-repair repaired count: n came as null",
    "tool-repair repaired count: the call came under another name",
    "tool-repair repaired count: the call came as text",
  ]);
});

test("a mistyped config key ends a program's run, and is named once to each session of a plugin", async () => {
  const sandbox = createSandbox();
  sandbox.configure({ moed: "assist" });
  const refused = await sandbox.cli(["repair"], { input: toLines([request]) });
  expect(refused).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining('"moed"') });
  const lines = ["a", "a", "b"].map((session) => ({ ...request, host: "opencode", session }));
  const notices = (await outcomes(toLines(lines), [], sandbox)).map(({ notice }) => notice);
  expect(notices).toEqual([expect.stringContaining('"moed"'), undefined, expect.stringContaining('"moed"')]);
});

test("an edit of the config counts from the next line", async () => {
  const sandbox = createSandbox();
  const child = spawn(BINARY, ["repair"], { env: sandbox.env });
  onTestFinished(() => child.kill());
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const action = async () => {
    child.stdin.write(toLines([{ ...request, host: "dsh", session: "s" }]));
    return JSON.parse((await answers.next()).value).action;
  };
  expect(await action()).toBe("rewritten");
  sandbox.configure({ mode: "observe" });
  expect(await action()).toBe("passed");
});

test("OpenCode's ban on further fields is not held against an MCP tool", async () => {
  const closed = { ...schema, additionalProperties: false };
  const line = { host: "opencode", tool: "demo_count", arguments: { n: 1, more: 1 }, schema: closed };
  expect(await outcomes(toLines([line]))).toMatchObject([{ status: "valid", action: "passed" }]);
});
