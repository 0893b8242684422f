import { describe, expect, test } from "vitest";
import { check, each, object, ruleTable, string } from "../tables.ts";

const any = object({});

ruleTable(
  "template-markers",
  {
    untouched: [
      ...each(any, [
        { content: "A value ends at </arg_value> here." },
        { script: "a\nuse <arg_key> for keys\nb" },
        { cmd: "python -c 'print(arg_value>3)'" },
        { cmd: "<arg_keys> <b>arg_key</b>" },
        { cmd: "<parameter=x>" },
      ]),
      [object({ tag: { enum: ["<arg_key>x"] } }), { tag: "<arg_key>x" }],
    ],
    fixed: [
      [any, { cmd: "<arg_value> ls </arg_value>" }, { cmd: " ls " }],
      [any, { "<arg_key>cmd</arg_key>": "ls</arg_value><arg_key>" }, { cmd: "ls" }],
      [any, { a: [{ "b</arg_key>": ["x</arg_value>"] }] }, { a: [{ b: ["x"] }] }],
      [object({ n: { type: "integer" } }), { n: "3</arg_value>" }, { n: 3 }],
      [object({ cmd: string }, ["cmd"]), { arguments: { "cmd</arg_key>": "ls" } }, { cmd: "ls" }],
    ],
    refused: each(any, [
      { cmd: "ls</arg_value> -l" },
      { cmd: "ls</arg_value" },
      { cmd: "ls</arg_val" },
      { cmd: "arg_value>ls" },
      { cmd: "ls/arg_value>" },
      { cmd: "<arg_value></arg_value>" },
      { cmd: "a", "cmd</arg_key>": "a" },
      { content: "x</arg_value>" },
      { new_string: "<arg_value>x" },
      { edits: [{ oldText: "x</arg_value>\n" }] },
      { cmd: "a\nb</arg_value>" },
      { body: "a </arg_value>\n<arg_key> b" },
      { text: "a</arg_value>\n</tool_call>" },
      { data: "<arg_value>x" },
    ]),
  },
  { model: "glm-4.7", config: { aliases: { t: { content: ["data"] } } } },
);

const LEAKS = {
  "deepseek-v4": "x</｜DSML｜parameter>",
  "moonshotai/Kimi-K2": "x<|tool_call_end|>",
  "Qwen3-Coder": "<parameter=path>x",
  "MiniMax-M2": "x<minimax:tool_call>",
  "glm-5": "x<arg_key>y</arg_key>",
  "gpt-oss-20b": "x<|call|>",
  "gemma-4": 'x<|"|>',
  functiongemma: "x<escape>",
  devstral: "x[TOOL_CALLS]",
  "llama-3.3": "x<|eom_id|>",
};

test.for(Object.keys(LEAKS))("%s is refused for its own tags only", (model) => {
  for (const [owner, leak] of Object.entries(LEAKS)) {
    for (const field of ["path", "content"])
      expect(check(any, { [field]: leak }, { model }).status).toBe(owner === model ? "rejected" : "valid");
  }
});

test("a tag that merely helps a value past the schema is still refused", () => {
  const schema = object({ cmd: { ...string, minLength: 3 } });
  expect(check(schema, { cmd: "a</arg_value>" }, { model: "glm-5" }).status).toBe("rejected");
});

const note = object({ content: string, labels: { type: "array" }, command: string });

test.for([
  ["qwen3", { command: "ls</parameter>" }],
  ["qwen3", { content: "a\nb\n</parameter>\n</function>\n</tool_call>" }],
  ["qwen3", { command: "ls</parameter" }],
  ["qwen3", { content: "a\n</parameter>\n<parameter=mode>\nw" }],
  ["glm-5", { command: "ls</tool_call>" }],
  ["qwen3.8", { command: "ls</invoke>" }],
  ["mimo-v2", { command: "ls</parameter>" }],
  ["gemma-4", { command: 'ls<|"|' }],
  ["kimi-k3", { content: "a\nb<|close|>argument<|sep|>" }],
  ["deepseek", { command: "ls</｜｜DSML｜｜parameter>" }],
  ["deepseek", { command: "ls<｜tool▁call▁end｜>" }],
  ["minimax-m3", { content: "a\nb]<]minimax[>[</content>" }],
  ["minimax-m2", { command: "ls</parameter>" }],
  ["claude", { command: "ls</parameter>\n</invoke>" }],
  ["claude", { content: 'a</parameter>\n<parameter name="labels">["x"]' }],
  ["claude", { content: 'a\n<parameter name="labels">["x"]' }],
  [undefined, { content: 'a</content>\n<labels>["x"]</labels>' }],
])("%s leaks in %j", ([model, sent]) => {
  expect(check(note, sent, { model }).problems).toMatchObject([{ kind: "marker" }]);
  expect(check(note, sent, { model, config: { disabledRules: ["template-markers"] } }).status).toBe("valid");
});

test.for([
  ["qwen3", { command: "grep '</parameter>' a.xml" }],
  ["qwen3", { content: '<function name="f">\n<parameter name="a">1</parameter>\n</function>' }],
  ["qwen3", { content: "</div>" }],
  ["devstral", { command: "echo usage: run [ARGS]" }],
  ["gemma-4", { command: "press <escape>" }],
  ["gemma-4", { content: 'A string stands between <|"|> marks.' }],
  ["gpt-5", { command: "echo </parameter>" }],
  ["minimax-m3", { content: "The token ]<]minimax[>[ starts each tag." }],
  [
    "claude",
    {
      content:
        '<invoke name="t">\n<parameter name="a">1</parameter>\n<parameter name="labels">2</parameter>\n</invoke>',
    },
  ],
  ["claude", { content: "<content>a</content>\n<labels>b</labels>" }],
  ["claude", { content: 'a</parameter>\n<parameter name="other">1' }],
])("%s has data in %j", ([model, sent]) => {
  expect(check(note, sent, { model }).status).toBe("valid");
});

describe("the tag that ends reasoning", () => {
  const checkValue = (value, { field = "content", ...more } = {}) =>
    check(object({ [field]: string }), { [field]: value }, { model: "qwen3", ...more });

  test.for([
    "Move the cache to the Time is up.</think> worker.",
    "ls -la</think>",
    "I'm done.</think> It's here.",
    'print("a")\n</think>\n\nprint("b")',
    "<think>a</think> b</think>",
    "```\ncode\n```\nSo.</think>",
  ])("is a marker in %j", (value) => {
    expect(checkValue(value).problems).toEqual([{ kind: "marker", path: "/content" }]);
    expect(checkValue(value).message).not.toContain("</think>");
  });

  test.for([
    ['text.split("</think>")'],
    ["re.sub(r'.*?</think>\\s*', '', text)"],
    ['end = "\\"</think>"'],
    ["Cut at `</think>`, or at “</think>”."],
    ["<think>\nHm.\n</think>\nYes."],
    ["```\n</think>\n```"],
    ["</think>", { field: "pattern" }],
    ["a</think>b", { field: "old_string" }],
    ["a</think>b", { config: { profiles: [{ match: ["qwen"], markers: "none" }] } }],
    ["a</think>b", { config: { disabledRules: ["template-markers"] } }],
  ])("is text in %j, given %j", ([value, more]) => {
    expect(checkValue(value, more).status).toBe("valid");
  });
});
