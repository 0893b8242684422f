import { appendFileSync, renameSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { KEPT_CALLS, KEPT_CHARACTERS } from "../../src/state/telemetry/recorder.ts";
import { createSession, RECORD } from "../support/logs.ts";
import { BINARY, listFiles, parseLines, read, toLines, write } from "../support/sandbox.ts";
import { FAULT, HOSTILE_NAMES, recordOf, sandboxWith } from "./support.ts";

const entries = async (sandbox, ...flags) => parseLines((await sandbox.cli(["log", "--json", ...flags])).stdout);
const at = (minute) => `2026-03-01T10:0${minute}:00.000Z`;

describe("a log of several faults", () => {
  const rejected = { status: "rejected", paths: ["/a", "/b", "/c"], problems: ["missing"] };
  const sandbox = sandboxWith([
    { ...FAULT, callId: "a", stage: "before", time: at(1) },
    { ...FAULT, callId: "a", stage: "batch", time: at(1) },
    { time: at(2) },
    { ...FAULT, action: "rewritten", rules: ["tool-name"], paths: [""], sentAs: "read", time: at(3) },
    { ...rejected, action: "host-refused", session: "0123456789abcdef", model: "kimi", time: at(4) },
    { status: "rejected", leak: true, host: "dsh", tool: "bash", model: null, time: at(5) },
  ]);

  test("has each on one line, with what became of it", async () => {
    const { stdout, stderr } = await sandbox.cli(["log"]);
    expect([
      stderr,
      ...stdout
        .trimEnd()
        .split("\n")
        .map((line) => line.split(/ {2,}/).join("|")),
    ]).toEqual([
      "",
      "TIME (UTC)|HOST|SESSION|MODEL|TOOL|FIELD|RULE|WHAT HAPPENED",
      "2026-03-01 10:01:00|claude-code|s|glm-5|Read|/limit|optional-null|stopped",
      "2026-03-01 10:03:00|claude-code|s|glm-5|read → Read|(whole call)|tool-name|saved",
      "2026-03-01 10:04:00|claude-code|0123456789ab|kimi|Read|/a, /b +1|(missing)|let through, and the host refused it",
      "2026-03-01 10:05:00|dsh|s|-|bash|-|(sent as text)|let through, and nothing ran",
    ]);
  });

  test.each([
    ["--session s", [1, 3, 5]],
    ["--session 01234567", [4]],
    ["--model KIMI", [4]],
    ["--host dsh", [5]],
    ["--tool Re* --until 2026-03-01T10:04", [1, 3]],
    ["--since 2026-03-01T10:04", [4, 5]],
    ["-n 2", [4, 5]],
  ])("takes %s", async (flags, minutes) => {
    expect((await entries(sandbox, ...flags.split(" "))).map(({ time }) => time)).toEqual(minutes.map(at));
  });

  test.each([
    [["-n", "1"], "Left out 3 earlier lines; --all shows them."],
    [["--tool", "none"], "No fault matches the filters, among 5 recorded calls."],
    [["-n", "few"], "Give a whole number"],
  ])("explains %j", async (flags, words) => {
    expect((await sandbox.cli(["log", ...flags])).stderr).toContain(words);
  });
});

test("with no data it says how to get some", async () => {
  const result = await sandboxWith().cli(["log"]);
  expect(result).toMatchObject({ status: 0, stdout: "", stderr: expect.stringContaining("tool-repair install") });
});

test.each([[[]], [["--json"]]])("hostile names cannot steer a terminal: %j", async (flags) => {
  const sandbox = sandboxWith(HOSTILE_NAMES.map((name) => ({ ...FAULT, model: name, session: name, paths: [name] })));
  const { stdout } = await sandbox.cli(["log", ...flags]);
  expect(stdout).toContain("\\u001b[2J\\u009b31m");
  expect(stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
});

test("--follow prints each new fault once, through a half-written line and a rotation", async () => {
  const { log, env } = sandboxWith([{ ...FAULT, callId: "old" }]);
  const line = (callId, more) => toLines([recordOf({ ...FAULT, callId, stage: "before", ...more })]);
  appendFileSync(log, line("halved").slice(0, 50));
  const child = Bun.spawn([BINARY, "log", "--follow", "--json"], { env });
  onTestFinished(() => child.kill());
  const printed = [];
  child.stdout.pipeTo(new WritableStream({ write: (bytes) => printed.push(bytes) }));
  const seen = () =>
    expect.poll(() => parseLines(`${Buffer.concat(printed)}`).map(({ callId, fate }) => `${callId} ${fate}`), {
      timeout: 30_000,
    });

  await seen().toEqual(["old stopped"]);
  appendFileSync(log, line("halved").slice(50));
  renameSync(log, log.replace(".jsonl", "-1-1.jsonl"));
  write(log, line("halved", { stage: "batch" }) + line("new", { stage: "stream", action: "passed" }));
  await seen().toEqual(["old stopped", "halved stopped", "new letThrough"]);
  appendFileSync(log, line("new"));
  await seen().toEqual(["old stopped", "halved stopped", "new letThrough", "new stopped"]);
});

describe("kept arguments", () => {
  async function afterFault(config, label = "secret", prepare = () => {}) {
    const sandbox = sandboxWith();
    const folder = join(sandbox.state, "arguments");
    sandbox.configure({ mode: "rewrite", ...config });
    prepare(folder);
    const session = createSession(sandbox.root, "claude-code");
    await sandbox.check(session.before(RECORD, { label: "valid" }));
    const { answer } = await sandbox.check(session.before(RECORD, { label, limit: null }));
    expect(answer.updatedInput).toEqual({ label });
    return { ...sandbox, folder };
  }

  test.each([[{}], [{ keepArguments: true, telemetry: false }]])("are not kept with %j", async (config) => {
    expect(listFiles((await afterFault(config)).folder)).toEqual([]);
  });

  test("are shown before and after, stay private and out of the telemetry, and expire", async () => {
    const sandbox = await afterFault({ keepArguments: true });
    const [before, after] = ['{"label":"secret","limit":null}', '{"label":"secret"}'];
    expect((await sandbox.cli(["log"])).stdout).toContain(`saved\n  before: ${before}\n  after:  ${after}\n`);
    expect(await entries(sandbox)).toMatchObject([{ before, after }]);
    expect(read(sandbox.log)).not.toContain("secret");
    const [file] = listFiles(sandbox.folder).map((name) => join(sandbox.folder, name));
    expect([sandbox.folder, file].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
    utimesSync(file, 0, new Date(Date.now() - 8 * 86_400_000));
    expect((await sandbox.cli(["log"])).stdout).not.toContain("secret");
    expect(listFiles(sandbox.folder)).toEqual([]);
  });

  test("are bounded in number and length", async () => {
    const sandbox = await afterFault({ keepArguments: true }, "x".repeat(KEPT_CHARACTERS * 2), (folder) => {
      for (let count = 0; count < KEPT_CALLS; count++) write(join(folder, `1000-${count}.json`), {});
    });
    expect(listFiles(sandbox.folder)).toHaveLength(KEPT_CALLS);
    const [{ before }] = await entries(sandbox);
    expect(before).toMatch(/^{"label":"x+\[… \d+ characters left out …\]x+","limit":null}$/);
    expect(before.length).toBeLessThan(KEPT_CHARACTERS + 50);
  });

  test("that cannot be written cost nothing else", async () => {
    const sandbox = await afterFault({ keepArguments: true }, "a", (folder) => write(folder, "a file"));
    expect(await entries(sandbox)).toMatchObject([{ fate: "saved" }]);
  });
});
