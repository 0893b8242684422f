import { appendFileSync, statSync, truncateSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { MAX_FILE_BYTES, MAX_SERIES_BYTES } from "../../../src/state/telemetry/recorder.ts";
import { sandboxWith } from "../../reports/support.ts";
import { listFiles, read, write } from "../../support/sandbox.ts";

const afterCall = (id, input = { file_path: "/a" }) => ({
  hook_event_name: "PostToolUse",
  session_id: "s",
  tool_use_id: id,
  tool_name: "Read",
  tool_input: input,
});

test("200 hooks in parallel leave 200 whole lines in a private file", async () => {
  const sandbox = sandboxWith();
  const ids = Array.from({ length: 200 }, (_, index) => `call-${index}`);
  const runs = [];
  for (const id of ids) {
    runs.push(sandbox.check(afterCall(id)));
    // Lets the payloads be written. A hook waits only three seconds for its own, and starting all can take longer.
    if (runs.length % 10 === 0) await setTimeout();
  }
  await Promise.all(runs);
  expect(
    sandbox
      .telemetry()
      .map(({ callId }) => callId)
      .sort(),
  ).toEqual(ids.sort());
  expect(await sandbox.report("stats")).toMatchObject({ total: { calls: 200 }, skippedLines: 0 });
  expect(statSync(sandbox.log).mode & 0o777).toBe(0o600);
  expect(statSync(dirname(sandbox.log)).mode & 0o777).toBe(0o700);
}, 180_000);

test("a torn last line does not spoil the next", async () => {
  const sandbox = sandboxWith([{}]);
  appendFileSync(sandbox.log, '{"v":1,"ti');
  await sandbox.check(afterCall("a"));
  expect(await sandbox.report("stats")).toMatchObject({ total: { calls: 2 }, skippedLines: 1 });
});

test("a full file is rotated, and only its own series' oldest files are dropped", async () => {
  const sandbox = sandboxWith();
  const folder = dirname(sandbox.log);
  const old = Array.from({ length: 16 }, (_, index) => `calls-${1000 + index}-1.jsonl`);
  for (const name of [...old, "calls.jsonl", "imported-1000-1.jsonl"])
    truncateSync(write(join(folder, name), ""), MAX_FILE_BYTES - 10);
  await sandbox.check(afterCall("last"));
  await sandbox.check(afterCall("first"));

  const series = listFiles(folder).filter((name) => name.startsWith("calls"));
  expect(series.slice(0, -2)).toEqual(old.slice(-series.length + 2));
  expect(series.length).toBeGreaterThan(14);
  expect(series.reduce((sum, name) => sum + statSync(join(folder, name)).size, 0)).toBeLessThan(MAX_SERIES_BYTES);
  expect(read(join(folder, series.at(-2))).slice(-300)).toContain('"last"');
  expect(JSON.parse(read(sandbox.log)).callId).toBe("first");
  expect(listFiles(folder)).toContain("imported-1000-1.jsonl");
});

test("telemetry: false records nothing, and stats says why", async () => {
  const sandbox = sandboxWith();
  sandbox.configure({ telemetry: false });
  await sandbox.check(afterCall("a"));
  expect(sandbox.telemetry()).toEqual([]);
  expect((await sandbox.cli(["stats"])).stdout).toContain('"telemetry" is false');
});

test("a line holds no value, and no key that could be data", async () => {
  const sandbox = sandboxWith();
  const schemas = dirname(write(join(sandbox.root, "schemas/Read.json"), { additionalProperties: { type: "array" } }));
  await sandbox.check(afterCall("a", { "ann@example.com": "secret", plain: "secret" }), ["--schemas", schemas]);
  expect(sandbox.telemetry()[0].paths).toEqual(["/*"]);
  expect(read(sandbox.log)).not.toMatch(/secret|ann@|plain/);
});
