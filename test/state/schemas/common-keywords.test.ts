import fc from "fast-check";
import { expect, test } from "vitest";
import { compileSchema } from "../../../src/engine/schema/compile.ts";
import { passesFastCheck } from "../../../src/state/schemas/validator-cache.ts";

const RUNS = Number(process.env.FUZZ_RUNS ?? 1500);
const key = fc.constantFrom("a", "b", "constructor", "__proto__");
const bound = fc.integer({ min: 0, max: 2 });
const scalar = fc.constantFrom(null, true, 0, 1, 2, 1.5, "", "a", "ab", "🦊", "🦊🦊");
const type = fc.constantFrom("object", "array", "string", "integer", "number", "boolean", "null");
const few = { maxLength: 2 };
const { schema, value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    scalar,
    fc.array(tie("value"), few),
    fc.dictionary(key, tie("value"), { maxKeys: 2 }),
  ),
  schema: fc.oneof({ maxDepth: 3 }, fc.boolean(), {
    weight: 8,
    arbitrary: fc.array(tie("keyword"), { maxLength: 3 }).map(Object.fromEntries),
  }),
  keyword: fc.oneof(
    ...[
      [["type"], fc.oneof(type, fc.uniqueArray(type, { minLength: 1, ...few }))],
      [["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength"], bound],
      [["minItems", "maxItems", "minProperties"], bound],
      [["const", "default"], tie("value")],
      [["enum"], fc.array(tie("value"), { minLength: 1 })],
      [["required"], fc.uniqueArray(key, few)],
      [["properties", "patternProperties"], fc.dictionary(key, tie("schema"))],
      [["items", "additionalProperties", "propertyNames", "not"], tie("schema")],
      [["anyOf", "oneOf", "prefixItems"], fc.array(tie("schema"), { minLength: 1, ...few })],
    ].map(([names, rule]) => fc.tuple(fc.constantFrom(...names), rule)),
  ),
}));

test("never passes what Ajv refuses", { timeout: 60_000 + RUNS * 10 }, () => {
  let passed = 0;
  const agrees = (drawnSchema, values) => {
    const [parsedSchema, parsedValues] = JSON.parse(JSON.stringify([drawnSchema, values]));
    const fitting = parsedValues.filter((each) => passesFastCheck(parsedSchema, each));
    passed += fitting.length;
    return fitting.length === 0 || fitting.every((each) => compileSchema(parsedSchema).at("")(each));
  };
  fc.assert(fc.property(schema, fc.array(value, { minLength: 4, maxLength: 4 }), agrees), { seed: 1, numRuns: RUNS });
  expect(passed).toBeGreaterThan(RUNS);
});

test("passes a call to a usual tool by itself", () => {
  const usual = {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    type: "object",
    properties: {
      path: { type: "string", minLength: 1, description: "Where." },
      limit: { anyOf: [{ type: "integer", exclusiveMinimum: 0 }, { type: "null" }], default: null, title: "Limit" },
      modes: { type: "array", items: { enum: ["r", "w"] } },
    },
    required: ["path"],
    additionalProperties: false,
  };
  expect(passesFastCheck(usual, { path: "a", limit: 3, modes: ["r"] })).toBe(true);
});
