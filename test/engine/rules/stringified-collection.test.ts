import { anyOf, each, fieldTable, integer, list, object, ruleTable, string, strings } from "../tables.ts";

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

ruleTable("stringified-collection", {
  fixed: [
    [
      object({ ids: list(integer, { uniqueItems: true }) }),
      { ids: "[1400000000000000123, 1400000000000000124]" },
      '{"ids":[1400000000000000123,1400000000000000124]}',
    ],
  ],
});
