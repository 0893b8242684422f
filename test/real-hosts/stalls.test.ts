// A task goes on through stalls, within bounds, and a loop draws a note.
import { beforeAll, describe, expect, test } from "vitest";
import { conversation } from "./support/conversation.ts";
import { call, OURS } from "./support/faults.ts";
import { guardedSandbox, ROUTES } from "./support/routes.ts";
import { SUBAGENT_PROMPT } from "./support/scripted-model.ts";

const COLON = { text: "Now let me update the config:" };
const STALLS = {
  empty: {},
  reasoning: { reasoning: "I should go on." },
  limit: { reasoning: "But wait", cutOff: true },
  colon: COLON,
};
const NUDGE = /\[tool-repair\][^\n]*approves nothing/;
const heardIn = (request) => (request ? conversation([request]).lastReply : "");
// Claude Code itself shows the model the reason of a Stop hook twice.
const nudgesIn = (request) => Number(NUDGE.test(heardIn(request)));

/** The stalls after which the bare host goes on by itself. */
const RESUMES = {
  "claude-code": ["empty", "reasoning", "limit"],
  hermes: ["empty", "reasoning", "limit"],
  qwen: ["empty", "reasoning", "limit"],
  dsh: ["empty"],
};

describe.each(ROUTES)("$title", (route) => {
  const { dialect, host, via } = route;
  const record = (label, id = label) => [call(id, dialect.mcp, { label })];
  // DSH's bridge has no hook that sees a reply, and in its sandbox can remember no result.
  const isBridge = via === "bridge";

  describe("a task with every kind of stall, a loop and a call that comes twice in one reply", () => {
    const nudges = {};
    const loopNotes = [];
    const dryRun = (id) => call(id, dialect.mcp, { label: "dry", dry_run: true });
    let sandbox, run, afterQuestion, inSubagent, heardOfTwins;

    beforeAll(async () => {
      sandbox = await guardedSandbox(route);
      function* turns() {
        yield record("first");
        heardOfTwins = heardIn(yield [dryRun("twin_1"), dryRun("twin_2")]);
        yield record("between");
        if (isBridge) return;
        for (const [kind, stall] of Object.entries(STALLS)) {
          nudges[kind] = nudgesIn(yield stall);
          yield record(kind);
        }
        for (const [at, label] of [..."ababab"].entries())
          loopNotes.push(/\[tool-repair\].*3 times/.test(heardIn(yield record(label, `loop_${at}`))));
        if (dialect.agent)
          yield [
            call("delegate", dialect.agent, { description: "d", prompt: SUBAGENT_PROMPT, ...dialect.agentExtras }),
          ];
        afterQuestion = yield { text: "Shall I also update the docs?" };
      }
      function* subagent() {
        inSubagent = nudgesIn(yield COLON);
        yield record("subagent");
      }
      run = await route.play(sandbox, { turns: turns(), subagent: subagent() });
    });

    test("the second of two equal calls is no answer to the block of the first", () => {
      expect(heardOfTwins).toContain(OURS);
      expect(run.mcpCalls.map(({ label }) => label)).not.toContain("dry");
    });

    if (isBridge) return;

    test("it goes on through each stall, with one nudge unless the host goes on by itself", () => {
      for (const kind of Object.keys(STALLS)) {
        expect(run.mcpCalls).toContainEqual({ label: kind });
        expect(nudges[kind], kind).toBe((dialect.resumes ?? RESUMES[host])?.includes(kind) ? 0 : 1);
      }
    });

    test("a nudge follows no empty message, which strict providers refuse", () => {
      const nudged = run.requests.filter(nudgesIn).map(({ history }) => history);
      const lastSaid = nudged.map((history) => history.findLast(({ kind }) => kind === "said" || kind === "call"));
      expect(lastSaid.filter((entry) => entry?.kind === "said" && entry.text.trim() === "")).toEqual([]);
    });

    test("it ends at a question to the user", () => {
      expect(afterQuestion).toBeUndefined();
      expect(run.stdout).toContain("Shall I also update the docs?");
    });

    test("a cycle of two calls draws a note the third time, and still runs", () => {
      expect(loopNotes).toEqual([false, false, false, false, false, true]);
      expect(run.mcpCalls.filter(({ label }) => /^[ab]$/.test(label))).toHaveLength(6);
    });

    if (dialect.agent)
      test("a child agent goes on too", () => {
        expect([inSubagent, run.mcpCalls.at(-1)]).toEqual([1, { label: "subagent" }]);
      });

    test("each nudge is recorded with what followed, and so is the loop", () => {
      const events = sandbox.events();
      const nudged = events.filter(({ action }) => action === "nudged");
      const count = Object.values(nudges).reduce((sum, each) => sum + each, inSubagent ?? 0);
      expect([nudged.length, events.filter(({ hadCall }) => hadCall).length]).toEqual([count, count]);
      expect(events.filter(({ event }) => event === "loop")).toMatchObject([{ length: 2, repeats: 3 }]);
    });
  });

  if (isBridge) return;

  test("a model that stalls for ever costs one more request", async () => {
    const sandbox = await guardedSandbox(route);
    const run = await route.play(sandbox, { turns: Array(6).fill(COLON) });
    expect(run.requests).toHaveLength(2);
    expect(sandbox.events().flatMap(({ action }) => action ?? [])).toEqual(["nudged", "passed"]);
    // Claude Code, OpenCode and Kilo show notices only on their interactive screens.
    if (via === "proxy" || ["dsh", "pi", "hermes"].includes(host))
      expect(run.stderr).toContain("tool-repair let the turn end");
  });

  test("a model that alternates stalls and calls is nudged five times", async () => {
    const turns = Array.from({ length: 8 }, (_, step) => [COLON, record(`step_${step}`)]).flat();
    const run = await route.play(await guardedSandbox(route), { turns });
    expect([run.requests.length, run.mcpCalls.length]).toEqual([11, 5]);
  });
});
