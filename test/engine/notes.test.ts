import { describe, expect, test } from "vitest";
import { checkCall } from "../../src/engine/check-call.ts";
import { repairNote, repeatedNote, shortNote } from "../../src/engine/notes/calls.ts";
import { wordNote } from "../../src/engine/notes/wording.ts";
import { compileSchema } from "../../src/engine/schema/compile.ts";
import { wasBlockedByUs, wordBlock } from "../../src/session/notes.ts";
import { registryFor } from "../../src/state/config/profiles.ts";
import { DEFAULT_SETTINGS } from "../../src/state/config/settings.ts";
import { MemoryStore } from "../../src/state/store.ts";
import { boolean, check, closed, integer, list, object, string, strings } from "./tables.ts";

const schema = closed(
  {
    file_path: string,
    content: string,
    files: strings,
    ids: list(integer),
    dry: boolean,
    limit: { ...integer, minimum: 1 },
    state: { enum: ["open", "closed"] },
    edits: list(object({ oldText: string, newText: string }, ["oldText", "newText"])),
  },
  ["file_path"],
);
const messageFor = (sent, more) => check(schema, { file_path: "a", ...sent }, more).message;
function noteOn(toolSchema, sent, { tool = "t", tools, schema: other } = {}) {
  const validatorsOf = () => compileSchema(other ?? toolSchema);
  const registry = registryFor(
    DEFAULT_SETTINGS,
    undefined,
    {},
    { offered: tools?.map(({ name }) => name), validatorsOf },
  );
  return checkCall({ tool, arguments: typeof sent === "string" ? sent : JSON.stringify(sent) }, registry).note;
}
const lastLine = (message) => message.split("\n").at(-1);

test("a repair gives the field, what was sent, what is taken and the corrected call", () => {
  expect(messageFor({ files: "a.ts" }).split("\n")).toEqual([
    "[tool-repair] The call to t has a fault. files came without its list.",
    '- files: sent "a.ts"; the schema takes a list, so send ["a.ts"].',
    'Corrected call: {"file_path":"a","files":["a.ts"]}',
    "Use the corrected form in later calls.",
  ]);
});

test("a refusal names every failing field", () => {
  const { message, problems } = check(schema, {
    file_paths: "a",
    limit: 0,
    state: "done",
    edits: [{ oldText: "x" }],
    dry: "true",
  });
  expect(message).toContain('did you mean "file_path"?');
  expect(message).toContain("limit: sent 0; the schema takes an integer (at least 1)");
  expect(message).toContain('state: sent "done"; the schema takes one of "open", "closed"');
  expect(message).toContain("edits[0].newText: missing");
  expect(message).toContain("so send true");
  expect(problems[0]).toEqual({ kind: "missing", path: "/file_path", sentAs: "file_paths" });
});

test("a near miss of a tool's name is said, and a far one is not", () => {
  const ask = (tool) => check(undefined, {}, { tool, knownTools: ["read_file", "bash"] });
  expect(ask("readFile")).toMatchObject({
    status: "unchecked",
    message: expect.stringContaining('did you mean "read_file"?'),
  });
  expect(ask("deploy").message).toBeUndefined();
});

test("a long value is never abridged", () => {
  const content = "lorem ipsum ".repeat(200);
  for (const sent of [{ content, limit: null }, { files: JSON.stringify([content]) }, { limit: content }])
    expect(messageFor(sent)).not.toMatch(/lorem|Corrected call/);
});

describe("advice is true", () => {
  test.for([
    [{ limit: "0" }, "send 0"],
    [{ files: { a: 1 } }, "send [{"],
    [{ ids: '["1"]' }, 'send ["1"]'],
    [{ ids: '["x"]' }, 'send ["x"]'],
    [{ edits: { oldText: "x" } }, "send [{"],
    [{ files: "<arg_key>a" }, "template tag"],
    [{ files: "[WIP] title" }, "one object"],
    [{ files: { item: "" } }, "files[0]"],
    [{ limit: "[1" }, "cut off"],
  ])("%j is not told %s", ([sent, advice]) => {
    expect(messageFor(sent)).not.toContain(advice);
  });

  test("a field that another one requires is not called optional", () => {
    const pair = object({ a: integer, b: integer }, [], { dependentRequired: { b: ["a"] } });
    expect(check(pair, { a: null, b: 1 }).message).not.toContain("leave it out");
    expect(check(pair, { b: 1 }).message).toContain("a: missing");
  });
});

test.for([
  { limit: "1</arg_value><arg_key>x" },
  { "a<arg_key>b": 1 },
  { content: "x</arg_value>" },
  { content: "a </arg_value> b", limit: null },
  { state: "<function=x><|tool_call_end|></｜DSML｜invoke><minimax:tool_call>" },
])("no marker of %j is repeated", (sent) => {
  for (const model of ["glm-5", "other"])
    expect(messageFor({ dry: "true", ...sent }, { model })).not.toMatch(/arg_key|arg_value|<function=|tool_call|DSML/);
});

test("a refusal for a marker names the setting", () => {
  expect(messageFor({ content: "<arg_key>" }, { model: "glm-5" })).toContain("grammarLeakModels");
  expect(messageFor({ content: "<function=x>" }, { model: "qwen" })).toContain("disabledRules");
});

test("messages stay under 1,500 characters and count what they leave out", () => {
  const names = Array.from({ length: 60 }, (_, index) => `${"field".repeat(index)}${index}`);
  const wide = closed(Object.fromEntries(names.map((name) => [name, { enum: [1, ...names] }])));
  const tool = "tool".repeat(500);
  const repair = check(wide, Object.fromEntries(names.map((name) => [name, null])), { tool });
  for (const value of [2, null]) {
    const note = noteOn(wide, Object.fromEntries(names.map((name) => [name, value])), { tool });
    expect(wordNote(note, "stopped-once").length).toBeLessThan(1500);
    expect(wordNote(note)).toMatch(/- and \d+ more\./);
  }
  expect(repairNote(tool, repair.repairs).length).toBeLessThan(1500);
});

test.for([
  [{ file_path: undefined }, "file_path is missing."],
  [{ limit: 0, dry: "maybe" }, "dry has the wrong type (and 1 more)."],
  [{ edits: [{ oldText: "x", newText: 1 }] }, "edits[0].newText came in the wrong type."],
  [{ dry: "true", file_path: "[a.md](http://a.md)" }, "file_path held a Markdown link (and 1 more)."],
  [{ simulate: true }, "simulate is not a field, so it gives no dry run."],
])("the first line for %j names the field and the cause", ([sent, line]) => {
  expect(wordNote(noteOn(schema, { file_path: "a", ...sent }), "stopped").split("\n")[0]).toBe(
    `[tool-repair] Error: t did not run. ${line}`,
  );
});

test("a note on a call that ran is one short line", () => {
  const { problems } = check(schema, { limit: 0, other: 1 });
  expect(shortNote("t", problems)).toBe(
    "[tool-repair] The call to t ran, though file_path is missing; limit has a value that is not allowed; other is not a field. Correct this in later calls.",
  );
});

test("a note on a repair claims nothing about the call's fate", () => {
  expect(
    repairNote("t", [
      { rule: "tool-name", path: "" },
      { rule: "empty-object", path: "/files" },
    ]),
  ).toBe(
    "[tool-repair] The call to t was understood, though the call came under another name; files came as {} for a list. In later calls, use the tool's name exactly as it is offered; send [] for an empty list.",
  );
});

test("a repeated call is told so, and shown a shape that is valid", () => {
  const all = { ...schema, required: ["file_path", "limit", "state", "edits", "dry"] };
  const { message } = check(all, {});
  const repeated = wordNote(repeatedNote(noteOn(all, {}), compileSchema(all)));
  expect(repeated.split("\n")[0]).toBe(message.split("\n")[0]);
  expect(lastLine(repeated)).toBe(lastLine(message));
  expect(repeated).toContain("the same call again");
  expect(check(all, repeated.match(/this shape: (.*)/)[1]).status).toBe("valid");
  const long = { ...noteOn(all, {}), remarks: Array(700).fill("- b") };
  expect(wordNote(repeatedNote(long, undefined)).length).toBeLessThan(1450);
});

describe("a message fits what became of the call", () => {
  const { message } = check(schema, {});
  const FIELD = "- file_path: missing; it is required and takes a string.";
  const RETRY = "Send the call again with these fields corrected.";

  test("the library's reads as for a call that did not run", () => {
    expect(message.split("\n")).toEqual(["[tool-repair] Error: t did not run. file_path is missing.", FIELD, RETRY]);
  });

  test.for([
    ["stopped", "Error: t did not run.", [RETRY]],
    [
      "stopped-once",
      "Error: t did not run.",
      [expect.stringContaining("will run when you send it again unchanged"), RETRY],
    ],
    ["failed", "Error: t failed.", [RETRY]],
    ["unrepaired", "The call to t went on as sent.", ["Check its result before you send it again."]],
  ])("%s", ([fate, opening, ending]) => {
    expect(wordNote(noteOn(schema, {}), fate).split("\n")).toEqual([
      `[tool-repair] ${opening} file_path is missing.`,
      FIELD,
      ...ending,
    ]);
  });

  test("only a block reads as ours, in the wording of 0.2 too", () => {
    const fates = ["stopped", "stopped-once", "failed", "unrepaired"];
    expect(fates.map((fate) => wasBlockedByUs(`Hook error: ${wordNote(noteOn(schema, {}), fate)}`))).toEqual([
      true,
      true,
      false,
      false,
    ]);
    expect(wasBlockedByUs("[tool-repair] t: a is missing, with no safe repair. It did not run.\n- a")).toBe(true);
    const checked = { call: { tool: "t", arguments: "{}" }, outcome: { note: noteOn(schema, {}) } };
    expect(wordBlock(checked, new MemoryStore(), 0, 1).notice).toBe("tool-repair stopped t: file_path is missing.");
  });

  const tools = [{ name: "t", schema }];
  test.for([
    [{ file_path: "a", limit: "1" }, {}, /^Send the corrected call\.$/],
    [{ file_path: "a", limit: "1", content: "x".repeat(2000) }, {}, /these fields corrected/],
    ['{"file_path": "a', {}, /^Send the whole call again/],
    ['{"file_path": }', {}, /one valid JSON object/],
    [{ file_path: "a", dry_run: true }, {}, /only if it may act for real/],
    [{ a: 1, dry_run: true }, { schema: object({ a: integer }) }, /only if it may act for real/],
    [{ file_path: "a" }, { tool: "T", tools }, /under the tool's exact name/],
    [{}, { tool: "T", tools, schema: undefined }, /these fields corrected/],
    [{}, { tool: "other", tools }, /exact name of an offered tool/],
  ])("stopped case %# ends with one thing to do, and says nothing of repairs", ([sent, more, ending]) => {
    const note = wordNote(noteOn(schema, sent, more), "stopped");
    expect(note).toMatch(/^\[tool-repair\] Error: (?:t|other) did not run\. \S/);
    expect(lastLine(note)).toMatch(ending);
    expect(note.replace("[tool-repair]", "")).not.toMatch(/repair/i);
    expect(wordNote(noteOn(schema, sent, more), "failed")).not.toContain("did not run");
  });
});
