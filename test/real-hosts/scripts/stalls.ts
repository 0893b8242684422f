// A task goes on through stalls, within bounds, and a loop draws a note.
import { expect, test } from "vitest";
import { heardIn } from "../support/conversation.ts";
import { call } from "../support/faults.ts";
import { NOTES } from "../support/notes.ts";
import { SUBAGENT_PROMPT } from "../support/scripted-model.ts";

const COLON = { text: "Now let me update the config:" };
const STALLS = {
  empty: {},
  reasoning: { reasoning: "I should go on." },
  limit: { reasoning: "But wait", cutOff: true },
  colon: COLON,
};
const isNudged = (request) => NOTES.nudge.test(heardIn(request));

/** The stalls after which the bare host goes on by itself. */
const RESUMES = {
  "claude-code": ["empty", "reasoning", "limit"],
  hermes: ["empty", "reasoning", "limit"],
  qwen: ["empty", "reasoning", "limit"],
  dsh: ["empty"],
};

/** Every kind of stall, and a loop. It uses up to four of the session's five nudges. */
export function stalls({ dialect, host, via }, scene) {
  // After the token limit DSH ends the turn at its next step, and no hook can change that.
  const played = Object.entries(STALLS).filter(([kind]) => via !== "bridge" || kind !== "limit");
  const record = (label, id = label) => [call(`stall_${id}`, dialect.mcp, { label })];
  const wasNudged = {};
  const loopNotes = [];

  function* turns() {
    for (const [kind, stall] of played) {
      wasNudged[kind] = isNudged(yield stall);
      yield record(kind);
    }
    for (const [at, label] of [..."ababab"].entries())
      loopNotes.push(NOTES.loop.test(heardIn(yield record(label, `loop_${at}`))));
    if (dialect.agent)
      yield [call("delegate", dialect.agent, { description: "d", prompt: SUBAGENT_PROMPT, ...dialect.agentExtras })];
  }

  function* subagent() {
    wasNudged.subagent = isNudged(yield COLON);
    yield record("subagent");
  }

  test("the task goes on through each stall, with a nudge unless the host goes on by itself", () => {
    for (const [kind] of played) {
      expect(scene.run.mcpCalls).toContainEqual({ label: kind });
      expect(wasNudged[kind], kind).toBe(!(dialect.resumes ?? RESUMES[host])?.includes(kind));
    }
  });

  // A command hook cannot add text to a reply.
  if (via !== "bridge")
    test("a nudge follows no empty message, which strict providers refuse", () => {
      const nudged = scene.run.requests.filter(isNudged).map(({ history }) => history);
      const lastSaid = nudged.map((history) => history.findLast(({ kind }) => kind === "said" || kind === "call"));
      expect(lastSaid.filter((entry) => entry?.kind === "said" && entry.text.trim() === "")).toEqual([]);
    });

  test("a cycle of two calls draws a note the third time, and still runs", () => {
    expect(loopNotes).toEqual([false, false, false, false, false, true]);
    expect(scene.run.mcpCalls.filter(({ label }) => /^[ab]$/.test(label))).toHaveLength(6);
  });

  if (dialect.agent)
    test("a child agent goes on too", () => {
      expect([wasNudged.subagent, scene.run.mcpCalls.at(-1)]).toEqual([true, { label: "subagent" }]);
    });

  // In DSH's sandbox a hook can record nothing.
  if (via !== "bridge")
    test("each nudge is recorded with what followed, and so is the loop", () => {
      const events = scene.sandbox.events();
      const nudged = events.filter(({ action }) => action === "nudged");
      const count = Object.values(wasNudged).filter(Boolean).length;
      expect([nudged.length, events.filter(({ hadCall }) => hadCall).length]).toEqual([count, count]);
      expect(events.filter(({ event }) => event === "loop")).toMatchObject([{ length: 2, repeats: 3 }]);
    });

  return { turns, subagent };
}

/** Ends the task. */
export function endlessStall({ host, via }, scene) {
  test("a model that stalls for ever costs one more request", () => {
    expect(scene.run.requests).toHaveLength(2);
    if (via === "bridge") return;
    const stalled = scene.sandbox.events().filter(({ event }) => event === "stall");
    expect(stalled.map(({ action }) => action)).toEqual(["nudged", "passed"]);
    // Claude Code, OpenCode and Kilo show notices only on their interactive screens.
    if (via === "proxy" || ["dsh", "pi", "hermes"].includes(host))
      expect(scene.run.stderr).toContain("tool-repair let the turn end");
  });

  return { turns: () => Array(6).fill(COLON) };
}
