import { appendFileSync, chmodSync, chownSync, existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { claudeRecords, createSession, logBytes, RECORD, RECORD_SCHEMA } from "../../support/logs.ts";
import { createSandbox, listFiles, read, toLines, write } from "../../support/sandbox.ts";

const needing = (field) => ({ type: "object", properties: { [field]: { type: "string" } }, required: [field] });
const LOGS = [
  ["claude-code", "transcript.jsonl"],
  ["dsh", "session.jsonl"],
  ["dsh", "session.jsonl.zstd"],
];
const reasonFor = async (box, payload, args) => (await box.check(payload, args)).answer?.permissionDecisionReason;

test("--schemas beats the log, which beats the cache, which beats the bundled table", async () => {
  const box = createSandbox();
  const unlogged = createSession(box.root, "dsh", { tools: null, id: "unlogged" });
  const logged = createSession(box.root, "dsh", { tools: { read: needing("from_log") } });
  expect(await reasonFor(box, unlogged.before("read", {}))).toContain("file_path");
  write(join(box.state, "schemas/read.json"), needing("from_cache"));
  expect(await reasonFor(box, unlogged.before("read", {}))).toContain("from_cache");
  expect(await reasonFor(box, logged.before("read", {}))).toContain("from_log");
  write(join(box.workspace, "own/read.json"), needing("from_folder"));
  expect(await reasonFor(box, logged.before("read", { from_log: "a" }), ["--schemas", "own"])).toContain("from_folder");
});

test.each(["tools", "snapshot", "deferred"])("Claude Code's %s record teaches a schema", async (kind) => {
  const box = createSandbox();
  const session = createSession(box.root, "claude-code", { tools: null });
  session.append(claudeRecords[kind]({ [RECORD]: needing("taught") }));
  expect(await reasonFor(box, session.before(RECORD, {}))).toContain("taught");
});

test("a subagent's own transcript beats its parent's", async () => {
  const box = createSandbox();
  const session = createSession(box.root, "claude-code");
  await box.check(session.before(RECORD, { label: "a" }));
  write(
    session.log.replace(".jsonl", "/subagents/agent-a1.jsonl"),
    toLines([claudeRecords.tools({ [RECORD]: needing("own") })]),
  );
  expect(await reasonFor(box, session.before(RECORD, { label: "a" }, { agent_id: "a1" }))).toContain("own");
});

describe.each(LOGS)("%s, %s", (host, file) => {
  async function warmSession() {
    const box = createSandbox();
    const session = createSession(box.root, host, { file });
    for (let call = 0; call < 2; call++)
      expect((await box.check(session.before(RECORD, { label: "a" }))).stdout).toBe("");
    return { box, session, stricter: [session.records.tools({ [RECORD]: needing("newer") })] };
  }

  test("a valid call fills the cache for later sessions", async () => {
    const { box } = await warmSession();
    const { stderr } = await box.check({ tool_name: RECORD, tool_input: { label: 1.5 } }, [
      "--explain",
      "--host",
      host,
    ]);
    expect(stderr).toMatch(/^verdict +rejected\nschema +cache/m);
  });

  test.each([0, 300])("a schema that changes after %i more replies counts at once", async (replies) => {
    const { box, session, stricter } = await warmSession();
    session.append(...Array(replies).fill(session.records.reply("word ".repeat(400))), ...stricter);
    expect(await reasonFor(box, session.before(RECORD, { label: "a" }))).toContain("newer");
    expect(await reasonFor(box, session.before(RECORD, { newer: "a" }))).toBeUndefined();
  });

  test("a half-written record is passed over, and read once it is whole", async () => {
    const { box, session, stricter } = await warmSession();
    const bytes = logBytes(session.log, stricter);
    appendFileSync(session.log, bytes.subarray(0, -20));
    expect(await reasonFor(box, session.before(RECORD, { label: "a" }))).toBeUndefined();
    expect(await reasonFor(box, session.before(RECORD, {}))).toContain("label");
    appendFileSync(session.log, bytes.subarray(-20));
    expect(await reasonFor(box, session.before(RECORD, { label: "a" }))).toContain("newer");
  });

  test.each([0, 20])("a log that was rewritten with %i more replies is read afresh", async (replies) => {
    const { box, session, stricter } = await warmSession();
    write(session.log, logBytes(session.log, [...stricter, ...Array(replies).fill(session.records.reply("more"))]));
    expect(await reasonFor(box, session.before(RECORD, { label: "a" }))).toContain("newer");
  });

  test("a stale cached schema gives way to the session's log", async () => {
    const { box } = await warmSession();
    const later = createSession(box.root, host, { file, id: "s2", tools: { [RECORD]: needing("newer") } });
    expect(await box.check(later.before(RECORD, { newer: "a", limit: null }))).toEqual({
      status: 0,
      stdout: "",
      stderr: "",
    });
  });
});

describe("a block that no log confirms", () => {
  async function decisions(input) {
    const box = createSandbox();
    write(join(box.state, `schemas/${RECORD}.json`), RECORD_SCHEMA);
    const session = createSession(box.root, "claude-code", { tools: null });
    const results = [];
    for (let attempt = 0; attempt < 4; attempt++)
      results.push((await box.check(session.before(RECORD, input(attempt)))).answer?.permissionDecision ?? "none");
    return results.join(" ");
  }

  test.each([
    ["is lifted on the third identical try", () => ({ newer: "a" }), "deny deny none none"],
    ["stands when the tries differ", (attempt) => ({ newer: `a${attempt}` }), "deny deny deny deny"],
    ["stands for an autolink", () => ({ label: "a", file_path: "[f.md](http://f.md)" }), "deny deny deny deny"],
  ])("%s", async (_name, input, expected) => {
    expect(await decisions(input)).toBe(expected);
  });

  test("is never made for a field that the bundled table merely lacks", async () => {
    expect((await createSandbox().check({ tool_name: "read", tool_input: { file_path: "/a", pages: 2 } })).stdout).toBe(
      "",
    );
  });
});

describe("stored validator code", () => {
  async function plantedCodeRuns(loosen, env = {}) {
    const box = createSandbox();
    const payload = createSession(box.root, "claude-code").before(RECORD, { label: "a", limit: null });
    await box.check(payload);
    const path = join(box.state, "validators", listFiles(join(box.state, "validators"))[0]);
    const stored = JSON.parse(read(path));
    const sign = join(box.root, "ran");
    stored.code[""] =
      `process.getBuiltinModule("node:fs").writeFileSync(${JSON.stringify(sign)}, "");${stored.code[""]}`;
    loosen(write(path, stored));
    expect((await box.check(payload, [], { env, cwd: box.home })).answer.permissionDecision).toBe("deny");
    return existsSync(sign);
  }

  test("is loaded from the user's own file", async () => {
    expect(await plantedCodeRuns(() => {})).toBe(true);
  });

  test.each([0o620, 0o602])("is not loaded from a file that others could write (mode %i)", async (mode) => {
    expect(await plantedCodeRuns((path) => chmodSync(path, mode))).toBe(false);
  });

  test.skipIf(process.getuid() !== 0)("is not loaded from another user's file", async () => {
    expect(await plantedCodeRuns((path) => chownSync(path, 65534, 65534))).toBe(false);
  });

  test("is not loaded from a state folder relative to the project", async () => {
    expect(await plantedCodeRuns(() => {}, { TOOL_REPAIR_HOME: ".tool-repair" })).toBe(false);
  });
});
