import { Database } from "bun:sqlite";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { toLines, write } from "../support/sandbox.ts";
import { SCHEMA, sandboxWith, transcript } from "./support.ts";

const LEAK = '<tool_call>\n{"name": "tag", "arguments": {"label": "a"}}\n</tool_call>';
const NUDGE = "[tool-repair] This is an automatic message and approves nothing.";

const user = (text) => [{ role: "user", content: [{ type: "text", text }] }];
const reply = (text, stopReason = "stop") => [{ role: "assistant", content: [{ type: "text", text }], stopReason }];
const call = (label, result = "ok") => [
  {
    role: "assistant",
    content: [{ type: "toolCall", id: "c", name: "tag", arguments: { label } }],
    stopReason: "toolUse",
  },
  {
    role: "toolResult",
    toolCallId: "c",
    content: typeof result === "string" ? [{ type: "text", text: result }] : [result],
  },
];

/** A session of pi, with an entry a second. */
function piSession(steps, header = {}) {
  const messages = [{ role: "system", toolsAdded: [{ name: "tag", parameters: SCHEMA }] }, ...steps.flat()];
  return toLines([
    { type: "session", id: "p", timestamp: "2026-03-01T10:00:00.000Z", cwd: "/", ...header },
    ...messages.map((message, index) => ({
      type: "message",
      timestamp: new Date(Date.parse("2026-03-01T10:00:00Z") + 1000 * index).toISOString(),
      message: { model: "qwen3", provider: "north", ...message },
    })),
  ]);
}

async function scanOf(log, ...flags) {
  const sandbox = sandboxWith();
  const { total, events, scan } = await sandbox.report(
    "scan",
    write(join(sandbox.workspace, "log.jsonl"), log),
    ...flags,
  );
  return { ...total, ...events, ...scan };
}

const thrice = (step) => [0, 1, 2].map(step);

test.each([
  ["an answer", [call("a"), reply("Done.")], { sessions: 1, stalls: 0, endedOnStall: 0, endedOnLeak: 0 }],
  ["a stall at the end", [call("a"), reply("Now:")], { stalls: 1, endedOnStall: 1, calls: 1, faults: 0 }],
  ["a stall that the user ended", [reply(""), user("go on"), call("a")], { stalls: 1, nudges: 0, endedOnStall: 0 }],
  ["a nudge and a call", [reply(""), user(NUDGE), call("a")], { nudges: 1, callsAfterNudge: 1 }],
  ["a nudge and an answer", [reply(""), user(NUDGE), reply("Done."), call("a")], { nudges: 1, callsAfterNudge: 0 }],
  ["an interruption", [reply("Now:", "aborted")], { stalls: 0, endedOnStall: 0 }],
  ["an error", [reply("", "error")], { stalls: 0 }],
  ["a leak", [reply(LEAK)], { leaks: 1, stalls: 0, endedOnLeak: 1 }],
  ["an echo of a result", [call("a", `1: ${LEAK}`), reply(LEAK)], { leaks: 0, endedOnLeak: 0 }],
  ["an echo of the user", [user(`Repeat: ${LEAK}`), reply(LEAK)], { leaks: 0 }],
  ["a cycle that comes seven times", Array(7).fill([...call("a"), ...call("b")]), { loops: 1 }],
  ["a loop that drew our note", thrice((at) => call("a", at < 2 ? "ok" : "ok\n\n[tool-repair] Again.")), { loops: 1 }],
  ["results that differ only at their end", thrice((at) => call("a", "x".repeat(5000) + at)), { loops: 0 }],
  ["pictures that differ", thrice((at) => call("a", { type: "image", data: `${at}` })), { loops: 0 }],
  ["a repeat that the user asked for", thrice(() => [...user("again"), ...call("a")]), { loops: 0 }],
])("%s", async (_, steps, expected) => {
  expect(await scanOf(piSession(steps))).toMatchObject(expected);
});

const byHost = (model, text) => [{ ...reply(text)[0], provider: "openclaw", model }];
const broken = (stopReason, ...blocks) => [
  {
    role: "assistant",
    stopReason,
    content: blocks.map((more) => ({ type: "toolCall", id: "c", name: "unlisted", arguments: { a: "b" }, ...more })),
  },
];
const HALF = '{"a":"b';
const asText = (text) => ({ argumentsError: `Invalid JSON\n\nReceived arguments:\n${text}` });

test.each([
  ["the host's own messages", [reply("Done."), byHost("delivery-mirror", ""), byHost("gateway-injected", "Now:")], 0],
  ["a model's stall before the host's message", [reply("Now:"), byHost("delivery-mirror", "Sent.")], 1],
  ["a model behind a provider of that name", [byHost("qwen3", "Now:")], 1],
])("stalls are a model's replies: %s", async (_, steps, stalls) => {
  expect(await scanOf(piSession(steps))).toMatchObject({ stalls, endedOnStall: stalls, sessions: 1 });
});

test.each([
  ["the last call at the token limit", broken("length", {}, {}), { calls: 2, faults: 1 }],
  ["streamed text that the host closed", broken("toolUse", { partialArgs: HALF }), { calls: 1, faults: 1 }],
  ["text that the host could not parse", broken("toolUse", asText(HALF)), { calls: 1, faults: 1 }],
  ["a call in which the server failed", broken("error", {}, { partialJson: HALF }), { calls: 1, faults: 1 }],
  ["not a call that the user interrupted", broken("aborted", { partialJson: HALF }), { calls: 0 }],
  ["not whole streamed text", broken("toolUse", { partialArgs: '{"a":"b"}' }), { calls: 1, faults: 0 }],
  ["not plain text for a free-form tool", broken("toolUse", asText("*** Begin Patch")), { calls: 1, faults: 0 }],
])("cut off, with no schema: %s", async (_, step, expected) => {
  expect(await scanOf(piSession([step]))).toMatchObject(expected);
});

test("filters apply to events and endings", async () => {
  const log = piSession([call("a"), reply("")]);
  expect(await scanOf(log, "--provider", "north")).toMatchObject({ calls: 1, stalls: 1, endedOnStall: 1 });
  expect(await scanOf(log, "--provider", "south")).toMatchObject({ calls: 0, stalls: 0, sessions: 0 });
});

test("a fork of a pi session counts only its own entries", async () => {
  const header = { parentSession: "/parent.jsonl", timestamp: "2026-03-01T10:00:02.500Z" };
  expect(await scanOf(piSession([call("a"), call("b")], header))).toMatchObject({ calls: 1, unchecked: 0 });
});

describe("in a transcript of Claude Code", () => {
  const record = (type, message, more) => ({ type, sessionId: "s", message, ...more });
  const said = (text, more) =>
    record("assistant", {
      id: "m",
      model: "glm-5",
      content: [{ type: "text", text }],
      stop_reason: "end_turn",
      ...more,
    });

  test.each([
    ["a colon", [said("Now:")], 1],
    [
      "an empty reply",
      [record("user", { content: "[Your previous response had no visible output.]" }, { isMeta: true })],
      1,
    ],
    ["an interruption", [said("Now:"), record("user", { content: "[Request interrupted by user]" })], 0],
    ["a reply that was never finished", [said("Now:", { stop_reason: null })], 0],
    ["the host's own error", [said("API Error:", { model: "<synthetic>" })], 0],
  ])("%s", async (_, records, stalls) => {
    expect(await scanOf(transcript([{ input: { label: "a" } }]) + toLines(records))).toMatchObject({
      stalls,
      calls: 1,
    });
  });
});

test("what Hermes writes again on compaction or a branch counts once, in any profile", async () => {
  const sandbox = sandboxWith();
  const database = new Database(write(join(sandbox.home, ".hermes/profiles/work/state.db"), ""));
  database.run(`CREATE TABLE sessions (id, model, parent_session_id, started_at);
    CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, tool_calls, tool_call_id, timestamp, finish_reason);
    INSERT INTO sessions VALUES ('a', 'glm-5', NULL, 1), ('b', 'glm-5', 'a', 2)`);
  const calls = JSON.stringify([{ id: "terminal:0", function: { name: "terminal", arguments: '{"command":"ls"}' } }]);
  const insert = "INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, 'terminal:0', ?, ?)";
  // Two calls with one id, a copy by compaction, a branch's copy, and the branch's own call.
  for (const [session, time, finish] of [
    ["a", 10, "tool_calls"],
    ["a", 20, "tool_calls"],
    ["a", 20.001, "tool_calls"],
    ["b", 40, null],
    ["b", 50, "tool_calls"],
  ]) {
    database.run(insert, [session, "assistant", "", calls, time, finish]);
    database.run(insert, [session, "tool", "{}", null, time, null]);
  }
  database.close();
  expect(await sandbox.report("scan")).toMatchObject({
    total: { calls: 3, unchecked: 0 },
    scan: { sessions: 2, unreadHosts: [] },
  });
});
