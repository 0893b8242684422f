import fc from "fast-check";

const AWKWARD = [
  "",
  " ",
  "3",
  "true",
  "None",
  '["a"]',
  "{}",
  "a,b",
  "it's",
  '"',
  "\\",
  "\\d",
  "\n",
  "é😀",
  "/* x */",
  "...",
];
const text = fc.oneof(fc.constantFrom(...AWKWARD), fc.string({ maxLength: 8 }));
const name = fc.constantFrom("a", "b", "files", "limit", "content", "a/b", "two words", "constructor");

/** A schema, a value that fits it, and that value with faults that each have one repair. */
const sample = (schema, value, ...faulty) =>
  fc.constantFrom(value, ...faulty).map((broken) => ({ schema, value, broken }));

const leaf = fc.oneof(
  text.chain((value) => sample({ type: "string" }, value)),
  fc.nat().chain((value) => sample({ type: "string" }, String(value), value)),
  fc.integer().chain((value) => sample({ type: "integer" }, value, String(value))),
  fc.integer().chain((value) => sample({ type: "number" }, value / 8, String(value / 8))),
  fc.boolean().chain((value) => sample({ type: "boolean" }, value, String(value), value ? "True" : "False")),
  sample({ type: ["integer", "null"] }, null, "None"),
  sample({ type: "array", items: { type: "string" } }, [], {}, "[]"),
  fc
    .stringMatching(/^[a-z]{1,6}\.ts$/)
    .chain((item) => sample({ type: "array", items: { type: "string" } }, [item], item, { item })),
);

const listOf = (item) =>
  fc.tuple(item, fc.integer({ min: 1, max: 3 })).map(([{ schema, value, broken }, length]) => ({
    schema: { type: "array", items: schema },
    value: Array(length).fill(value),
    // A bare item in a list of lists could mean two things.
    broken: Array(length).fill(Array.isArray(value) && typeof broken === "string" ? value : broken),
  }));

const objectOf = (member) =>
  fc
    .tuple(fc.dictionary(name, member, { minKeys: 1, maxKeys: 4, noNullPrototype: true }), fc.boolean())
    .map(([members, strayNull]) => {
      const pick = (part) => Object.fromEntries(Object.entries(members).map(([key, inner]) => [key, inner[part]]));
      return {
        schema: {
          type: "object",
          properties: { ...pick("schema"), unused: { type: "string" } },
          required: Object.keys(members),
        },
        value: pick("value"),
        broken: { ...pick("broken"), ...(strayNull && { unused: null }) },
      };
    });

const SAME_MEANING = [
  (schema) => schema,
  (schema) => ({ allOf: [schema] }),
  (schema) => ({ anyOf: [false, schema] }),
  (schema) => ({ oneOf: [schema] }),
];

function anySample(depth) {
  if (depth === 0) return leaf;
  const inner = anySample(depth - 1);
  const collection = fc.tuple(fc.oneof(listOf(inner), objectOf(inner)), fc.boolean(), fc.constantFrom(...SAME_MEANING));
  return fc.oneof(
    leaf,
    collection.map(([{ schema, value, broken }, stringified, rephrase]) => ({
      schema: rephrase(schema),
      value,
      broken: stringified ? JSON.stringify(broken) : broken,
    })),
  );
}

export const calls = objectOf(anySample(2));

const json = JSON.stringify;

/** Ways to spoil the text of a whole call, each with one repair. */
export const spoilers = fc.constantFrom(
  (value) => json(value),
  (value) => `${json(value).slice(0, -1)},}`,
  (value) => `\`\`\`json\n${json(value, null, 2)}\n\`\`\``,
  (value) => `{${json(value)}}`,
  (value) => `${json(value)}]`,
  (value) => json(value).repeat(2),
  (value) => json(json(value)),
  (value) => json({ arguments: value }),
);
