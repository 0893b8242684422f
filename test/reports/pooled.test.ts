import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { toLines, write } from "../support/sandbox.ts";
import { eventOf, FAULT, recordOf, sandboxWith, transcript } from "./support.ts";

const at = (minute) => `2026-03-01T10:0${minute}:00.000Z`;
const twin = { callId: "Bash:0", stage: "stream", time: at(2) };
const RECORDS = [
  recordOf({ ...FAULT, callId: "a", stage: "before", time: at(1), model: "modèle" }),
  recordOf({ ...FAULT, callId: "a", stage: "batch", time: at(1), model: "modèle" }),
  // Two calls of one reply, from a provider that reuses its ids.
  ...[twin, twin].map(recordOf),
  recordOf({ status: "rejected", leak: true, stage: "stream", time: at(3) }),
  eventOf({ event: "stall", kind: "empty", action: "passed", time: at(4) }),
];
const LINES = toLines(RECORDS);

async function statsOf(files, ...paths) {
  const sandbox = sandboxWith([{ model: "local" }]);
  for (const [name, content] of Object.entries(files)) writeFileSync(write(join(sandbox.workspace, name), ""), content);
  const result = await sandbox.cli(["stats", "--json", ...(paths.length > 0 ? paths : Object.keys(files))]);
  return { ...result, ...(result.stdout && JSON.parse(result.stdout)) };
}

test.each([
  ["one file", { a: LINES }, []],
  ["a file named twice", { a: LINES }, ["a", "./a", "a"]],
  ["a copy", { a: LINES, b: LINES }, []],
  ["an older copy, first", { a: toLines(RECORDS.slice(0, 3)), b: LINES }, []],
  ["copies joined into one file", { a: LINES + LINES }, []],
  [
    "a copy with sorted keys",
    { a: LINES, b: toLines(RECORDS.map((line) => Object.fromEntries(Object.entries(line).sort()))) },
    [],
  ],
  ["a folder, and a file in it", { "team/ann/calls.jsonl": LINES }, ["team", "team/ann/calls.jsonl"]],
  ["Windows' line ends and mark", { a: `\ufeff${LINES.replaceAll("\n", "\r\n")}\r\n` }, []],
  ["UTF-16, as PowerShell writes it", { a: Buffer.from(`\ufeff${LINES}`, "utf16le") }, []],
  ["an empty file beside it", { a: LINES, b: "" }, []],
  [
    "an import of a recorded call",
    { "imported.jsonl": toLines([recordOf({ ...FAULT, callId: "a", time: at(0) })]), z: LINES },
    [],
  ],
])("%s counts each call once, and none of this machine's", async (_, files, paths) => {
  const { total, events, models, skippedLines, stderr } = await statsOf(files, ...paths);
  expect([total.calls, total.faults, events.stalls, skippedLines, stderr]).toEqual([4, 2, 1, 0, ""]);
  expect(models.map(({ name }) => name).sort()).toEqual(["glm-5", "modèle"]);
});

test("two people's files add up, and repeats are reported", async () => {
  const other = toLines(RECORDS.map((line) => ({ ...line, session: "t" })));
  expect(await statsOf({ a: LINES, b: other, c: other })).toMatchObject({ total: { calls: 8 }, repeatedLines: 6 });
});

test.each([
  ["a host's log", { a: LINES, "log.jsonl": transcript([{ input: {} }]) }, [], "log.jsonl is not telemetry"],
  ["a packed file", { "a.gz": Bun.gzipSync(LINES) }, [], "a.gz is not telemetry"],
  ["a missing file", {}, ["absent"], "cannot read absent: there is no such file"],
  ["a folder without any", { "team/notes.txt": "hi" }, ["team"], "team holds no telemetry"],
])("%s is named in an error", async (_, files, paths, cause) => {
  expect(await statsOf(files, ...paths)).toMatchObject({
    status: 1,
    stdout: "",
    stderr: expect.stringContaining(cause),
  });
});

test("another file in a folder is named and passed over", async () => {
  const { total, skippedLines, stderr } = await statsOf({ "team/a.jsonl": LINES, "team/b.jsonl": "{}\n" }, "team");
  expect([total.calls, skippedLines, stderr]).toEqual([4, 0, "Passed over team/b.jsonl, which is not telemetry.\n"]);
});

test("log reads them too", async () => {
  const { cli, workspace } = sandboxWith();
  const file = write(join(workspace, "a"), LINES + LINES);
  expect((await cli(["log", file])).stdout.match(/^2026/gm)).toHaveLength(3);
  expect((await cli(["log", "-f", file])).stderr).toContain("name no file");
});
