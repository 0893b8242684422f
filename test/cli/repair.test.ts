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
