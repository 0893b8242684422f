import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { afterEach, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { MAX_DEPTH, MAX_PAYLOAD_BYTES, MAX_SYNTAX_TOKENS, MAX_TREE_VALUES } from "../../src/engine/errors.ts";
import { createSandbox, PATH_WITH_NODE, parseLines, ROOT, run, toLines, write } from "../support/sandbox.ts";
import { anyOf, check, closed, integer, list, object, string, strings } from "./tables.ts";

const withPattern = (pattern) => object({ v: { ...string, pattern } });
const doubling = Object.fromEntries(
  Array.from({ length: 60 }, (_, level) => [
    level,
    level === 59 ? integer : anyOf(...Array(2).fill({ $ref: `#/$defs/${level + 1}` })),
  ]),
);

const CALLS = [
  ["a corrupt schema", { type: "objekt", properties: 3 }, {}, "unchecked"],
  ["a reference to itself", { $ref: "#" }, {}, "unchecked"],
  [
    "a loop of references",
    { $ref: "#/$defs/a", $defs: { a: { $ref: "#/$defs/b" }, b: { $ref: "#/$defs/a" } } },
    {},
    "unchecked",
  ],
  ["a dangling reference", object({ v: { $ref: "#/nowhere" } }), { v: 1 }, "unchecked"],
  ["a remote reference", object({ v: { $ref: "https://schemas.invalid/v.json" } }), { v: 1 }, "unchecked"],
  [
    "references that double at each level",
    object({ v: { $ref: "#/$defs/0" } }, [], { $defs: doubling }),
    { v: "x" },
    "unchecked",
  ],
  ["an exponential pattern", withPattern("^(a+)+$"), { v: `${"a".repeat(60)}!` }, "unchecked"],
  ["a quadratic pattern", withPattern("\\s+[xy]$"), { v: " ".repeat(500_000) }, "unchecked"],
  ["a pattern of another dialect", withPattern("\\Aa\\Z"), { v: "a" }, "unchecked"],
  ["a nested pattern that matches", withPattern("^(\\w+-)*\\w+$"), { v: "ab-".repeat(30).concat("c") }, "valid"],
  ["a nested pattern that fails", withPattern("^(\\w+-)*\\w+$"), { v: "ab-".repeat(30) }, "rejected"],
  ["a recursive schema", object({ n: integer, next: { $ref: "#" } }), { next: { next: { n: "1" } } }, "repaired"],
];

const RUNNER = `
import { readFileSync } from "node:fs";
import { repairToolCall } from "./library.mjs";
for (const line of readFileSync(0, "utf8").trim().split("\\n"))
  console.log(JSON.stringify(repairToolCall(JSON.parse(line)).status));
process.exit();`;

describe("hostile schemas", () => {
  const { root, env } = createSandbox();
  const bun = join(ROOT, "node_modules/.bin/bun");
  beforeAll(() => {
    execFileSync(bun, ["build", join(ROOT, "src/index.ts"), "--target=node", `--outfile=${root}/library.mjs`]);
    write(join(root, "runner.mjs"), RUNNER);
  });

  test.for([
    ["Bun", bun],
    ["Node", "node"],
  ])("are checked, or left unchecked, without a hang under %s", async ([name, runtime]) => {
    const options = { env: { ...env, PATH: PATH_WITH_NODE }, timeout: 50_000 };
    const isBun = await run(runtime, ["-p", "'bun' in process.versions"], options);
    expect(isBun.stdout.trim()).toBe(String(name === "Bun"));
    const input = toLines(CALLS.map(([, schema, sent]) => ({ tool: "t", schema, arguments: sent })));
    const { stdout, stderr } = await run(runtime, [join(root, "runner.mjs")], { ...options, input });
    expect(stderr).toBe("");
    expect(parseLines(stdout).map((status, at) => [CALLS[at][0], status])).toEqual(
      CALLS.map(([title, , , status]) => [title, status]),
    );
  });
});

describe.for(["__proto__", "constructor", "toString"])("the key %s", (key) => {
  test("survives a repair as plain data", () => {
    const outcome = check(object({ n: integer }), `{${key}: {"polluted": 1}, "n": "1"}`, { tool: key });
    expect(outcome.arguments).toBe(`{"${key}":{"polluted":1},"n":1}`);
    expect({}.polluted).toBeUndefined();
  });

  test("is not found where it was not sent", () => {
    expect(check(object({}, [key]), {}).problems).toEqual([{ kind: "missing", path: `/${key}` }]);
    expect(check(closed({}), `{"${key}":1}`).problems).toEqual([{ kind: "unknown", path: `/${key}` }]);
  });

  test("may be a declared field", () => {
    expect(check(closed({ [key]: integer }, [key]), `{"${key}":1}`).status).toBe("valid");
    expect(check(closed({ [key]: integer }, [key]), `{"${key}":"1"}`).arguments).toBe(`{"${key}":1}`);
  });
});

describe("limits", () => {
  const nested = (depth) => `{"n":"1","v":${"[".repeat(depth)}${"]".repeat(depth)}}`;
  const schema = object({ n: integer, files: strings, rows: list(object({ n: integer })) });

  // With the clock stopped, a busy machine cannot make a call hit the time limit first.
  beforeEach(() => void vi.setSystemTime(Date.now()));
  afterEach(() => void vi.useRealTimers());

  test("nesting", () => {
    expect(check(schema, nested(MAX_DEPTH)).status).toBe("repaired");
    for (const text of [nested(MAX_DEPTH + 2), nested(100_000), "[".repeat(100_000)])
      expect(check(schema, text).status).toBe("unchecked");
  });

  test("size", () => {
    const withContent = (length) => check(schema, `{"n":"1","content":"${"x".repeat(length)}"}`).status;
    expect(withContent(2_000_000)).toBe("repaired");
    expect(withContent(MAX_PAYLOAD_BYTES)).toBe("unchecked");
  });

  test("tokens of malformed text", () => {
    const withItems = (count) => check(schema, `{files:[${"'a',".repeat(count)}]}`).status;
    expect(withItems(2000)).toBe("repaired");
    expect(withItems(MAX_SYNTAX_TOKENS)).toBe("unchecked");
  });

  test("values", () => {
    const files = (count) => `[${Array(count).fill('"a"')}]`;
    const half = files(MAX_TREE_VALUES / 2);
    const tooMany = { status: "unchecked", reason: "a repair would read more than 500000 values" };
    expect(check(schema, `{"n":"1","files":${files(MAX_TREE_VALUES - 2)}}`)).toMatchObject(tooMany);
    expect(check(object({ a: strings, b: strings }), { a: half, b: half })).toMatchObject(tooMany);
    expect(check(schema, `{"n":"1","v":${files(MAX_TREE_VALUES - 3)}}`).status).toBe("repaired");
    expect(check(schema, `{"n":1,"files":${files(MAX_TREE_VALUES + 1)}}`).status).toBe("valid");
  });

  test("thousands of faults in one call", () => {
    expect(check(schema, { rows: Array(2000).fill({ n: "1" }) }).repairs).toHaveLength(2000);
  });

  test("arguments that cannot be printed", () => {
    const cyclic = {};
    cyclic.self = cyclic;
    expect(check(schema, cyclic).status).toBe("unchecked");
  });
});
