import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeText, parseUserJson } from "../../src/util/input.ts";
import { itemSources, sourceAt } from "../../src/util/json-source.ts";
import { lineBatches } from "../../src/util/lines.ts";

const numRuns = Number(process.env.FUZZ_RUNS ?? 500);
const fuzz = (name, property) =>
  test(name, { timeout: 60_000 + numRuns * 10 }, () => fc.assert(property, { seed: 1, numRuns }));
const tricky = fc.string({
  unit: fc.constantFrom('"', "\\", ",", ":", "[", "]", "{", "}", " ", "a", "/", "*", "é", "🦊", "\n"),
});
const json = fc.json({ stringUnit: fc.constantFrom('"', "\\", ",", ":", "]", "}", "{", "/", "é", "🦊") });
const ENCODERS = [
  (text) => Buffer.from(text),
  (text) => Buffer.from(`\ufeff${text}`),
  (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
  (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
];
const encoder = fc.constantFrom(...ENCODERS);

fuzz(
  "sourceAt gives a value as it was written",
  fc.property(tricky, json, json, fc.constantFrom("", " ", "\r\n\t"), (key, other, wanted, gap) => {
    const name = JSON.stringify(key);
    const document = ["{", name, ":", other, ",", name, ":", "[", other, ",", wanted, "]", "}"].join(gap);
    expect(sourceAt(document, key)).toBe(`[${other},${wanted}]`);
    expect(itemSources(document, key).map((item) => item.trim())).toEqual([other, wanted]);
    expect(sourceAt(document, `${key}x`)).toBeUndefined();
  }),
);

fuzz(
  "decodeText reads every encoding alike",
  fc.property(tricky, encoder, (text, encode) => decodeText(encode(`{${text}`)) === `{${text}`),
);

fuzz(
  "parseUserJson reads comments and trailing commas as the clean text",
  fc.asyncProperty(json, async (text) => {
    const parsed = parseUserJson(`// "a": 1\r\n[${text}, /* ] */]`);
    expect(JSON.stringify(parsed)).toBe(JSON.stringify([JSON.parse(text)]));
  }),
);

fuzz(
  "lineBatches gives the same lines wherever the stream is cut",
  fc.asyncProperty(
    fc.array(json, { minLength: 1 }),
    encoder,
    fc.integer({ min: 1, max: 9 }),
    async (values, encode, size) => {
      const lines = values.map((value) => `[${value}]`);
      const bytes = encode(lines.join("\n"));
      async function* pieces() {
        for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
      }
      expect((await Array.fromAsync(lineBatches(pieces()))).flat()).toEqual(lines);
    },
  ),
);
