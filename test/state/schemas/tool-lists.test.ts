// What programs give as tools and schemas.
import { jsonSchema, tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import * as mini from "zod/mini";
import * as z3 from "zod/v3";
import { repairEdit, repairReply, repairToolCall, repairToolCallStream } from "../../../src/index.ts";
import { createSandbox, ROOT, run } from "../../support/sandbox.ts";

const SCHEMA = { type: "object", properties: { files: { type: "array", items: { type: "string" } } } };
const SHAPE = { files: z.array(z.string()) };
const check = (given) => repairToolCall({ tool: "stage", arguments: { files: "a.ts" }, ...given });
const REPAIRED = { status: "repaired", arguments: '{"files":["a.ts"]}' };
const standard = (input) => ({ "~standard": { version: 1, vendor: "other", jsonSchema: { input } } });

test.each([
  ["ours", { name: "stage", schema: SCHEMA }],
  ["OpenAI's chat", { type: "function", function: { name: "stage", parameters: SCHEMA } }],
  ["OpenAI's responses", { type: "function", name: "stage", parameters: SCHEMA }],
  ["Anthropic's", { type: "custom", name: "stage", input_schema: SCHEMA }],
  ["MCP's", { name: "stage", description: "Stages.", inputSchema: SCHEMA }],
  ["the AI SDK's, given a name", { name: "stage", ...tool({ inputSchema: z.object(SHAPE) }) }],
  ["a class's", Object.create({ name: "stage", schema: SCHEMA })],
])("a tool in %s shape is checked, beside those that a provider runs", (_shape, definition) => {
  const tools = [{ type: "web_search" }, { type: "web_search_20250305", name: "web_search" }, definition];
  expect(check({ tools })).toMatchObject(REPAIRED);
  const content = '<tool_call>{"name": "stage", "arguments": {"files": "a.ts"}}</tool_call>';
  expect(repairReply({ content, tools }).calls).toEqual([{ tool: "stage", arguments: REPAIRED.arguments }]);
});

test.each([
  ["Zod", z.object(SHAPE)],
  [
    "Zod with a transform and a default",
    z.object({ files: SHAPE.files.transform(String), all: z.boolean().default(false) }),
  ],
  ["Zod's own JSON Schema", z.toJSONSchema(z.object(SHAPE))],
  ["Zod's JSON Schema inside another", { type: "object", properties: { files: z.toJSONSchema(SHAPE.files) } }],
  [
    "a function",
    Object.assign(
      () => {},
      standard(() => SCHEMA),
    ),
  ],
  ["a converter of one draft", standard(({ target }) => (target === "draft-07" ? SCHEMA : JSON.parse("")))],
  ["the AI SDK's wrapper", jsonSchema(SCHEMA)],
  ["JSON Schema with keys of its own", { ...SCHEMA, name: "stage", parameters: {} }],
  ["an object that prints as JSON Schema", { toJSON: () => SCHEMA }],
])("%s is read", (_kind, schema) => {
  expect(check({ schema })).toMatchObject(REPAIRED);
});

test.each([[{}], [true], [{ $schema: "x", description: "Anything." }]])("%j allows anything", (schema) => {
  expect(check({ schema }).status).toBe("valid");
});

test("a schema object is converted once", () => {
  let conversions = 0;
  const schema = standard(() => ++conversions && SCHEMA);
  check({ schema });
  check({ tools: [{ name: "stage", schema }] });
  expect(conversions).toBe(1);
});

test.each([
  ["Zod 3", z3.object({ files: z3.array(z3.string()) }), /from zod cannot give its JSON Schema/],
  ["Zod Mini", mini.object({ files: mini.array(mini.string()) }), /cannot give its JSON Schema/],
  ["a raw shape", SHAPE, /z\.object\(shape\)/],
  ["a raw shape with keywords as fields", { type: z.string(), required: z3.boolean() }, /z\.object\(shape\)/],
  ["Zod inside properties", { type: "object", properties: SHAPE }, /z\.object\(shape\)/],
  ["a converter that throws", z.object({ when: z.date() }), /zod could not convert it.*Date/],
  ["a converter that gives nothing", standard(() => {}), /of type Undefined/],
  ["Zod printed as JSON", JSON.parse(JSON.stringify(z.object(SHAPE))), /toJSONSchema/],
  ["a string", JSON.stringify(SCHEMA), /of type String/],
  ["a list", [SCHEMA], /of type Array/],
  ["a promise", Promise.resolve(SCHEMA), /of type Promise/],
  ["a plain function", () => SCHEMA, /cannot give its JSON Schema/],
  ["properties alone", SCHEMA.properties, /no keyword/],
  ["properties alone, named like keywords", { type: { type: "string" }, maxResults: { type: "number" } }, /no keyword/],
  ["OpenAI's definition", { type: "function", function: { name: "stage", parameters: SCHEMA } }, /whole tool/],
  ["MCP's definition", { name: "stage", inputSchema: SCHEMA }, /whole tool/],
  ["the AI SDK's tool", tool({ inputSchema: z.object(SHAPE) }), /whole tool/],
])("%s leaves the call unchecked, and says why", (_kind, schema, reason) => {
  const unchecked = { status: "unchecked", arguments: '{"files":"a.ts"}', reason: expect.stringMatching(reason) };
  expect(check({ schema })).toMatchObject(unchecked);
  expect(check({ tools: [{ name: "stage", schema }] })).toMatchObject(unchecked);
});

test("one unreadable schema does not keep another tool from being checked", () => {
  expect(
    check({
      tools: [
        { name: "other", schema: SHAPE },
        { name: "stage", schema: SCHEMA },
      ],
    }),
  ).toMatchObject(REPAIRED);
});

test.each([
  [{ stage: { inputSchema: SCHEMA } }],
  ["stage"],
  [["stage"]],
  [[null]],
  [[SCHEMA]],
  [[{ type: "function" }]],
])("tools %j are an error", (tools) => {
  expect(() => check({ tools })).toThrow('"tools" must be a list');
  expect(() => repairReply({ content: "", tools })).toThrow('"tools" must be a list');
});

test("a bare name runs as its server's tool only where the servers are named", () => {
  const tools = [{ name: "git-stage", schema: SCHEMA }];
  expect(check({ tools, servers: ["git"] })).toMatchObject({ ...REPAIRED, tool: "git-stage" });
  expect(check({ tools }).status).toBe("rejected");
});

test("a reply's outcome has only the public fields", () => {
  const tools = [{ name: "stage", schema: SCHEMA }];
  const message = expect.stringContaining("[tool-repair]");
  expect(repairReply({ content: null, tools })).toEqual({
    status: "valid",
    calls: [],
    content: "",
    stalled: true,
    message,
  });
  const leak = repairReply({ content: 'So.\n<tool_call>{"name": "stage", "arguments": {}}</tool_call>', tools });
  expect(leak).toMatchObject({ status: "repaired", confirm: true });
  expect(leak).not.toHaveProperty("leak");
});

test("an edit is repaired", () => {
  const outcome = repairEdit({
    text: "if (a) {\n\tb();\n}\n",
    oldText: "if (a) {\n  b();",
    newText: "if (a) {\n  c();",
  });
  expect(outcome).toEqual({ status: "repaired", oldText: "if (a) {\n\tb();", newText: "if (a) {\n\tc();" });
});

const CHAT_TOOLS = [{ type: "web_search" }, { type: "function", function: { name: "stage", parameters: SCHEMA } }];

test("the repair command reads the same shapes", async () => {
  const given = [
    { tools: CHAT_TOOLS },
    { tools: [{ name: "stage", inputSchema: SCHEMA }] },
    { schema: CHAT_TOOLS[1] },
    { tools: {} },
  ];
  const input = given
    .map((each) => `${JSON.stringify({ tool: "stage", arguments: { files: "a.ts" }, ...each })}\n`)
    .join("");
  const { stdout } = await run(`${ROOT}/dist/tool-repair`, ["repair"], { input, env: createSandbox().env });
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    { status: "repaired" },
    { status: "repaired" },
    { status: "unchecked", reason: expect.stringContaining("whole tool") },
    { error: expect.stringContaining('"tools" must be a list') },
  ]);
});

test("so does repairToolCallStream", async () => {
  async function* stream() {
    yield {
      type: "block-end",
      index: 0,
      block: { type: "tool-call", id: "c", name: "stage", arguments: '{"files":"a.ts"}' },
    };
    yield { type: "finish", reason: { kind: "tool-calls" } };
  }
  const [{ block }] = await Array.fromAsync(repairToolCallStream(stream(), { tools: CHAT_TOOLS }));
  expect(block.arguments).toBe(REPAIRED.arguments);
});
