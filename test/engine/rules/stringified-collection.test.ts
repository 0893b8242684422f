import { anyOf, each, fieldTable, integer, list, object, ruleTable, string, strings } from "../tables.ts";

const raw = String.raw;
const point = object({ x: integer }, ["x"]);

fieldTable("stringified-collection", "v", {
  untouched: [
    [string, '["a"]'],
    [anyOf(string, strings), '["a"]'],
    [{}, '{"x":1}'],
    [strings, ['["a"]']],
  ],
  fixed: [
    [strings, ' ["a", "b,c"]\n', ["a", "b,c"]],
    [strings, "[]", []],
    [strings, "['a', 'b',]", ["a", "b"]],
    [strings, JSON.stringify('["a"]'), ["a"]],
    [strings, '["[1]"]', ["[1]"]],
    [point, "{x: 1}", { x: 1 }],
    [list(point), ['{"x":1}', { x: 2 }], [{ x: 1 }, { x: 2 }]],
    [list(point), '[{"x":"1"}]', [{ x: 1 }]],
    [list(point), '{"x":1}', [{ x: 1 }]],
  ],
  refused: [
    ...each(strings, [
      '["a", "b"',
      '["a", ...]',
      "[src/*.ts, lib/*.ts]",
      '["a"] and more',
      '["a"]["b"]',
      '{"x":1}',
      "[[]]",
    ]),
    ...each(point, ['{"x":1,"x":2}', '{"x":', "{}", '[{"x":1}]']),
    ...each(list(point), ['{"x":1},{"x":1}', '{"x":1}\n{"x":1}', '{"x":1},']),
    [anyOf({ const: "all" }, strings), '["a"]'],
  ],
});

fieldTable("stringified-collection", "v", {
  fixed: [
    [strings, '["a"]</parameter>\n</invoke>', ["a"]],
    [strings, '["a"]</v>', ["a"]],
    [strings, raw`[\"a\", \"say \\\"hi\\\"\"]`, ["a", 'say "hi"']],
    [list(integer), "(3, 4)", [3, 4]],
    [list({ enum: ["red", "blue"] }), "[red]", ["red"]],
    [strings, "[Paris, Oslo]", ["Paris", "Oslo"]],
  ],
  refused: [
    ...each(strings, [
      "[slug]",
      "[a-z]",
      "[0-9]",
      "[Draft]",
      "[x, y]",
      '["a"</parameter>',
      '["a"]</div>',
      raw`[\"a\\nb\"]`,
    ]),
    [strings, raw`["C:\temp\new"]`],
    [list(integer), "[1400000000000000123]"],
    [point, '{"x": 1400000000000000123}'],
  ],
});

fieldTable("stringified-collection", "patterns", {
  fixed: [[strings, raw`["\d+\.ts"]`, [raw`\d+\.ts`]]],
  refused: each(strings, [raw`["\bTODO\b"]`, raw`["a\tb"]`, "[123]", "[a-z,A-Z]"]),
});

ruleTable(
  "stringified-collection",
  {
    fixed: [[object({ a: strings }), { a: '["x"]</｜DSML｜parameter>' }, { a: ["x"] }]],
    refused: [[object({ a: strings, b: strings }), { a: raw`["\d"]`, b: raw`["x\ny"]` }]],
  },
  { model: "deepseek-v4" },
);
