import { describe, expect, test } from "vitest";
import { parseLines } from "../support/sandbox.ts";
import { FAULT, sandboxWith } from "./support.ts";

const rowsOf = (text) =>
  text
    .trimEnd()
    .split("\n")
    .map((line) => line.split(/ {2,}/).join("|"));

describe("providers", () => {
  const sandbox = sandboxWith([
    { ...FAULT, provider: "North" },
    { ...FAULT, provider: "south", host: "proxy" },
    { provider: "North" },
    { ...FAULT, provider: "North", model: "kimi" },
    // A hook is not told the provider, and neither was an earlier release.
    { provider: "south", callId: "a", stage: "stream" },
    { ...FAULT, callId: "a", stage: "before" },
    {},
  ]);

  test("are counted in all and for each model", async () => {
    const { providers, models } = await sandbox.report("stats");
    const brief = (rows) => rows.map(({ name, faults, calls }) => `${name} ${faults}/${calls}`);
    expect(brief(providers)).toEqual(["North 2/3", "south 2/2", "(unknown) 0/1"]);
    expect(brief(models[0].providers)).toEqual(["south 2/2", "North 1/2", "(unknown) 0/1"]);
    expect(rowsOf((await sandbox.cli(["stats", "--by", "provider"])).stdout)).toEqual(
      expect.arrayContaining(["North|3|~66.7%|0|2|0", "glm-5|North|2|~50.0%|0|1|0"]),
    );
    expect((await sandbox.cli(["stats", "--csv"])).stdout).toContain("\nglm-5,provider,south,,2,2,1,");
  });

  test.each([
    ["--provider north", 3],
    ["--provider north --model glm", 2],
    ["--provider (unknown)", 1],
    ["--provider no", 3],
    ["--host proxy", 1],
  ])("%s keeps %i calls", async (flags, calls) => {
    expect((await sandbox.report("stats", ...flags.split(" "))).total.calls).toBe(calls);
  });

  test.each([
    ["", ["North", "south", "North", "south"]],
    ["--provider south", ["south", "south"]],
    ["--by provider", ["North", "North", "south", "south"]],
    ["--by provider -n 1", ["North", "south"]],
  ])("log %s names them", async (flags, names) => {
    const rows = rowsOf((await sandbox.cli(["log", ...flags.split(" ").filter(Boolean)])).stdout);
    expect(rows.map((row) => row.split("|")[4])).toEqual(["PROVIDER", ...names]);
  });
});

test("kinds of fault tell apart the problems that have no safe repair, by day", async () => {
  const { kinds, rules } = await sandboxWith([
    { status: "rejected", problems: ["missing", "type"] },
    { status: "rejected", problems: ["missing"], time: "2026-03-02T00:00:00.000Z" },
    { status: "rejected", leak: true },
    { status: "rejected" },
    FAULT,
  ]).report("stats");
  expect(kinds.map(({ name }) => name)).toEqual([
    "(missing)",
    "(no safe repair)",
    "(type)",
    "leaked-call",
    "optional-null",
  ]);
  expect(kinds[0].faultsByDay).toEqual({ "2026-03-01": 1, "2026-03-02": 1 });
  expect(rules[0]).toMatchObject({ name: "(no safe repair)", faults: 4 });
});

describe("stalls, loops and extra requests", () => {
  const nudged = { event: "stall", kind: "colon", action: "nudged" };
  const loop = { event: "loop", tool: "Bash", length: 2, repeats: 3, action: "noted" };
  const events = [
    nudged,
    { ...nudged, session: "t", kind: "empty" },
    { event: "after-nudge", hadCall: true },
    { event: "after-nudge", hadCall: false, session: "t" },
    { ...nudged, session: "t", action: "passed" },
    loop,
    { ...loop, repeats: 6 },
    { event: "retry", inputTokens: 1200, outputTokens: 30, model: "kimi" },
    { event: "retry", model: "kimi" },
    { event: "error", step: "relay", name: "TypeError", model: "other" },
  ];
  const sandbox = sandboxWith([{}], events);

  test("are counted apart from the fault rate", async () => {
    const report = await sandbox.report("stats");
    expect(report.total).toMatchObject({ calls: 1, faults: 0, faultRate: 0 });
    expect(report.events).toEqual({
      ...{ stalls: 3, nudges: 2, callsAfterNudge: 1, loops: 1, copiedCalls: 0 },
      ...{ extraRequests: 2, extraInputTokens: 1200, extraOutputTokens: 30, stallRate: 0.75, nudgeSuccessRate: 0.5 },
    });
    expect(report.models.map(({ name, events }) => [name, events.stalls])).toEqual([
      ["glm-5", 3],
      ["kimi", 0],
    ]);
    expect(rowsOf((await sandbox.cli(["stats", "--by", "stall"])).stdout)).toEqual(
      expect.arrayContaining([
        "Stalls: 3 (75.0% of calls and stalls); 2 nudged, a call followed 1 (50.0%)",
        "Loops: 1, in which the same calls gave the same results 3 times",
        "Extra requests by the proxy: 2; 1,200 tokens in, 30 out",
        "glm-5|(unknown)|3|~75.0%|2|50.0%|1|0",
      ]),
    );
  });

  test.each([
    ["--model kimi", { stalls: 0, extraRequests: 2 }],
    ["--tool Bash", { stalls: 0, loops: 1 }],
    ["--since 2026-03-02", { stalls: 0, loops: 0 }],
  ])("pass the filter %s", async (flags, expected) => {
    expect((await sandbox.report("stats", ...flags.split(" "))).events).toMatchObject(expected);
  });

  test("are listed by log, each nudge with what followed in its own session", async () => {
    const { stdout, stderr } = await sandbox.cli(["log"]);
    expect(rowsOf(stdout).map((row) => row.split("|").slice(6).join("|"))).toEqual([
      "RULE|WHAT HAPPENED",
      "stall (colon)|nudged, and a call followed",
      "stall (empty)|nudged, and no call followed",
      "stall (colon)|not nudged",
      "loop (2 calls, 3 times)|the model was told",
      "loop (2 calls, 6 times)|the model was told",
      "extra request|the proxy asked again; 1200 tokens in, 30 out",
      "extra request|the proxy asked again; ? tokens in, ? out",
    ]);
    expect(stderr).toContain("Stalls: 3; 2 nudged");
    expect(parseLines((await sandbox.cli(["log", "--json", "--session", "t"])).stdout)).toMatchObject([
      { event: "stall", hadCall: false, status: "valid", rules: ["stall"], paths: [], fate: null },
      { event: "stall", action: "passed" },
    ]);
  });

  test("are told where there is no call at all", async () => {
    expect((await sandboxWith([], [nudged]).cli(["stats"])).stdout).toMatch(/Stalls: 1 .*; 1 nudged/);
  });
});
