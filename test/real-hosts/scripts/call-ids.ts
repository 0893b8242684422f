// Some providers reuse an id, or send none. Each call still gets its own fate.
import { expect, test } from "vitest";
import { heardIn } from "../support/conversation.ts";
import { call } from "../support/faults.ts";
import { NOTES, OURS } from "../support/notes.ts";

export function callIds(route, scene) {
  const { mcp } = route.dialect;
  const { seesReplies } = route;
  const isAllOrNone = route.via === "proxy";
  const replies = {};

  const valid = (id, label) => call(id, mcp, { label });
  const faulty = (id, label) => call(id, mcp, { label, tags: "t" });
  const cutOff = (id) => call(id, mcp, '{"label": "cut');
  const labels = () => scene.run.mcpCalls.map(({ label }) => label);

  function* turns() {
    const send = function* (name, turn) {
      replies[name] = heardIn(yield turn);
    };
    yield* send("blocked", [cutOff("reused")]);
    yield* send("afterBlock", [valid("reused", "after a block")]);
    yield* send("noted", [faulty("again", "noted")]);
    yield* send("afterNote", [valid("again", "after a note")]);
    if (!seesReplies) return;
    yield { calls: [cutOff("dropped")], drop: true };
    yield [faulty("retried", "retried")];
    yield* send("shared", [valid("shared", "before a cut"), cutOff("shared")]);
    if (isAllOrNone) yield [valid("shared", "first"), faulty("shared", "second")];
    yield [cutOff("also_shared"), faulty("also_shared", "after a cut")];
    yield* send("none", [faulty("", "no id"), cutOff("")]);
    if (isAllOrNone) yield [faulty("", "third"), valid("", "fourth")];
  }

  const part = { prepare: () => ({ mayFail: route.dialect.failsAfterDrop }), turns };

  test("a reused id draws no stale note or block", () => {
    expect(replies.blocked).toContain(OURS);
    expect(labels()).toEqual(expect.arrayContaining(["after a block", "after a note"]));
    for (const reply of [replies.afterBlock, replies.afterNote]) expect(reply).not.toContain(OURS);
  });

  test("no cut-off call reaches the server", () => {
    expect(labels().filter((label) => label === undefined || label === "cut")).toEqual([]);
  });

  test("a faulty call is repaired, or on a bridge draws the corrected call", () => {
    const corrected = { label: "noted", tags: ["t"] };
    if (route.via === "bridge") expect(replies.noted).toContain(JSON.stringify(corrected));
    else expect(scene.run.mcpCalls).toContainEqual(corrected);
  });

  if (!seesReplies) return part;

  test("the retry after a dropped connection is repaired", () => {
    expect(scene.run.mcpCalls).toContainEqual({ label: "retried", tags: ["t"] });
  });

  if (isAllOrNone) {
    test("calls under one id, or none, all run, unless one of them is stopped", () => {
      expect(labels().slice(-5)).toEqual(["retried", "first", "second", "third", "fourth"]);
      for (const reply of [replies.shared, replies.none]) {
        expect(reply).toMatch(NOTES.blockedTogether);
        expect(reply).toContain("cut off");
      }
    });
    return part;
  }

  test("of two calls under one id, the whole one runs and the cut-off one draws guidance", () => {
    expect(scene.run.mcpCalls).toContainEqual({ label: "before a cut" });
    // This adapter drops the second call's name before a plugin sees it, so running that call would be a guess.
    if (route.title !== "DSH plugin pi-ai adapter")
      expect(scene.run.mcpCalls).toContainEqual({ label: "after a cut", tags: ["t"] });
    for (const text of ["recorded", "cut off"]) expect(replies.shared).toContain(text);
  });

  test("two calls with no id each get their own fate", () => {
    expect(scene.run.mcpCalls).toContainEqual({ label: "no id", tags: ["t"] });
    for (const text of ["recorded", "cut off"]) expect(replies.none).toContain(text);
  });

  return part;
}
