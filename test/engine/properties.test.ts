import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import { expect, test } from "vitest";
import { childPointer } from "../../src/engine/json/tree.ts";
import { calls, spoilers } from "./arbitraries.ts";
import { check } from "./tables.ts";

const holds = (...property) => fc.assert(fc.property(...property), { seed: 20_240_607, numRuns: 150 });
const models = fc.constantFrom(undefined, "glm-5", "qwen3");
const ajv = new Ajv2020({ strict: false, meta: false, validateSchema: false, ownProperties: true });

function scalarsIn(value, path = "") {
  if (typeof value !== "object" || value === null) return [[path, value]];
  return Object.entries(value).flatMap(([key, inner]) => scalarsIn(inner, childPointer(path, key)));
}

test("valid input is unchanged", () => {
  holds(calls, fc.nat(4), models, ({ schema, value }, indent, model) => {
    const text = JSON.stringify(value, null, indent);
    expect(check(schema, text, { model })).toEqual({ status: "valid", arguments: text, repairs: [] });
  });
});

test("a repaired call validates, and a second pass leaves it", () => {
  let repairs = 0;
  holds(calls, calls, spoilers, ({ schema, broken }, other, spoil) => {
    // Another call's fields bring faults that were not made to be repairable.
    for (const sent of [broken, { ...broken, ...other.broken }]) {
      const outcome = check(schema, spoil(sent));
      if (outcome.status !== "repaired") continue;
      repairs++;
      expect(ajv.validate(schema, JSON.parse(outcome.arguments))).toBe(true);
      expect(check(schema, outcome.arguments)).toEqual({ status: "valid", arguments: outcome.arguments, repairs: [] });
    }
  });
  expect(repairs).toBeGreaterThan(100);
});

test("breaking a valid call in a repairable way gives the original back", () => {
  holds(calls, spoilers, ({ schema, value, broken }, spoil) => {
    expect(check(schema, spoil(broken)).arguments).toBe(JSON.stringify(value));
  });
});

test("no proper prefix of a call is repaired", () => {
  holds(calls, ({ broken }) => {
    const text = JSON.stringify(broken);
    for (const whole of [text, JSON.stringify(text)]) {
      const prefixes = Array.from({ length: whole.length - 1 }, (_, end) => whole.slice(0, end + 1));
      expect(prefixes.filter((prefix) => check({ type: "object" }, prefix).status !== "rejected")).toEqual([]);
    }
  });
});

test("no scalar outside the named paths changes", () => {
  holds(calls, ({ schema, broken }) => {
    const outcome = check(schema, broken);
    const isNamed = (path) => outcome.repairs.some((repair) => `${path}/`.startsWith(`${repair.path}/`));
    const unnamed = (value) => scalarsIn(value).filter(([path]) => !isNamed(path));
    expect(unnamed(JSON.parse(outcome.arguments))).toEqual(unnamed(broken));
  });
});

test("nothing throws", () => {
  const keyword = fc.constantFrom("type", "properties", "items", "anyOf", "$ref", "required", "enum", "pattern", "if");
  const schemas = fc.oneof(
    calls.map(({ schema }) => schema),
    fc.jsonValue(),
    fc.dictionary(keyword, fc.jsonValue()),
  );
  holds(
    schemas,
    fc.oneof(fc.string({ unit: "binary" }), fc.json(), fc.anything({ withBigInt: true })),
    models,
    (schema, sent, model) => {
      expect(["valid", "repaired", "rejected", "unchecked"]).toContain(check(schema, sent, { model }).status);
    },
  );
});
