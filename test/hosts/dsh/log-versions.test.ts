// No DSH after 0.1.0-rc.8 installs, so these logs are built from the formats that its source publishes.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { dshRecords, logBytes, RECORD, RECORD_SCHEMA } from "../../support/logs.ts";
import { createSandbox, write } from "../../support/sandbox.ts";

const START = Date.parse("2026-10-01T10:00:00Z");
const TOOLS = dshRecords.tools({ [RECORD]: RECORD_SCHEMA });
const SEED_END = { type: "session/end-seed", data: { inherited: true } };
const GOOD = { sent: '{"label":"a"}' };
/** The pi-ai adapter logs `{}` for text that is not JSON. */
const MALFORMED = { sent: "{'label':'a'}", ran: "{}", error: "Error: invalid arguments: label is missing" };

function step(version, { sent, ran = sent, error, id = "c1", streamedId = id }) {
  const block = { type: "tool-call", id, name: RECORD, arguments: ran };
  const chunk = (fields) => ({ type: "chunk", chunk: { index: 0, ...fields } });
  const stream = [
    chunk({ type: "block-start", blockType: "tool-call" }),
    chunk({ type: "tool-call-delta", id: streamedId, argumentsDelta: sent.slice(0, 2) }),
    { type: "tool-call-chunks", index: 0, id: streamedId, args: [sent.slice(2, 5), sent.slice(5)] },
    chunk({ type: "block-end", block }),
  ];
  const loose = stream.map(({ type, ...data }) => ({ type: type === "chunk" ? "assistant/chunk" : type, data }));
  const result = { toolCallId: id, content: [{ type: "text", text: error ?? "ok" }], isError: error !== undefined };
  const message = version >= 4 ? result : { content: [{ type: "tool-result", ...result }] };
  return [
    { type: "step/start", data: {} },
    ...(version >= 2 ? [] : loose),
    { type: "assistant/message", data: { message: { content: [block] }, ...(version >= 2 && { stream }) } },
    dshRecords.call(id, RECORD, ran),
    { type: "tool/result", data: { message: { ...message, source: { kind: "tool", callId: id } } } },
  ];
}

function writeLog(home, version, events, { id = "s1", folder = id, ...header } = {}) {
  const path = join(home, "sessions/--work--", folder, `session${version ? `.v${version}` : ""}.jsonl.zstd`);
  const numbered = events.map((event, seq) => ({ ...event, seq, time: START + seq }));
  return write(path, logBytes(path, [{ type: "session", version, id, createdAt: START, ...header }, ...numbered]));
}

function start() {
  const box = createSandbox();
  const scan = async (...args) => JSON.parse((await box.cli(["scan", "--json", ...args])).stdout).total;
  return { box, home: join(box.home, ".dsh"), scan };
}

describe("scan", () => {
  test.each([0, 1, 2, 3, 4])("finds the text as sent, and the refusal, in version %i", async (version) => {
    const { home, scan } = start();
    writeLog(home, version, [TOOLS, ...step(version, MALFORMED), ...step(version, { ...GOOD, id: "c2" })]);
    expect(await scan()).toMatchObject({ calls: 2, faults: 1, repairable: 1, hostRefused: 1 });
  });

  test("finds the text of a call that a plugin gave a new id", async () => {
    const { home, scan } = start();
    writeLog(home, 0, [TOOLS, ...step(0, { sent: MALFORMED.sent, ran: GOOD.sent, streamedId: "" })]);
    expect(await scan()).toMatchObject({ calls: 1, repairedInPlace: 1 });
  });

  test("reads only the newest version of a session, unless an older one is named", async () => {
    const { home, scan } = start();
    const oldest = writeLog(home, 0, [TOOLS, ...step(0, GOOD)]);
    writeLog(home, 2, [TOOLS, ...step(2, GOOD)]);
    writeLog(home, 10, [TOOLS, ...step(10, GOOD), ...step(10, MALFORMED)]);
    expect(await scan()).toMatchObject({ calls: 2, faults: 1 });
    expect(await scan(oldest)).toMatchObject({ calls: 1, faults: 0 });
  });

  test.each([1, 2])("leaves out what a session inherited through %i forks", async (forks) => {
    const { home, scan } = start();
    const inherited = [TOOLS, ...Array.from({ length: forks }, () => [...step(4, MALFORMED), SEED_END]).flat()];
    writeLog(home, 4, [...inherited, ...step(4, GOOD)], { isSeeded: true, createdAt: START + inherited.length - 1 });
    expect(await scan()).toMatchObject({ calls: 1, faults: 0 });
  });

  test("keeps the calls before the marker of a resumed session", async () => {
    const { home, scan } = start();
    writeLog(home, 4, [TOOLS, ...step(4, MALFORMED), { ...SEED_END, data: {} }, ...step(4, GOOD)], { isSeeded: false });
    expect(await scan()).toMatchObject({ calls: 2, faults: 1 });
  });
});

describe("a hook that is sent no log path", () => {
  const FAULT = { label: "a", limit: null };
  const call = { hook_event_name: "PreToolUse", session_id: "s1", tool_name: RECORD, tool_use_id: "c1" };
  const CLAUDE_BRIDGE = { ...call, transcript_path: "", tool_input: FAULT };
  const CODEX_BRIDGE = { ...call, transcript_path: null, tool_input: { command: "" }, turn_id: "1", model: "" };
  const pending = [TOOLS, ...step(4, { sent: JSON.stringify(FAULT) }).slice(0, -1)];

  test.each([
    ["the Claude Code bridge", CLAUDE_BRIDGE, ["--host", "dsh"]],
    ["the Claude Code bridge, not named", CLAUDE_BRIDGE, []],
    ["the Codex bridge", CODEX_BRIDGE, ["--host", "dsh-codex"]],
    ["the Codex bridge, not named", CODEX_BRIDGE, []],
  ])("finds the session's newest log: %s", async (_name, payload, args) => {
    const { box, home } = start();
    writeLog(home, 0, []);
    writeLog(home, 4, pending);
    const { answer } = await box.check(payload, args);
    expect(answer.permissionDecisionReason).toContain('Corrected call: {"label":"a"}');
  });

  test("follows DSH_HOME and DSH's escape of an id", async () => {
    const { box } = start();
    const env = { DSH_HOME: join(box.root, "moved") };
    writeLog(env.DSH_HOME, 4, pending, { id: "../a b", folder: "..~002Fa~0020b" });
    const { answer } = await box.check({ ...CLAUDE_BRIDGE, session_id: "../a b" }, ["--host", "dsh"], { env });
    expect(answer.permissionDecision).toBe("deny");
  });

  test("reads no other session's log", async () => {
    const { box, home } = start();
    writeLog(home, 4, pending, { id: "s2" });
    expect((await box.check(CODEX_BRIDGE, ["--host", "dsh-codex"])).stdout).toBe("");
  });
});

describe("a hook that can store nothing, in assist mode", () => {
  const WRONG = { label: "a", limit: "many" };
  const BLOCK = "Error: [tool-repair] record: limit is not an integer. It did not run.";
  const earlier = (version, fields) =>
    step(version, { sent: '{"limit": "many", "label": "a"}', error: BLOCK, ...fields });
  function withSecondCall(event) {
    if (event.type !== "assistant/message") return event;
    const { content } = event.data.message;
    return { ...event, data: { message: { content: [...content, ...content] } } };
  }
  const fromCode = (type) => ({ type, data: { name: RECORD, arguments: WRONG, content: [{ text: BLOCK }] } });

  test.each([
    ["is new", [], "deny"],
    ["was blocked, in version 0", earlier(0), undefined],
    ["was blocked, in version 4", earlier(4), undefined],
    ["was blocked in Code Mode", [fromCode("tool/code-dispatch")], undefined],
    ["was blocked in a later Code Mode", [fromCode("tool/ptc-dispatch")], undefined],
    ["was blocked earlier in this same reply", earlier(4).map(withSecondCall), "deny"],
    ["was denied by another hook", earlier(4, { error: "Error: no" }), "deny"],
    ["shares only its id with a blocked one", earlier(4, { sent: '{"label":"b","limit":"many"}' }), "deny"],
  ])("a call of the wrong type that %s", async (_name, events, decision) => {
    const { box, home } = start();
    const log = writeLog(home, 4, [TOOLS, ...events]);
    const env = { TOOL_REPAIR_HOME: join(log, "no-folder") };
    const payload = { session_id: "s1", transcript_path: "", tool_name: RECORD, tool_input: WRONG, tool_use_id: "c1" };
    const { answer } = await box.check(payload, ["--host", "dsh", "--default-mode", "assist"], { env });
    expect(answer?.permissionDecision).toBe(decision);
  });
});
