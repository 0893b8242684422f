import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createSession, RECORD } from "../../support/logs.ts";
import { createSandbox, listFiles, ROOT, read, write } from "../../support/sandbox.ts";

function start(host = "claude-code", options = {}) {
  const box = createSandbox();
  const session = createSession(box.root, host, options);
  const check = (payload) => box.check(payload, ["--default-mode", "assist"]);
  const fate = async (input, more) => {
    const { answer } = await check(session.before(RECORD, input, more));
    return answer?.permissionDecision ?? answer?.updatedInput ?? "runs";
  };
  const heard = async (payload) => (await check(payload)).answer?.additionalContext;
  return { box, session, check, fate, heard };
}

const failure = { hook_event_name: "PostToolUseFailure", tool_response: undefined, error: "no" };

describe("before the call", () => {
  test.each([
    ["a missing field", "claude-code", { limit: 1 }, ["runs", "runs"]],
    ["an unknown field", "claude-code", { label: "a", more: 1 }, ["runs", "runs"]],
    ["a missing field beside a slip", "claude-code", { limit: "1" }, [{ limit: 1 }, { limit: 1 }]],
    ["a wrong type", "claude-code", { label: "a", limit: "2k" }, ["deny", "runs", "runs"]],
    ["a wrong type beside a slip", "claude-code", { label: [], tags: null }, ["deny", { label: [] }]],
    ["a dry run that would be ignored", "claude-code", { label: "a", dry_run: true }, ["deny", "runs"]],
    ["a marker", "claude-code", { label: "a", content: "x\n</arg_value>" }, ["deny", "runs"]],
    [
      "a link, which a hook may not rewrite",
      "claude-code",
      { label: "a", file_path: "[f.md](http://f.md)" },
      ["deny", "runs"],
    ],
    ["a slip, where the host cannot rewrite", "dsh", { label: "a", limit: null }, ["deny", "runs"]],
    ["cut-off text", "dsh", '{"label": "a', ["deny", "deny", "deny", "deny"]],
    ["malformed text, where the host cannot rewrite", "dsh", "{label: 'a'}", ["deny", "deny", "deny"]],
  ])("%s", async (_title, host, input, fates) => {
    const { fate } = start(host);
    for (const expected of fates) expect(await fate(input)).toEqual(expected);
  });

  test("cut-off text is blocked though the tool has no schema", async () => {
    expect(await start("dsh", { tools: null }).fate('{"label": "a')).toBe("deny");
  });

  test("only the same call in the same session counts as sent again", async () => {
    const { fate } = start();
    expect(await fate({ label: "a", limit: "2k" })).toBe("deny");
    expect(await fate({ label: "b", limit: "2k" })).toBe("deny");
    expect(await fate({ label: "a", limit: "2k" }, { session_id: "s2" })).toBe("deny");
    expect(await fate({ limit: "2k", label: "a" })).toBe("runs");
  });

  test("a block that a repeat lifts says so, and the person is told the field and the cause", async () => {
    const { box, session, check } = start();
    const { answer, stdout } = await check(session.before(RECORD, { label: "a", limit: "2k" }));
    expect(answer.permissionDecisionReason).toMatch(/^[^\n]*limit has the wrong type[\s\S]*send it again unchanged/);
    expect(JSON.parse(stdout).systemMessage).toMatch(/^tool-repair stopped .*limit has the wrong type/);
    box.configure({ quiet: true });
    expect((await check(session.before(RECORD, { label: "b", limit: "2k" }))).stdout).not.toContain("systemMessage");
  });

  test("with nowhere to remember a block, the call is not blocked for good", async () => {
    const { box, fate } = start();
    write(box.state, "");
    expect(await fate({ label: "a", limit: "2k" })).toBe("runs");
  });

  test("the guidance changes when the same call comes a third time", async () => {
    const { session, check } = start("dsh");
    const reasons = [];
    for (const _ of [1, 2, 3]) reasons.push((await check(session.before(RECORD, '{"label": "a'))).stdout);
    expect(reasons.map((reason) => reason.includes("same call again"))).toEqual([false, false, true]);
    expect(reasons[2]).toMatch(/minimal valid .* shape: .*label/);
  });
});

describe("after the call", () => {
  test("a failure gets the guidance, once", async () => {
    const { session, heard } = start();
    const failed = session.after(RECORD, { limit: 1 }, failure);
    expect(await heard(failed)).toMatch(/label: missing; it is required/);
    expect(await heard(session.batch(failed))).toBeUndefined();
  });

  test("so does a failure after a partial repair", async () => {
    const { box, session, fate, heard } = start();
    const ids = { tool_use_id: "c" };
    expect(await fate({ limit: "1" }, ids)).toEqual({ limit: 1 });
    expect(await heard(session.after(RECORD, { limit: 1 }, { ...failure, ...ids }))).toMatch(/label: missing/);
    expect(await heard(session.batch(session.after(RECORD, { limit: "1" }, ids)))).toBeUndefined();
    expect(new Set(box.telemetry().map(({ status, action }) => `${status} ${action}`))).toEqual(
      new Set(["rejected rewritten"]),
    );
  });

  test("DSH's errors are known by their start", async () => {
    const { session, heard } = start("dsh");
    expect(await heard(session.after(RECORD, {}, { tool_response: "Error: no" }))).toMatch(/label: missing/);
  });

  test("a success gets one short note for each field", async () => {
    const { session, heard } = start();
    const noteOn = (input) => heard(session.batch(session.after(RECORD, input)));
    expect(await noteOn({ limit: 1 })).toMatch(
      /^\[tool-repair\] [^\n]*label is missing\. Correct this in later calls\.$/,
    );
    expect(await noteOn({ limit: 2 })).toBeUndefined();
    expect(await noteOn({ more: 1 })).toMatch(/^(?!.*label).*more is not a field/);
  });

  test("a tool that the log does not list, but which ran, draws no word", async () => {
    const { session, check } = start();
    for (const payload of [
      session.before("mcp__demo__records", {}),
      session.batch(session.after("mcp__demo__records", {})),
    ])
      expect((await check(payload)).stdout).toBe("");
  });

  test("a call under a reused id is not taken for the earlier one, and nothing of either is left", async () => {
    const { box, session, check } = start();
    const ids = { tool_use_id: "Bash:0" };
    for (const input of [{ label: "SECRET", limit: null }, { label: "SECRET" }]) {
      await check(session.before(RECORD, input, ids));
      await check(session.batch(session.after(RECORD, input, ids)));
    }
    expect(box.telemetry().map(({ status }) => status)).toEqual(["repaired", "repaired", "valid"]);
    const stored = listFiles(join(box.state, "sessions")).filter((name) => name.includes("/"));
    expect(stored.map((name) => read(join(box.state, "sessions", name))).join()).not.toMatch(/SECRET|"record"/);
  });
});

describe("the Stop hook", () => {
  const leak = `<tool_call>${RECORD}<arg_key>label</arg_key><arg_value>a</arg_value></tool_call>`;

  test("asks for a real call at most twice in a row", async () => {
    const { session, check } = start();
    const { tool_name: _name, tool_input: _input, ...common } = session.before(RECORD, {});
    const stop = async (text) => {
      const { stdout } = await check({ ...common, hook_event_name: "Stop", last_assistant_message: text });
      return stdout && JSON.parse(stdout);
    };
    const asked = {
      decision: "block",
      reason: expect.stringMatching(/^\[tool-repair\] [^<]*real tool call/),
      systemMessage: expect.stringMatching(/^tool-repair /),
    };
    expect([await stop("Done."), await stop(`\`\`\`\n${leak}\n\`\`\``)]).toEqual(["", ""]);
    expect([await stop(leak), await stop(leak), await stop(leak)]).toEqual([asked, asked, ""]);
    expect([await stop(leak), await stop(leak)]).toEqual([asked, asked]);
    await check(session.before(RECORD, { label: "a" }));
    expect(await stop(leak)).toEqual(asked);
  });
});

test("the hook stands down in the session that the mod guards, and in no other", async () => {
  const { box, session } = start();
  const payload = session.before(RECORD, { label: "a", limit: null });
  expect((await box.check(payload, [], { env: { TOOL_REPAIR_MOD: "s1" } })).stdout).toBe("");
  expect((await box.check(payload, [], { env: { TOOL_REPAIR_MOD: "parent" } })).stdout).toContain("deny");
});

test("a mistyped config key is named once in a session", async () => {
  const { box, session, check } = start();
  box.configure({ moed: "assist" });
  const payload = session.before(RECORD, { label: "a" });
  expect(await check(payload)).toMatchObject({ status: 1, stderr: expect.stringContaining('"moed"') });
  expect(await check(payload)).toMatchObject({ status: 0, stdout: "", stderr: "" });
  expect((await check({ ...payload, session_id: "s2" })).status).toBe(1);
});

test.each(["claude-code/settings.json", "dsh/hooks-claude-code.json"])(
  "%s yields to a user's observe",
  async (file) => {
    const { box, session } = start(file.split("/")[0]);
    const [{ command }] = JSON.parse(read(join(ROOT, "hooks-config", file))).hooks.PreToolUse[0].hooks;
    const answerTo = async (limit) =>
      (await box.check(session.before(RECORD, { label: "a", limit }), command.split(" ").slice(2))).stdout;
    expect(await answerTo("2k")).toContain("deny");
    box.configure({ mode: "observe" });
    expect(await answerTo("3k")).toBe("");
  },
);
