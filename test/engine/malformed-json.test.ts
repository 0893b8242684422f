import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { tryParse } from "../../src/util/values.ts";
import { ROOT } from "../support/sandbox.ts";
import { check, list, object, string } from "./tables.ts";

const raw = String.raw;

// Real source text that is rich in backslashes and quotes, and that changes only with the lock file.
const LINES = [
  "jsonrepair/lib/esm/regular/jsonrepair.js",
  "jsonrepair/lib/esm/utils/stringUtils.js",
  "ajv/lib/compile/codegen/code.ts",
].flatMap((file) => readFileSync(join(ROOT, "node_modules", file), "utf8").split("\n"));
const SNIPPETS = [
  "def main():\n\tprint('a\\nb')\n",
  'printf("%s\\t%d\\n", name, n);\nreturn 0;',
  "cc -o a \\\n  a.c",
  "\\begin{table}\n\\textbf{a} & b \\\\\n\\end{table}",
  "it's\u00a05 km\n",
];
const sources = fc.oneof(
  fc.constantFrom(...SNIPPETS),
  fc
    .tuple(fc.nat(LINES.length - 1), fc.integer({ min: 1, max: 6 }))
    .map(([at, count]) => LINES.slice(at, at + count).join("\n")),
);
const folders = fc.constantFrom(
  "temp",
  "Users",
  "new",
  "build",
  "app",
  "reports",
  "x64",
  "_site",
  ".git",
  "My Files",
  "u1234",
);
const paths = fc
  .tuple(
    fc.constantFrom("C:\\", "\\\\nas\\", "src\\", "/srv/"),
    fc.array(folders, { maxLength: 3 }),
    fc.constantFrom("notes.txt", "a.py"),
  )
  .map(([root, middle, file]) => root + [...middle, file].join(root.at(-1)));
const patterns = fc
  .array(fc.constantFrom(...raw`\b \d+ \. \s* \n \t \( \$ \x41 TODO [a-z] " ' \w`.split(" ")), {
    minLength: 1,
    maxLength: 4,
  })
  .map((pieces) => pieces.join(""));
const calls = fc.record(
  { path: paths, pattern: patterns, content: sources },
  { requiredKeys: [], noNullPrototype: true },
);

function pythonRepr(text) {
  const quote = text.includes("'") && !text.includes('"') ? '"' : "'";
  const body = JSON.stringify(text)
    .slice(1, -1)
    .replace(/\\./g, (pair) => (pair === '\\"' ? '"' : pair));
  return quote + body.replaceAll(quote, `\\${quote}`).replaceAll("\u00a0", raw`\xa0`) + quote;
}

const escapesBut = (undone) => (text) =>
  JSON.stringify(text).replace(/\\./g, (pair) => (undone.includes(pair[1]) ? JSON.parse(`"${pair}"`) : pair));

/** How a model writes one string. */
const WRITERS = {
  "raw line breaks": escapesBut("nt"),
  "unescaped backslashes": escapesBut("\\"),
  "only its quotes escaped": escapesBut("nt\\"),
  "no escaping at all": (text) => `"${text}"`,
  "Python's repr": pythonRepr,
  "right escaping": JSON.stringify,
};
const objectText = (call, write) =>
  `{${Object.entries(call)
    .map(([key, text]) => `${write(key)}: ${write(text)}`)
    .join(", ")}}`;

const fields = object({ path: string, pattern: string, content: string });
const inList = object({ edits: list(fields) }, ["edits"]);
const oneLevelMore = (text) => JSON.stringify(text).slice(1, -1);

/** Where the damaged object stands: the schema, the whole text, and the call that is meant. */
const SETTINGS = {
  "as the call": (text, call) => [fields, text, call],
  "with a trailing comma": (text, call) => [fields, text.replace(/(?<!\{)\}$/, ",}"), call],
  "in a stringified list": (text, call) => [inList, JSON.stringify({ edits: `[${text}]` }), { edits: [call] }],
  "escaped once too often": (text, call) => [
    inList,
    JSON.stringify({ edits: oneLevelMore(`[${text}]`) }),
    { edits: [call] },
  ],
  "escaped once too seldom": (text, call) => [
    inList,
    `{"edits": "[${text.replaceAll('"', '\\"')}]"}`,
    { edits: [call] },
  ],
};

/** Text that a careful model would send for another call shows no damage, so nothing can tell the two apart. */
function spellsAnotherCall(text, call) {
  const { content } = tryParse(text) ?? call;
  return content !== call.content;
}

test.for(Object.keys(WRITERS))("text with %s comes back as it was meant, or is refused", (writer) => {
  const seen = new Set();
  // A repr has no double quotes that could show a wrong level of escaping.
  const settings = Object.values(SETTINGS).slice(0, WRITERS[writer] === pythonRepr ? 3 : undefined);
  const property = fc.property(calls, fc.constantFrom(...settings), (call, setting) => {
    const damaged = objectText(call, WRITERS[writer]);
    const [schema, text, meant] = setting(damaged, call);
    const inner = tryParse(text)?.edits;
    if ([damaged, inner?.slice(1, -1)].some((each) => each && spellsAnotherCall(each, call))) return;
    const outcome = check(schema, text);
    seen.add(outcome.status);
    if (outcome.status === "repaired") expect(JSON.parse(outcome.arguments), text).toEqual(meant);
  });
  fc.assert(property, { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 1500) });
  expect([...seen].sort()).toEqual(["rejected", "repaired", "valid"]);
});
