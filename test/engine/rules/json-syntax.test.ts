import { expect, test } from "vitest";
import { check, each, object, ruleTable, string } from "../tables.ts";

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
    ["{a-b: in-progress, on: 2024-01-02, 城市: 北京}", '{"a-b":"in-progress","on":"2024-01-02","城市":"北京"}'],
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
    [raw`{"a":"\d+\.ts","b":"x"}`, raw`{"a":"\\d+\\.ts","b":"x"}`],
    [raw`{"a":"\d \"x\""}`, raw`{"a":"\\d \"x\""}`],
    [raw`{"pattern":"\$\x41\_"}`, raw`{"pattern":"\\$\\x41\\_"}`],
    [raw`{"command":"find . \( -name a \) -exec ls {} \;"}`, raw`{"command":"find . \\( -name a \\) -exec ls {} \\;"}`],
    [raw`{'path':'C:\\temp\\notes.txt','content':'a\nb'}`, raw`{"path":"C:\\temp\\notes.txt","content":"a\nb"}`],
    [raw`{\n  "a": \n[1,\t2\n]\n}`, '{"a":[1,2]}'],
    [raw`{\"a\":\"b\"}`, '{"a":"b"}'],
    ["{'a': ((1, 2), ('x',), ())}", '{"a":[[1,2],["x"],[]]}'],
    ['{"a":"</tool_call>"}\n</function>\n</tool_call>', '{"a":"</tool_call>"}'],
    ['{"a":1}<|tool_call_end|>', '{"a":1}'],
    ['<tool_call>\n{"a":1}\n</tool_call>', '{"a":1}'],
    [raw`{"a":\ntrue}`, '{"a":true}'],
    ["{city: Paris}", '{"city":"Paris"}'],
    ["null", "{}"],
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
      raw`{"a":"\d+","b":"x\ny"}`,
      `{"a":"x\ny","b":"p\\nq"}`,
      `{"a":"x\ty\\\\z"}`,
      raw`{"path":"C:\temp\notes.txt",}`,
      raw`{'source':'docs\notes.txt'}`,
      raw`{'command':'type C:\temp'}`,
      raw`{'command':'grep "\bx\b" f'}`,
      raw`{"path":"app/\[id\]/a.ts"}`,
      raw`{"content":"\*\*bold\*\*"}`,
      raw`{"command":"echo \$HOME"}`,
      raw`{"a":"\u{1F600}"}`,
      raw`{'a':"it's\U0001f600"}`,
      raw`'{"content":"a\\nb"}'`,
      '{"path": filePath}',
      '{"content": Hello}',
      '{"a":0777}',
      '{"a":10-3}',
      raw`{"content":"1\. item"}`,
      '<tool_call>{"a":1}',
      '{"a":0x1F}',
      '{"a":10L}',
      '{"a":(1)}',
      '{"a":("x" "y")}',
      '{"a":f(1, 2)}',
      '{"a":(1, 2]}',
      '{"a":1</tool_call>',
      '{"a":1}</div>',
      '{"a":1}</tool_call><tool_call>{"a":2}',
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
    ]),
    [object({ a: string }, ["a"]), ""],
    ...each(object({ a: string }), ["null", "[]"]),
  ],
});

ruleTable("json-syntax", {
  fixed: [
    ...['{}{"a":"x"}', '{"a":"x"} {}'].map((text) => [object({ a: string }, ["a"]), text, '{"a":"x"}']),
    [object({ id: string }), "{id: 007}", '{"id":"007"}'],
    [object({ a: { enum: ["all"] } }), "{a: all}", '{"a":"all"}'],
  ],
  refused: each(object({ a: string }, ["a"]), ['{}{"a":"x"', '{}{"a":"x"}{"a":"y"}', "{a: all}"]),
});

test.for(["", " ", "{}"])("%j at the token limit is cut off", (text) => {
  expect(check(object({ a: string }), text, { cutOff: true }).problems).toEqual([{ kind: "cut-off", path: "" }]);
});

test("a tool with no fields has nothing that the token limit could cut off", () => {
  expect(check(any, "{}", { cutOff: true }).status).toBe("valid");
});

test.for(['{"a":"x', '{"a":tr', '{"a":1.', '{"a":[1,2]', "{'a':'x',", '{"a":1}{"a"', '```json\n{"a":1}', '{"a":"}'])(
  "%j is named as cut off",
  (text) => {
    expect(check(any, text)).toMatchObject({
      problems: [{ kind: "cut-off" }],
      message: expect.stringContaining("less at once"),
    });
  },
);

test.for([raw`{\"a\":\"b"}`, '{a":1}', '{"a":"b""}', "{a: it's}"])("%j is whole, and not called cut off", (text) => {
  expect(check(any, text).problems).toEqual([{ kind: "syntax", path: "" }]);
});

test("a path that ends in a backslash is told apart from a cut", () => {
  expect(check(any, raw`{"a":"C:\\dir\"}`).message).toContain("a backslash escapes its last quote");
});
