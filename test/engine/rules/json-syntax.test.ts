import { expect, test } from "vitest";
import { each, judge, object, ruleTable, string } from "../tables.ts";

const any = object({});
const raw = String.raw;

ruleTable("json-syntax", {
  untouched: each(any, [' {\r\n"a" : 1.50 }\n', '{"a":"it\'s, {not} [json"}', '{"a":1,"a":2}', raw`{"a":"C:\new"}`]),
  fixed: [
    ["{'a':'b',}", '{"a":"b"}'],
    [raw`{'a':'it\'s "so"'}`, raw`{"a":"it's \"so\""}`],
    ["{“a”: “b”}", '{"a":"b"}'],
    ['{"a":[1,2,],"b":{"c":3,},}', '{"a":[1,2],"b":{"c":3}}'],
    ['{"a":1 "b":"x"\n"c":[{"d":1}{"d":2}]}', '{"a":1,"b":"x","c":[{"d":1},{"d":2}]}'],
    ['{"a":["x" "y"]}', '{"a":["x","y"]}'],
    ['{"a":1},', '{"a":1}'],
    [
      "{a-b: in-progress, on: 2024-01-02, id: 007, 城市: 北京}",
      '{"a-b":"in-progress","on":"2024-01-02","id":"007","城市":"北京"}',
    ],
    ["{'a': True, 'b': False, 'c': None, 'd': 'None True'}", '{"a":true,"b":false,"c":null,"d":"None True"}'],
    ['{"a":"x\n\ty\r\n"}', raw`{"a":"x\n\ty\r\n"}`],
    ['```json\n{"a":"```"}\n```', '{"a":"```"}'],
    ['\ufeff{"a":1}', '{"a":1}'],
    ['{"a":1}}]', '{"a":1}'],
    ['{{"a":{"b":1}}}', '{"a":{"b":1}}'],
    ['[{"a":1}]', '{"a":1}'],
    ['{"a":1}\n{ "a": 1 }', '{"a":1}'],
    ["", "{}"],
    [" \n", "{}"],
    [raw`{"a":"\d+\.ts","b":"x\ny"}`, raw`{"a":"\\d+\\.ts","b":"x\ny"}`],
    [raw`{"a":"C:\users\me"}`, raw`{"a":"C:\\users\\me"}`],
    [raw`{'a':'C:\Users\me'}`, raw`{"a":"C:\\Users\\me"}`],
    ["{'a':'src/*.ts /* x */ // y','b':'...'}", '{"a":"src/*.ts /* x */ // y","b":"..."}'],
    [
      raw`{"a":12345678901234567890,"b":1.10,"c":-0,"d":1E+2,"e":"\u00e9",}`,
      raw`{"a":12345678901234567890,"b":1.10,"c":-0,"d":1E+2,"e":"\u00e9"}`,
    ],
  ].map((row) => [any, ...row]),
  refused: [
    ...each(any, [
      '{"a":}',
      '{"a":,"b":1}',
      '{"a"}',
      '{"a" 1}',
      '{"a":[1,,2]}',
      "{:1}",
      '{"a":[1,...]}',
      '{"a":1,…}',
      '{"a":1,"a":1,}',
      "{a:1,'a':2}",
      '{"a":"say "hi" now"}',
      "{'a':'it's'}",
      '{"a":"x" + "y"}',
      '{"a":["tr " " _"]}',
      '{"a":["split(" ")"]}',
      '{"a":[say "hi"]}',
      raw`{"a":"it\'s"}`,
      raw`{"a":"\d\n"}`,
      raw`{"a":"\d \"x\""}`,
      raw`{'a':'\x41'}`,
      raw`{'a':'x\/y'}`,
      '{"a":two words}',
      '{"a":a.ts}',
      '{"a":[1 2]}',
      '{"a":1.}',
      '{"a":.5}',
      '{"a":+1}',
      '{"a":NaN}',
      '{"a":undefined}',
      '{"a":-Infinity}',
      '{"a":1 /* one */}',
      '{"a":1} done',
      'Here: {"a":1}',
      'call({"a":1})',
      '{"a":[1}}',
      '{"a":1}, "b":2}',
      '{"a":1}{"a":2}',
      '{}{"a":1}',
      '[{"a":1},{"a":2}]',
      '{{"a":1},{"b":2}}',
      "null",
      "[]",
    ]),
    [object({ a: string }, ["a"]), ""],
  ],
});

test.for(['{"a":"x', '{"a":tr', '{"a":1.', '{"a":[1,2]', "{'a':'x',", '{"a":1}{"a"', '```json\n{"a":1}', '{"a":"}'])(
  "%j is named as cut off",
  (text) => {
    expect(judge(any, text)).toMatchObject({
      problems: [{ kind: "cut-off" }],
      message: expect.stringContaining("less at once"),
    });
  },
);

test.for([raw`{\"a\":\"b\"}`, '{a":1}', '{"a":"b""}', "{a: it's}"])("%j is whole, and not called cut off", (text) => {
  expect(judge(any, text).problems).toEqual([{ kind: "syntax", path: "" }]);
});

test("a path that ends in a backslash is told apart from a cut", () => {
  expect(judge(any, raw`{"a":"C:\\dir\"}`).message).toContain("a backslash escapes its last quote");
});
