import { expect, test } from "vitest";
import { compileOnce } from "../../src/engine/schema/compile.ts";
import { check, object, string } from "./tables.ts";

test.for([
  ["many small schemas", 300, ""],
  ["a few large ones", 10, "x".repeat(100_000)],
])("%s push out the one that was used longest ago", ([title, count, description]) => {
  const [idle, busy] = ["idle", "busy"].map((name) => ({ title: `${title} ${name}` }));
  const before = [idle, busy].map(compileOnce);
  for (let at = 0; at < count; at++) {
    compileOnce({ title: `${title} ${at}`, description });
    compileOnce(busy);
  }
  expect(compileOnce(busy)).toBe(before[1]);
  expect(compileOnce(idle)).not.toBe(before[0]);
});

test("a schema that is too large to compile leaves its calls unchecked", () => {
  const fields = Object.fromEntries(Array.from({ length: 10_000 }, (_, at) => [`field${at}`, string]));
  expect(check(object(fields), { field1: "a" })).toMatchObject({
    status: "unchecked",
    reason: expect.stringContaining("more than 10000 subschemas"),
  });
});
