import { anyOf, integer, list, object, ruleTable, string, strings } from "../tables.ts";

const nullable = { type: ["integer", "null"] };
const sent = { a: null };

ruleTable("optional-null", {
  untouched: [nullable, anyOf(integer, { type: "null" }), { enum: [1, null] }, { ...integer, nullable: true }, {}].map(
    (a) => [object({ a }), sent],
  ),
  fixed: [
    [object({ a: integer, b: nullable }), { a: null, b: null }, { b: null }],
    [object({ a: { enum: ["x"] } }), sent, {}],
    [object({ a: { ...integer, default: 5 } }), sent, {}],
    [object({ rows: list(object({ a: strings })) }), { rows: [sent, { a: [] }] }, { rows: [{}, { a: [] }] }],
    [
      object({ a: string, b: string }, [], { oneOf: [{ required: ["a"] }, { required: ["b"] }] }),
      { a: null, b: "x" },
      { b: "x" },
    ],
    // One branch fits as sent, so the other one's view of `b` does not count.
    [
      object({ a: string }, [], anyOf(object({ b: nullable }), object({ b: integer }))),
      { a: null, b: null },
      { b: null },
    ],
    [
      object(
        { mode: integer, a: {} },
        [],
        JSON.parse('{"if":{"properties":{"mode":{"const":1}}},"else":{"properties":{"a":{"type":"string"}}}}'),
      ),
      { mode: null, a: null },
      sent,
    ],
  ],
  refused: [
    [object({ a: integer }, ["a"]), sent],
    [{ allOf: [object({ a: integer }), { required: ["a"] }] }, sent],
    [object({ a: integer, b: integer }, [], { dependentRequired: { b: ["a"] } }), { a: null, b: 1 }],
    [object({ a: strings }), { a: ["x", null] }],
    [{ type: "object", additionalProperties: string }, sent],
  ],
});

ruleTable("optional-null", {
  fixed: [[object({ preview: string }), { preview: null }, {}]],
  refused: [[object({ dryRun: string }), { dryRun: null }]],
});
