// A bridge's hook with a home that it cannot write to, so that the session's log is all that it remembers.
import { createHash } from "node:crypto";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createSession, dshRecords, RECORD, RECORD_SCHEMA } from "../../support/logs.ts";
import { createSandbox, write } from "../../support/sandbox.ts";

const TURN = { type: "turn/start", data: {} };
const STEP = { type: "step/start", data: {} };
const chunk = (fields) => ({ type: "assistant/chunk", data: { chunk: fields } });
const message = (content, model = "deepseek-v4") => ({
  type: "assistant/message",
  data: { message: { content, source: { model } } },
});
const saying = (text, model) => [STEP, message([{ type: "text", text }], model)];

/** A step's reply. Each call is `{id, name, sent, ran}`, where `ran` is what the adapter made of the text. */
function calling(calls, model) {
  const deltas = calls.map(({ id = "c", sent }, index) =>
    chunk({ type: "tool-call-delta", index, id, argumentsDelta: sent }),
  );
  const blocks = calls.map(({ id = "c", name = RECORD, sent, ran = sent }) => ({
    type: "tool-call",
    id,
    name,
    arguments: ran,
  }));
  return [STEP, ...deltas, message(blocks, model)];
}

function result(text, callId = "c") {
  return { type: "tool/result", data: { message: { content: [{ type: "text", text }], source: { callId } } } };
}

const labelled = (label) => ({ sent: JSON.stringify({ label }) });
const recorded = (label) => [...calling([labelled(label)]), result("done")];

/** Earlier turns that pack to about this many megabytes. */
function longPast(megabytes) {
  const noise = (seed) => createHash("shake256", { outputLength: 50_000 }).update(`${seed}`).digest("hex");
  return Array.from({ length: megabytes * 20 }, (_, seed) => [TURN, ...saying(noise(seed))]).flat();
}

describe.each(["dsh", "dsh-codex"])("%s", (host) => {
  function start(...events) {
    const box = createSandbox();
    const session = createSession(box.root, host);
    session.append(TURN, ...events);
    const env = { TOOL_REPAIR_HOME: join(session.log, "no-folder") };
    async function hook(payload) {
      const args = ["--host", host, "--default-mode", "assist"];
      const { status, stdout } = await box.check({ ...payload, tool_use_id: "c" }, args, { env });
      expect(status).toBe(0);
      const answer = JSON.parse(stdout || "{}");
      return answer.hookSpecificOutput ?? answer;
    }
    const shown = (input) => (host === "dsh" ? input : { command: "" });
    return {
      box,
      session,
      before: (input, tool = RECORD) => hook(session.before(tool, shown(input))),
      after: (input, text = "done") => hook(session.after(RECORD, shown(input), { tool_response: text })),
      stop: () => hook({ ...session.before(), hook_event_name: "Stop" }),
    };
  }
  const CUT_OFF = { sent: '{"label":"cu', ran: '{"label":"cu"}' };

  test("a cut-off call that the adapter has closed is blocked, and so is the same one again", async () => {
    const { before, session } = start(...calling([CUT_OFF]));
    const { permissionDecisionReason: reason } = await before({ label: "cu" });
    expect(reason).toContain("cut off");
    session.append(result(`Error: ${reason}`), ...calling([CUT_OFF]));
    expect(await before({ label: "cu" })).toMatchObject({ permissionDecision: "deny" });
  });

  test("a call goes on if the log never shows it, and is not judged by an earlier one with its id", async () => {
    const { before } = start(...calling([CUT_OFF]), result("done"), STEP);
    expect(await before({ label: "cu" })).toEqual({});
  });

  test("of two calls with one id, each is judged by its own text", async () => {
    const { before, session } = start(...calling([labelled("cu"), CUT_OFF]));
    expect(await before({ label: "cu" })).toEqual({});
    session.append(result("done"));
    expect(await before({ label: "cu" })).toMatchObject({ permissionDecision: "deny" });
  });

  test.each([
    ["as we would goes on", { label: "a\nb" }, undefined],
    ["otherwise is blocked", {}, "deny"],
  ])("bad JSON that the adapter has mended %s", async (_name, input, decision) => {
    const { before } = start(...calling([{ sent: '{"label":"a\nb"}', ran: JSON.stringify(input) }]));
    expect((await before(input)).permissionDecision).toBe(decision);
  });

  const COLON = saying("Now let me update the config:");
  const stallsWithProgress = (count) =>
    Array.from({ length: count }, (_, at) => [...COLON, ...recorded(`${at}`)]).flat();
  const LEAK = saying(`<tool_call>${RECORD}<arg_key>label</arg_key><arg_value>a</arg_value></tool_call>`);

  test.each([
    ["a stall", COLON, "block"],
    ["an answer", saying("Done."), undefined],
    [
      "a stall at the token limit",
      [STEP, chunk({ type: "finish", reason: { kind: "max-tokens" } }), COLON[1]],
      undefined,
    ],
    ["a second stall in a row", [...COLON, ...COLON], undefined],
    ["a stall in the turn after two", [...COLON, ...COLON, TURN, ...COLON], "block"],
    ["a fifth stall with new calls between", [...stallsWithProgress(4), ...COLON], "block"],
    ["a sixth", [...stallsWithProgress(5), ...COLON], undefined],
    ["an empty reply", saying(" "), "block"],
    ["an empty reply of Mistral's, which may be left out of the conversation", saying(" ", "devstral-2"), undefined],
    ["a call sent as text", LEAK, "block"],
    ["a third in a row", [...LEAK, ...LEAK, ...LEAK], undefined],
    [
      "a call that is only echoed",
      [...calling([labelled("a")]), result(LEAK[1].data.message.content[0].text), ...LEAK],
      undefined,
    ],
  ])("Stop after %s", async (_name, events, decision) => {
    expect((await start(...events).stop()).decision).toBe(decision);
  });

  test.each([
    ["the third round of a cycle is noted", "ababa", "b", true],
    ["the second is not", "aba", "b", false],
    ["one call three times is left to DSH's own reminder", "bb", "b", false],
  ])("%s", async (_name, earlier, label, isNoted) => {
    const { after } = start(...[...earlier].flatMap(recorded), ...calling([labelled(label)]));
    expect((await after({ label })).additionalContext?.includes("3 times") ?? false).toBe(isNoted);
  });

  test("a user's message ends a cycle", async () => {
    const { after } = start(...[..."abab"].flatMap(recorded), TURN, ...recorded("a"), ...calling([labelled("b")]));
    expect(await after({ label: "b" })).toEqual({});
  });

  test.each([
    ["deepseek-v4", "Error: no label", ["hookEventName", "additionalContext"]],
    ["devstral-2", "Error: no label", ["decision", "reason"]],
  ])("where %s gets the note on a failed call", async (model, text, keys) => {
    const { after } = start(...calling([{ sent: "{}" }], model));
    expect(Object.keys(await after({}, text))).toEqual(keys);
  });

  test.each([
    ["deepseek-v4", "guided", "noted"],
    ["devstral-2", "passed", "passed"],
  ])("notes on %s's successful calls are recorded as given only if they are", async (model, onFault, onLoop) => {
    const box = createSandbox();
    const session = createSession(box.root, host);
    async function run(input, name = model) {
      session.append(...calling([{ sent: JSON.stringify(input) }], name));
      const payload = session.after(RECORD, host === "dsh" ? input : { command: "" }, { tool_use_id: "c" });
      const { stdout } = await box.check(payload, ["--host", host, "--default-mode", "assist"]);
      session.append(result("done"));
      return stdout;
    }
    const isTold = onFault === "guided";
    expect((await run({ label: "a", colour: "red" })).includes("colour")).toBe(isTold);
    expect(box.telemetry()).toMatchObject([{ action: onFault }]);
    // This note is given once in a session, so a model that takes over gets it only if the first did not.
    expect((await run({ label: "b", colour: "red" }, "deepseek-v4")).includes("colour")).toBe(!isTold);
    for (const label of "ababab") await run({ label });
    expect(box.events()).toMatchObject([{ event: "loop", action: onLoop }]);
  });

  test.each([
    ["a file that was read is blocked with its lines", true, expect.stringContaining("2|    check_fraud(u)")],
    ["any other file is left to DSH", false, undefined],
  ])("an edit that misses in %s", async (_name, wasRead, reason) => {
    const { box, session, before } = start();
    const file_path = write(join(box.workspace, "a.py"), "    log(u)\n    check_fraud(u)\n    charge(u)\n");
    const reading = calling([{ name: "read", sent: JSON.stringify({ file_path }) }]);
    if (wasRead) session.append(...reading, result("1:     log(u)\n2:     check_fraud(u)\n3:     charge(u)"), TURN);
    const edit = { file_path, old_string: "    log(u)\n    check_stock(u)\n    charge(u)", new_string: "" };
    session.append(...calling([{ name: "edit", sent: JSON.stringify(edit) }]));
    expect((await before(edit, "edit")).permissionDecisionReason).toEqual(reason);
  });

  test("of a long log, the schemas at its two ends are used, and its middle is not read", async () => {
    const withLimit = (type) =>
      dshRecords.tools({ [RECORD]: { ...RECORD_SCHEMA, properties: { label: {}, limit: { type } } } });
    const input = { label: "a", limit: "many" };
    const pending = calling([{ sent: JSON.stringify(input) }]);
    const { before, session } = start(...longPast(2), withLimit("string"), ...longPast(2), ...pending);
    expect(await before(input)).toMatchObject({ permissionDecision: "deny" });
    session.append(result("done"), withLimit("string"), ...pending);
    expect(await before(input)).toEqual({});
  });
});
