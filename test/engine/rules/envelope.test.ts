import { anyOf, closed, each, integer, object, ruleTable, string } from "../tables.ts";

const fields = { path: string, limit: integer };
const strict = closed(fields, ["path"]);
const open = object(fields);
const call = { path: "a" };
const twice = (value) => JSON.stringify(JSON.stringify(value));

ruleTable("envelope", {
  untouched: [
    [object({ ...fields, input: {} }), { input: call }],
    [object({ ...fields, name: string }), { name: "t", arguments: call }],
    [object(fields, ["input"]), { input: call }],
    [object(fields, [], { additionalProperties: { type: "object" } }), { input: call }],
    [anyOf(strict, object({ arguments: {} })), { arguments: call }],
    ...each(open, [{ arguments: { other: 1 } }, { arguments: call, limit: 1 }, { input: "text" }, { params: call }]),
    [{ type: "object" }, { arguments: {} }],
  ],
  fixed: [
    ...["arguments", "input", "parameters"].map((key) => [strict, { [key]: call }, call]),
    [open, { arguments: call }, call],
    [open, { type: "function", name: "t", parameters: call }, call],
    [strict, { arguments: { Path: "a" } }, call],
    [strict, twice(call), call],
    [strict, `'${JSON.stringify(call)}'`, call],
    [strict, JSON.stringify(twice(call)), call],
    [strict, { arguments: JSON.stringify(call) }, call],
    [strict, { arguments: { input: call } }, call],
    [strict, { arguments: { path: "a", limit: "3" } }, { path: "a", limit: 3 }],
    [{ $ref: "#/$defs/call", $defs: { call: strict } }, { input: call }, call],
  ],
  refused: [
    ...each(strict, [
      { arguments: "a" },
      { arguments: { path: "a", other: 1 } },
      { arguments: call, input: call },
      { name: "other", arguments: call },
      { arguments: '{"path":"a' },
      '"a"',
      twice([call, call]),
    ]),
    [open, { arguments: { limit: "2k" } }],
  ],
});
