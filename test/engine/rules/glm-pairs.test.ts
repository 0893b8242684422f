import { expect, test } from "vitest";
import { anyOf, boolean, check, each, integer, object, ruleTable, string, strings } from "../tables.ts";

const pair = (key, value) => `<arg_key>${key}</arg_key><arg_value>${value}</arg_value>`;
const schema = object({
  s: string,
  n: integer,
  b: boolean,
  l: strings,
  either: { type: ["string", "integer"] },
  owner: { type: ["string", "null"] },
  count: { type: ["integer", "null"] },
  flag: anyOf(string, boolean),
  size: anyOf({ const: "auto" }, integer),
});

ruleTable(
  "glm-pairs",
  {
    untouched: [[schema, { s: "arg_key and arg_value" }]],
    fixed: [
      [pair("s", "20") + pair("n", "20"), { s: "20", n: 20 }],
      [`<tool_call>t\n${pair("b", "true")}\n${pair("l", '["a"]')}\n</tool_call>`, { b: true, l: ["a"] }],
      [pair("s", ' {"a": <b>}\n'), { s: ' {"a": <b>}\n' }],
      [pair("s", "") + pair("other", "word"), { s: "", other: "word" }],
      [pair("b", "True") + pair("l", "a.ts"), { b: true, l: ["a.ts"] }],
      [pair("size", "3") + pair("either", "x"), { size: 3, either: "x" }],
      [pair("s", "None") + pair("count", "None"), { s: "None", count: null }],
      [pair("owner", "None of us"), { owner: "None of us" }],
      ["<tool_call>t</tool_call>", {}],
    ].map((row) => [schema, ...row]),
    refused: each(schema, [
      "<arg_key>s</arg_key><arg_value>x",
      `${pair("s", "x")}<arg_key>n</arg_key>`,
      `<arg_key>s</arg_key><arg_value>x${pair("n", "1")}`,
      `<tool_call>t${pair("s", "x")}`,
      `<tool_call>other${pair("s", "x")}</tool_call>`,
      `<tool_call>t${pair("s", "x")}</tool_call><tool_call>t${pair("s", "y")}</tool_call>`,
      `${pair("s", "x")} and so on`,
      pair("s", "x") + pair("s", "y"),
      pair("either", "20"),
      pair("owner", "None"),
      pair("flag", "True"),
      pair("n", "1400000000000000123"),
      "</tool_call>",
    ]),
  },
  { model: "z-ai/GLM-5" },
);

test("pairs from another model are not read", () => {
  expect(check(schema, pair("s", "x"), { model: "qwen3" }).status).toBe("rejected");
});
