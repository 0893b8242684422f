// Some providers reuse an id, or send none. Each call still gets its own fate.
import { beforeAll, describe, expect, test } from "vitest";
import { conversation } from "./support/conversation.ts";
import { call, OURS } from "./support/faults.ts";
import { guardedSandbox, ROUTES } from "./support/routes.ts";

describe.each(ROUTES)("$title", (route) => {
  const { mcp } = route.dialect;
  const { seesReplies } = route;
  const isAllOrNone = route.via === "proxy";
  const replies = {};
  let run;

  const valid = (id, label) => call(id, mcp, { label });
  const faulty = (id, label) => call(id, mcp, { label, tags: "t" });
  const cutOff = (id) => call(id, mcp, '{"label": "cut');
  const labels = () => run.mcpCalls.map(({ label }) => label);

  function* turns() {
    const send = function* (name, turn) {
      replies[name] = conversation([yield turn]).lastReply;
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

  beforeAll(async () => {
    run = await route.play(await guardedSandbox(route), { turns: turns(), mayFail: route.dialect.failsAfterDrop });
  });

  test("a reused id draws no stale note or block", () => {
    expect(replies.blocked).toContain(OURS);
    expect(labels()).toEqual(expect.arrayContaining(["after a block", "after a note"]));
    for (const reply of [replies.afterBlock, replies.afterNote]) expect(reply).not.toContain(OURS);
  });

  test("no cut-off call reaches the server", () => {
    expect(labels().filter((label) => label === undefined || label === "cut")).toEqual([]);
  });

  if (!seesReplies) return;

  test("the retry after a dropped connection is repaired", () => {
    expect(run.mcpCalls).toContainEqual({ label: "retried", tags: ["t"] });
  });

  if (isAllOrNone)
    return test("calls under one id, or none, all run, unless one of them is stopped", () => {
      expect(labels().slice(-5)).toEqual(["retried", "first", "second", "third", "fourth"]);
      for (const reply of [replies.shared, replies.none]) expect(reply).toMatch(/none of them ran.*cut off/s);
    });

  test("of two calls under one id, the whole one runs and the cut-off one draws guidance", () => {
    expect(run.mcpCalls).toContainEqual({ label: "before a cut" });
    // This adapter drops the second call's name before a plugin sees it, so running that call would be a guess.
    if (route.title !== "DSH plugin pi-ai adapter")
      expect(run.mcpCalls).toContainEqual({ label: "after a cut", tags: ["t"] });
    for (const text of ["recorded", "cut off"]) expect(replies.shared).toContain(text);
  });

  test("two calls with no id each get their own fate", () => {
    expect(run.mcpCalls).toContainEqual({ label: "no id", tags: ["t"] });
    for (const text of ["recorded", "cut off"]) expect(replies.none).toContain(text);
  });
});
