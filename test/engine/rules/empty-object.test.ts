import { anyOf, fieldTable, list, string, strings } from "../tables.ts";

fieldTable("empty-object", "v", {
  untouched: [
    [{ type: ["object", "array"] }, {}],
    [{}, {}],
  ],
  fixed: [
    [strings, {}, []],
    [list({ type: "object" }), {}, []],
    [anyOf(strings, { type: "null" }), {}, []],
    [list(strings), [{}], [[]]],
  ],
  refused: [
    [list(string, { minItems: 1 }), {}],
    [list({ type: "object" }, { minItems: 1 }), {}],
    [string, {}],
    [{ type: "object" }, []],
  ],
});
