import fc from "fast-check";
import { expect, test } from "vitest";
import { checkArguments } from "../../src/engine/check-arguments.ts";
import { FAMILY_NAMES } from "../../src/engine/families/index.ts";
import { findMarker } from "../../src/engine/families/markers.ts";
import { withMessage } from "../../src/engine/notes/wording.ts";
import { compileSchema } from "../../src/engine/schema/compile.ts";
import { policyFor } from "../../src/state/config/profiles.ts";
import { DEFAULT_SETTINGS } from "../../src/state/config/settings.ts";
import { integer, list, object, string, strings } from "./tables.ts";

// For a long run: FUZZ_RUNS=1000000 FUZZ_SEED=8 npx bun --bun vitest run --project quick test/engine/fuzz.test.ts
const numRuns = Number(process.env.FUZZ_RUNS ?? 3000);
const seed = Number(process.env.FUZZ_SEED ?? 1);

const validators = compileSchema(
  object({ path: string, content: string, files: strings, n: integer, rows: list(object({ n: integer })) }),
);
const STARTS = [
  '{"path":"src/a.ts","content":"x = \\"1\\"\\ny","n":12}',
  "{'files': ['a', 'b c'], 'rows': [{n: 1}, {n: None}], 'on': True}",
  '{"files":"[\\"a\\", \\"b\\"]","rows":{"item":{"n":"7"}}}',
  '```json\n{"arguments":{"path":"/x/[f.md](http://f.md)"}}\n```',
  "<tool_call>t<arg_key>path</arg_key><arg_value>a.ts</arg_value><arg_key>n</arg_key><arg_value>3</arg_value></tool_call>",
];
const PIECES = [
  ...`{}[]():,"'\\ \n\t“”-.0ex/*<>\u0000\ud800`,
  ...[
    "null",
    "...",
    "\\u12",
    "```",
    "//",
    '"__proto__":',
    "<arg_key>",
    "</arg_value>",
    "<function=",
    "</｜DSML｜",
    "[a.b](a.b)",
  ],
];
const splice = fc.tuple(fc.nat(120), fc.nat(3), fc.constantFrom("", ...PIECES));
const texts = fc.tuple(fc.constantFrom(...STARTS), fc.array(splice, { maxLength: 4 })).map(([start, splices]) =>
  splices.reduce((text, [place, cut, piece]) => {
    const at = place % (text.length + 1);
    return text.slice(0, at) + piece + text.slice(at + cut);
  }, start),
);

const digitsOf = (text) => text.replace(/\\+u[0-9a-f]{4}|\D/gi, "");

test(`${numRuns} damaged texts keep the promises`, { timeout: 60_000 + numRuns }, () => {
  const seen = new Set();
  const property = fc.property(texts, fc.constantFrom("glm-5", "qwen3", ""), (text, model) => {
    const policy = policyFor(DEFAULT_SETTINGS, "t", model);
    const outcome = checkArguments({ tool: "t", arguments: text }, policy, validators);
    const { status, message = "" } = withMessage(outcome);
    seen.add(status);
    // `unchecked` is how an exception inside the engine would show.
    expect(status).not.toBe("unchecked");
    expect(message.length).toBeLessThan(1500);
    expect(findMarker(message, FAMILY_NAMES)).toBe(-1);
    if (status !== "repaired") return void expect(outcome.arguments).toBe(text);
    expect(checkArguments({ tool: "t", arguments: outcome.arguments }, policy, validators).status).toBe("valid");
    if (!outcome.repairs.some(({ rule }) => rule === "autolink") && !text.includes("\\u"))
      expect(digitsOf(outcome.arguments)).toBe(digitsOf(text));
  });
  fc.assert(property, { seed, numRuns });
  expect([...seen].sort()).toEqual(["rejected", "repaired", "valid"]);
});
