import { anyOf, boolean, each, fieldTable, integer, number, object, ruleTable, string, strings } from "../tables.ts";

fieldTable("quoted-scalar", "v", {
  untouched: [
    [string, "3"],
    [anyOf(string, integer), "3"],
    [{ type: ["string", "null"] }, "None"],
    [{}, "true"],
  ],
  fixed: [
    [integer, "-3", -3],
    [number, "0.25", 0.25],
    [number, "6.02e+23", 6.02e23],
    [boolean, "true", true],
    [boolean, "False", false],
    [{ type: ["integer", "null"] }, "None", null],
    [{ enum: [1, 2] }, "2", 2],
    [{ enum: ["1", "2"] }, 2, "2"],
    [string, 42, "42"],
    [strings, [1, "a"], ["1", "a"]],
  ],
  refused: [
    ...each(integer, [
      "2k",
      "0x10",
      "",
      " ",
      " 3",
      "007",
      "1,000",
      "1.5",
      "+1",
      "1e-999",
      "9007199254740993",
      "None",
      true,
    ]),
    ...each(number, ["NaN", "Infinity", "1e999", "1."]),
    ...each(boolean, ["yes", "1", 1, ""]),
    ...each(string, [1.5, true, {}, ["a"], null]),
    [{ ...integer, minimum: 0 }, "-1"],
    [{ ...integer, minimum: 0, exclusiveMinimum: true }, "0"],
    [anyOf({ const: "auto" }, integer), "3"],
    [anyOf(integer, strings), "3"],
    [anyOf(string, boolean), 1],
  ],
});

ruleTable("quoted-scalar", {
  fixed: [
    [object({ v: number }), { v: "0.10000000000000000001" }, '{"v":0.10000000000000000001}'],
    [object({ v: integer }), { v: "None" }, {}],
  ],
  refused: each(object({ v: string }), ['{"v":1.0}', '{"v":1e3}', '{"v":1400000000000000123}']),
});
