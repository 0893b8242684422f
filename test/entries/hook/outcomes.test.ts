import { describe, expect, test } from "vitest";
import { createSession, RECORD } from "../../support/logs.ts";
import { createSandbox, listFiles, parseLines, read } from "../../support/sandbox.ts";

const CALLS = {
  valid: [RECORD, { label: "[ -f x ] && echo y", parent: null, content: '["a"]' }],
  repaired: [RECORD, { label: "a", limit: null }],
  rejected: [RECORD, { limit: 3 }],
  unchecked: ["mcp__other__thing", { limit: null }],
};
const denial = (reason) => ({ permissionDecision: "deny", permissionDecisionReason: expect.stringMatching(reason) });
const context = (text) => ({ additionalContext: expect.stringMatching(text) });
const SHOWS_CORRECTION = denial(
  /^\[tool-repair\] Error: \S+ did not run\.[\s\S]*Corrected call: \{"label":"a"\}\nSend the corrected call\.$/,
);
const SAYS_WHY = denial(/^\[tool-repair\] Error: \S+ did not run\.[\s\S]*label/);
const NOTE = context(/^\[tool-repair\] The call to \S+ may have a fault/);

function start(host = "claude-code") {
  const box = createSandbox();
  return { box, session: createSession(box.root, host) };
}

describe("before the call", () => {
  test.each([
    ["claude-code", "block", "valid", undefined, undefined],
    ["claude-code", "block", "repaired", SHOWS_CORRECTION, "blocked"],
    ["claude-code", "block", "rejected", SAYS_WHY, "blocked"],
    ["claude-code", "block", "unchecked", NOTE, undefined],
    ["claude-code", "rewrite", "valid", undefined, undefined],
    [
      "claude-code",
      "rewrite",
      "repaired",
      { updatedInput: { label: "a" }, ...context(/^\[tool-repair\] The call to \S+ was understood.*$/) },
      "rewritten",
    ],
    ["claude-code", "rewrite", "rejected", SAYS_WHY, "blocked"],
    ["claude-code", "rewrite", "unchecked", NOTE, undefined],
    ["claude-code", "observe", "valid", undefined, undefined],
    ["claude-code", "observe", "repaired", undefined, "passed"],
    ["claude-code", "observe", "rejected", undefined, "passed"],
    ["claude-code", "observe", "unchecked", undefined, undefined],
    ["dsh", "block", "valid", undefined, undefined],
    ["dsh", "block", "repaired", SHOWS_CORRECTION, "blocked"],
    ["dsh", "rewrite", "repaired", SHOWS_CORRECTION, "blocked"],
    ["dsh", "rewrite", "rejected", SAYS_WHY, "blocked"],
  ])("%s, %s mode, %s call", async (host, mode, status, expected, action) => {
    // The second session has its schemas and validators stored by the time of the call.
    for (const warm of [false, true]) {
      const { box, session } = start(host);
      if (warm) await box.check(session.before(...CALLS.valid), ["--mode", mode]);
      const result = await box.check(session.before(...CALLS[status]), ["--mode", mode]);
      expect(result.status).toBe(0);
      expect(result.answer).toEqual(expected && { hookEventName: "PreToolUse", ...expected });
      expect(box.telemetry()).toMatchObject(action ? [{ status, action }] : []);
    }
  });

  test("a note on a repair comes once per rule and session, guidance every time", async () => {
    const { box, session } = start();
    const rewrite = async (input, more) =>
      (await box.check(session.before(RECORD, input, more), ["--mode", "rewrite"])).answer;
    expect((await rewrite({ label: "a", limit: null })).additionalContext).toContain("instead of sending null");
    expect(await rewrite({ label: "b", tags: null })).toEqual({
      hookEventName: "PreToolUse",
      updatedInput: { label: "b" },
    });
    const second = (await rewrite({ label: "a", tags: null, limit: "3" })).additionalContext;
    expect(second).toContain("quote strings");
    expect(second).not.toContain("instead of sending null");
    expect((await rewrite({ label: "a", limit: null }, { session_id: "s2" })).additionalContext).toContain(
      "instead of sending null",
    );
    for (let attempt = 0; attempt < 4; attempt++) expect(await rewrite({ limit: 3 })).toMatchObject(SAYS_WHY);
  });

  test.each([
    [{ label: "a", file_path: "/x/[f.md](http://f.md)", limit: null }, '{"label":"a","file_path":"/x/f.md"}'],
    [{ label: "a</arg_value>" }, '{"label":"a"}'],
  ])("the text of a string is never rewritten: %j", async (input, corrected) => {
    const { box, session } = start();
    await box.check(session.before(...CALLS.valid), ["--mode", "rewrite"]);
    const { answer } = await box.check(session.before(RECORD, input), ["--mode", "rewrite"]);
    expect(answer).toEqual({ hookEventName: "PreToolUse", ...denial(/./) });
    expect(answer.permissionDecisionReason).toContain(corrected);
    expect(answer.permissionDecisionReason).not.toContain("arg_value");
  });

  test.each(["12345678901234567890", "1.0", "1e2", "-0"])("a repair keeps the digits of %s", async (number) => {
    const { box, session } = start();
    const input = JSON.stringify(session.before(RECORD, { label: "a", limit: "N", tags: null })).replace('"N"', number);
    for (const mode of ["rewrite", "block"]) {
      const { stdout } = await box.cli(["check", "--mode", mode], { input });
      expect(stdout.replaceAll("\\", "")).toContain(`{"label":"a","limit":${number}}`);
    }
  });

  test("a rewrite of a large call arrives whole", async () => {
    const { box, session } = start();
    const content = 'é\n"\\'.repeat(500_000);
    const { answer } = await box.check(session.before(RECORD, { label: "a", content, tags: null }), [
      "--mode",
      "rewrite",
    ]);
    expect(answer.updatedInput.content === content).toBe(true);
  });

  test("DSH's unparseable text is repaired, unless it is cut off", async () => {
    const { box, session } = start("dsh");
    expect((await box.check(session.before(RECORD, "{label: 'a',}"))).answer).toMatchObject(SHOWS_CORRECTION);
    expect((await box.check(session.before(RECORD, '{"label": "a'))).answer).toMatchObject(
      denial(/did not run\. arguments came/),
    );
  });

  test("a live built-in call on Claude Code is blocked for an autolink, never on schema grounds", async () => {
    const { box, session } = start();
    expect((await box.check(session.before("Read", { path: "/a", limit: "x" }))).stdout).toBe("");
    const { answer } = await box.check(session.before("Write", { file_path: "/x/[f.md](http:/f.md)", content: "" }));
    expect(answer.permissionDecisionReason).toContain('"file_path":"/x/f.md"');
  });
});

describe("after the call", () => {
  const GUIDANCE = context(/^\[tool-repair\] The call to \S+ went on as sent/);

  test.each([
    ["block", "valid", undefined, "passed"],
    ["block", "repaired", GUIDANCE, "guided"],
    ["block", "rejected", GUIDANCE, "guided"],
    ["block", "unchecked", undefined, "passed"],
    ["rewrite", "repaired", GUIDANCE, "guided"],
    ["observe", "repaired", undefined, "passed"],
    ["observe", "rejected", undefined, "passed"],
  ])("%s mode, %s call, judged on its own input", async (mode, status, expected, action) => {
    const { box, session } = start();
    for (const hook_event_name of ["PostToolUse", "PostToolUseFailure", "PostToolUse"]) {
      const payload = session.after(...CALLS[status], { hook_event_name });
      const result = await box.check(payload, ["--mode", mode]);
      expect(result.status).toBe(0);
      expect(result.answer).toEqual(expected && { hookEventName: hook_event_name, ...expected });
      expect(parseLines(result.stderr)).toEqual(box.telemetry().slice(-1));
      expect(box.telemetry().at(-1)).toMatchObject({
        v: 1,
        time: expect.stringMatching(/^\d{4}-.*Z$/),
        host: "claude-code",
        session: "s1",
        callId: payload.tool_use_id,
        model: "glm-5",
        tool: payload.tool_name,
        status,
        action,
      });
    }
  });

  test("a rewritten call is recorded as the model sent it", async () => {
    const { box, session } = start();
    const before = session.before(...CALLS.repaired);
    await box.check(before, ["--mode", "rewrite"]);
    const after = session.after(RECORD, { label: "a" }, { tool_use_id: before.tool_use_id });
    for (const payload of [after, session.batch(before)])
      expect((await box.check(payload, ["--mode", "rewrite"])).stdout).toBe("");
    const line = { status: "repaired", action: "rewritten", rules: ["optional-null"], paths: ["/limit"] };
    expect(box.telemetry()).toMatchObject([line, line, line]);
  });

  test("a call that DSH blocked gets no second guidance, even with nothing remembered", async () => {
    const { box, session } = start("dsh");
    const { answer } = await start().box.check(session.before(...CALLS.repaired));
    const result = await box.check(
      session.after(...CALLS.repaired, { tool_response: `Error: ${answer.permissionDecisionReason}` }),
    );
    expect(result.stdout).toBe("");
    expect(box.telemetry()).toMatchObject([{ action: "blocked", model: "deepseek-v4" }]);
  });

  test("DSH hears the note on a suspect call only afterwards", async () => {
    const { box, session } = start("dsh");
    expect((await box.check(session.after(...CALLS.unchecked))).answer).toMatchObject(NOTE);
  });

  test("telemetry can be turned off", async () => {
    const { box, session } = start();
    box.configure({ telemetry: false });
    for (let call = 0; call < 2; call++) expect((await box.check(session.after(...CALLS.valid))).stderr).toBe("");
    expect(box.telemetry()).toEqual([]);
  });
});

describe("PostToolBatch", () => {
  const refused = { tool_response: "<tool_use_error>InputValidationError: bad input</tool_use_error>" };

  test("guides and records the calls that the host refused", async () => {
    const { box, session } = start();
    const raw = "{file_path: '/b.ts'}";
    const { answer } = await box.check(
      session.batch(
        session.after("Read", { path: "/a.ts" }, refused),
        session.after("Read", { __unparsedToolInput: { raw, len: raw.length } }, refused),
        session.after("Write", { __unparsedToolInput: { raw: '{"file_path": "/c.ts"}', len: 9000 } }, refused),
        session.after("Read", { file_path: "/d.ts", limit: "3" }),
        session.after(...CALLS.valid),
      ),
    );
    expect(answer.additionalContext.split("\n\n")).toEqual([
      expect.stringContaining('Corrected call: {"file_path":"/a.ts"}'),
      expect.stringContaining('Corrected call: {"file_path":"/b.ts"}'),
      expect.stringContaining("not valid JSON"),
    ]);
    expect(box.telemetry().map(({ status, action }) => `${status} ${action}`)).toEqual([
      "repaired host-refused",
      "repaired host-refused",
      "rejected host-refused",
      "repaired passed",
      "valid passed",
    ]);
  });

  test("does not repeat guidance", async () => {
    const { box, session } = start();
    const after = session.after(...CALLS.repaired);
    expect((await box.check(after)).answer.additionalContext).toContain("Corrected call");
    expect((await box.check(session.batch(after))).stdout).toBe("");
  });

  test("stays under the host's cap on output", async () => {
    const { box, session } = start();
    const calls = Array.from({ length: 60 }, () => session.after("Read", { path: "/a".repeat(200) }, refused));
    const { stdout } = await box.check(session.batch(...calls));
    expect(stdout.length).toBeGreaterThan(5000);
    expect(stdout.length).toBeLessThan(10_000);
    expect(box.telemetry()).toHaveLength(60);
  });

  test("records guidance only for the calls whose notes fit under that cap", async () => {
    const { box, session } = start();
    const failing = (n) =>
      session.after(RECORD, { label: `${n}`.repeat(200), limit: null }, { tool_response: "Error" });
    const { answer } = await box.check(session.batch(...Array.from({ length: 60 }, (_, n) => failing(n))));
    const shown = answer.additionalContext.split("\n\n").length;
    expect(shown).toBeLessThan(60);
    expect(box.telemetry().filter(({ action }) => action === "guided")).toHaveLength(shown);
  });
});

test("no argument value reaches telemetry, debug output or the state folder", async () => {
  const { box, session } = start();
  box.configure({ debug: true });
  const inputs = [
    { label: "SECRET" },
    { label: "SECRET", limit: "SECRET" },
    { label: "a", tags: '["SECRET"]' },
    { label: "a", "SECRET@example.com": 1 },
    "{label: 'SECRET",
  ];
  for (const input of inputs) {
    for (const payload of [session.before(RECORD, input), session.after(RECORD, input, { tool_response: "SECRET" })]) {
      const { stderr } = await box.check(payload, ["--mode", "rewrite"]);
      expect(stderr).toContain("tool-repair debug:");
      expect(stderr).not.toContain("SECRET");
    }
  }
  expect((await box.cli(["check"], { input: '{"tool_input": SECRET}' })).stderr).toMatch(/^(?!.*SECRET)tool-repair: /);
  const files = listFiles(box.state).map((name) => `${box.state}/${name}`);
  for (const file of files) if (await Bun.file(file).exists()) expect(read(file)).not.toContain("SECRET");
});
