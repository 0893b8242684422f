import { expect, test } from "vitest";
import { hasTooManyValues, MAX_JSON_VALUES } from "../../src/util/json-source.ts";

const commas = ",".repeat(MAX_JSON_VALUES + 1);

test.each([
  ["a list at the limit", `[${"1,".repeat(MAX_JSON_VALUES - 1)}1]`, false],
  ["a list past it", `[${"1,".repeat(MAX_JSON_VALUES)}1]`, true],
  ["nesting past it", "[".repeat(MAX_JSON_VALUES + 1), true],
  ["commas in a string", `["\\"${commas}"]`, false],
  ["commas in a string that never closes", `["${commas}`, false],
  ["commas after a string that ends in a backslash", `["\\\\"${commas}]`, true],
])("%s", (_name, text, isTooMany) => {
  expect(hasTooManyValues(text)).toBe(isTooMany);
});
