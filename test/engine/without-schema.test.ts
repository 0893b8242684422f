import { expect, test } from "vitest";
import { check } from "./tables.ts";

const usual = { limit: null, files: '["a"]', content: "[1]", rows: [null] };

test("an ordinary call is unchecked, in silence", () => {
  expect(check(undefined, '{ "a": "3" }')).toEqual({ status: "unchecked", arguments: '{ "a": "3" }', repairs: [] });
});

test.for([usual, "{'a':1}", '{"a":', { cmd: "ls</arg_value>" }])("%j is only reported", (sent) => {
  const outcome = check(undefined, sent, { model: "glm-5" });
  expect(outcome).toMatchObject({
    status: "unchecked",
    repairs: [],
    message: expect.stringContaining("may have a fault"),
  });
});

test("only an autolink is repaired", () => {
  expect(check(undefined, { path: "[f.md](http://f.md)", limit: null }).arguments).toBe('{"path":"f.md","limit":null}');
});

test("withoutSchema opts in to nulls and stringified lists", () => {
  const outcome = check(undefined, usual, { config: { withoutSchema: "repair" } });
  expect(outcome.arguments).toBe('{"files":["a"],"content":"[1]","rows":[null]}');
});

test("an unusable schema counts as none, and the outcome says why", () => {
  expect(check({ type: "OBJECT" }, "{}")).toMatchObject({
    status: "unchecked",
    reason: expect.stringContaining("OBJECT"),
  });
});
