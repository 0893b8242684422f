import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { compileSchema } from "../../src/engine/schema/compile.ts";
import { reviveValidator } from "../../src/engine/schema/runtime.ts";
import { repairToolCall } from "../../src/index.ts";
import { ROOT, readLines } from "../support/sandbox.ts";
import { lacksData, NEEDS_DATA, validCalls } from "./shared-data.ts";

describe.for([
  ["calls", 90],
  ["safety", 32],
  ["slips", 42],
  ["field", 15],
])("the model-labelled cases of %s.jsonl", ([file, count]) => {
  const cases = readLines(join(ROOT, `test/cases/${file}.jsonl`)).filter((each) => "tool" in each);

  test("are all there", () => expect(cases).toHaveLength(count));

  test.for(cases)("$id is $expect", (call) => {
    const outcome = repairToolCall(call);
    const label = call.or && outcome.status === "repaired" ? "repaired" : call.expect;
    expect(outcome.status).toBe(label);
    if (label !== "repaired") expect(outcome.arguments).toBe(call.arguments);
    else if (call.text) expect(outcome.arguments).toContain(call.text);
    else expect(JSON.parse(outcome.arguments)).toEqual(call.value ?? call.or);
    if (label === "repaired" && call.name) expect(outcome.tool).toBe(call.name);
    if (label !== "valid") expect(outcome.message).toMatch(/^\[tool-repair\] .{20,1400}$/s);
  });
});

describe.skipIf(lacksData)(`public data ${NEEDS_DATA}`, () => {
  test.for([
    ["bfcl", 1139],
    ["json-schema-suite", 1193],
  ])("every %s call comes back byte for byte", ([name, count]) => {
    const calls = validCalls(name);
    const harmed = calls.filter((call) =>
      [undefined, "glm-5"].some((model) => {
        const outcome = repairToolCall({ ...call, model });
        return outcome.status !== "valid" || outcome.arguments !== call.arguments;
      }),
    );
    expect(calls).toHaveLength(count);
    expect(harmed.map(({ id }) => id)).toEqual([]);
  });

  test("a revived validator agrees with the compiled one", () => {
    const calls = validCalls("json-schema-suite");
    const schemas = new Map(calls.map(({ schema }) => [JSON.stringify(schema), schema]));
    // Each schema also meets the instances of all the others, many of which it refuses.
    const values = [...new Set(calls.map((call) => call.arguments))].map((text) => JSON.parse(text));
    const results = (validate) =>
      values.map((value) => {
        try {
          return validate(value);
        } catch (error) {
          return error.name;
        }
      });
    const seen = new Set();
    for (const [text, schema] of schemas) {
      const compiled = compileSchema(schema);
      const revived = reviveValidator(compiled.sourceAt(""));
      const expected = results(compiled.at(""));
      expect(results(revived), text).toEqual(expected);
      for (const result of expected) seen.add(result);
    }
    expect([...seen]).toEqual(expect.arrayContaining([true, false]));
  });
});
