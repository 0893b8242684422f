import { expect, test } from "vitest";
import { each, judge, object, ruleTable, string } from "../tables.ts";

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
};

test.for(Object.keys(LEAKS))("%s is refused for its own tags only", (model) => {
  for (const [owner, leak] of Object.entries(LEAKS)) {
    for (const field of ["path", "content"])
      expect(judge(any, { [field]: leak }, { model }).status).toBe(owner === model ? "rejected" : "valid");
  }
});

test("a tag that merely helps a value past the schema is still refused", () => {
  const schema = object({ cmd: { ...string, minLength: 3 } });
  expect(judge(schema, { cmd: "a</arg_value>" }, { model: "glm-5" }).status).toBe("rejected");
});
