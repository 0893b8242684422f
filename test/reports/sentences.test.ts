// Each sentence of the reports, on data whose story is known, and on a look-alike where it must not appear.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { toLines, write } from "../support/sandbox.ts";
import { dateOf, LEAK_CHANGE, LINES, seededSessions, story } from "./seeded.ts";
import { FAULT, recordOf, sandboxWith, transcript } from "./support.ts";

const oneLine = (text) => text.replace(/\s+/g, " ");
const times = (count, line) => Array(count).fill(line);
const NULLS = LINES.repaired("optional-null");

async function said(records, ...flags) {
  return oneLine((await sandboxWith(records).cli(["stats", ...flags])).stdout);
}

/** `faults` of `calls` calls are faulty, in one session on one day. */
const model = (name, faults, calls, more) =>
  [...times(faults, FAULT), ...times(calls - faults, {})].map((line) => ({
    ...line,
    model: name,
    session: name,
    ...more,
  }));

describe("a plain report", async () => {
  const plain = await said(model("m", 0, 40));

  test("says only what it saw", () => {
    expect(plain).toMatch(
      /^40 calls, 2026-03-01 Fault rate: 0.0% \(no fault in 40 checked calls\) By model [^:]* More tables: \S+ \S+ $/,
    );
  });

  test.each([
    ["Saved 1 repaired, and then passed on to the host", [NULLS]],
    [
      "Repaired: optional-null (2), alias (1). To see whether repairs help, run `tool-repair eval`",
      [NULLS, NULLS, LINES.repaired("alias")],
    ],
    ["Not saved, though a safe repair exists: 1 call", [FAULT, NULLS]],
    ["Worst field: Read /limit, 2 faults", [FAULT, FAULT, NULLS]],
    ["Refused by the host for their name or arguments: 1 call", [{ ...FAULT, action: "host-refused" }, FAULT]],
    ["Cut off: 1 call", [LINES.cutOff, FAULT]],
    ["Sent as text: 1 call", [LINES.leak, FAULT]],
    ["Stalls: 10 (20.0% of calls and stalls); none was nudged", times(10, { ...LINES.stall, action: "passed" })],
    ["4 nudged, a call followed 1 (25.0%)", [...times(4, LINES.stall), { event: "after-nudge", hadCall: true }]],
    ["Loops: 1, in", [{ event: "loop", tool: "a", length: 1, repeats: 3, action: "noted" }]],
    ["Extra requests by the proxy: 1; no tokens were reported", [{ event: "retry" }]],
    ["Skipped 1 line that could not be read.", [{ v: 2 }]],
  ])("but with the lines for it, it says: %s", async (sentence, lines) => {
    expect(await said([...model("m", 0, 40), ...lines.map((line) => ({ ...line, model: "m" }))])).toContain(sentence);
  });

  test("a repair that was not applied is not called one", async () => {
    expect(await said([FAULT])).not.toMatch(/Repaired:|eval|no turn/);
    expect(await said([NULLS])).not.toMatch(/Not saved|no turn/);
  });
});

describe("calls that were not checked", () => {
  test("come first, with their tools and the remedy, and dilute no rate", async () => {
    const words = await said([
      ...model("a", 10, 100),
      ...times(900, { ...LINES.unchecked, model: "a", tool: "exec" }),
      ...model("b", 20, 1000),
    ]);
    expect(words).toMatch(
      /^2,000 calls, \S+ Not checked: 900 of 2,000 calls \(45.0%\) .* Their tools: exec\. Add schemas with `tool-repair schemas add`/,
    );
    expect(words).toContain("Fault rate: 2.7% (30 faults in 1,100 checked calls)");
    expect(words).toMatch(/Worst model: a, 10.0% .* a 1,000 100 10.0% /);
    expect(words).not.toMatch(/Even so|1\.[05]%/);
  });

  test("leave three faults without a rate, and name no worst model", async () => {
    const sandbox = sandboxWith([...model("a", 3, 3), ...times(7127, LINES.unchecked)]);
    const words = oneLine((await sandbox.cli(["stats"])).stdout);
    expect(words).toContain("Not checked: 7,127 of 7,130 calls (>99.9%)");
    expect(words).toContain("Fault rate: n/a (3 faults in 3 checked calls, too few for a rate)");
    expect(words).toContain("Worst model: cannot tell, as fewer than two models have 20 checked calls");
    expect(words).toMatch(/~100.0%.*~: the rate rests on fewer than 20 calls.*n\/a: there was nothing/);
    expect(await sandbox.report("stats")).toMatchObject({
      worstModel: null,
      total: { faultRate: 3 / 7130, checkedFaultRate: 1 },
    });
  });

  const cutOffs = (others) =>
    story({
      to: 20,
      shares: (day) => [
        [0.03, LINES.cutOff],
        [1, others(day)],
      ],
    });

  test("keep the faults that need no schema out of the rate, and out of the changes", async () => {
    const never = await said(cutOffs(() => LINES.unchecked));
    expect(never).toMatch(
      /Even so, (\d+) of them showed a fault.*Fault rate: n\/a \(no call was checked\).*Cut off: \1 calls/,
    );
    expect(await said(cutOffs((day) => (day < 10 ? {} : LINES.unchecked)))).not.toContain("What changed");
  });

  test("but the same faults are in the rate where the tool has a schema", async () => {
    expect(await said(cutOffs(() => ({})))).toMatch(/^4,000 calls, \S+ to \S+ Fault rate: [23]\.\d%/);
  });

  test("are owned up to by log", async () => {
    const logOf = async (records) => (await sandboxWith(records).cli(["log"])).stderr;
    expect(await logOf([{}, LINES.unchecked])).toBe(
      "No fault among 2 recorded calls, of which 1 could not be checked.\n",
    );
    expect(await logOf([{}, {}])).toBe("No fault among 2 recorded calls.\n");
  });
});

describe("scan", () => {
  async function scanned(log, files = {}) {
    const { workspace, cli } = sandboxWith();
    for (const [name, content] of Object.entries({ "a.jsonl": log, ...files })) write(join(workspace, name), content);
    return oneLine((await cli(["scan", "."])).stdout);
  }
  const good = { input: { label: "a" } };

  test("counts what a log shows without a schema", async () => {
    const refused = { ...good, result: "InputValidationError: no label", isError: true };
    const raw = '{"label":"a';
    const cut = { input: { __unparsedToolInput: { raw, len: raw.length } } };
    const words = await scanned(
      transcript([...times(200, good), ...times(38, refused), ...times(23, cut)], { schemas: {} }),
    );
    expect(words).toMatch(/Not checked: \d+ of 261 calls.*`--schemas DIR`/);
    expect(words).toMatch(/Refused by the host for their name or arguments: 38 calls.*Cut off: 23 calls/);
    expect(words).toContain("Fault rate: n/a (no call was checked)");
  });

  test("says nothing of that where all is well", async () => {
    expect(await scanned(transcript([..."abcdefghijklmnopqrst"].map((label) => ({ input: { label } }))))).toMatch(
      /^20 calls in 1 log, \S+ Fault rate: 0.0% \(no fault in 20 checked calls\) Sessions: 1, of which 0 ended on a stall and 0 on a call sent as text By model [^:]* More tables/,
    );
  });

  test.each([
    ["These logs hold no tool call.", transcript([])],
    ["Passed over 1 file of another format.", transcript([good]), { "b.jsonl": "{}" }],
    ["Found 1 fault with a cached or bundled schema", transcript([{ name: "Read", input: {}, result: null }])],
  ])("says: %s", async (sentence, log, files) => {
    expect(await scanned(log, files)).toContain(sentence);
  });
});

describe("the worst model", () => {
  test.each([
    [
      "a clear lead",
      [...model("a", 30, 100), ...model("b", 5, 100)],
      /Worst model: a, 30.0% \(30 faults in 100 checked calls\) Worst/,
    ],
    [
      "a lead that chance explains",
      [...model("a", 2, 20), ...model("b", 90, 1000)],
      /Worst model: a, 10.0% .*, but too close to b \(9.0%\) to be sure/,
    ],
    [
      "a small model left out",
      [...model("a", 30, 100), ...model("b", 5, 100), ...model("c", 1, 1)],
      /Worst model: a, .*, among those with 20 checked calls Worst/,
    ],
    ["one model", model("a", 30, 100), /^(?!.*Worst model).*Worst field: /],
    ["no fault", [...model("a", 0, 100), ...model("b", 0, 100)], /^(?!.*Worst)/],
    [
      "a field of another model",
      [...model("a", 10, 20), ...model("b", 50, 1000, { tool: "Bash" })],
      /Worst model: a, .* Worst field of all models: Bash \/limit, 50 faults/,
    ],
  ])("with %s", async (_, records, expected) => {
    expect(await said(records)).toMatch(expected);
  });

  test("is not made by one stuck session", async () => {
    const usual = (name) => story({ model: name, sessions: 10, shares: () => [[0.03, NULLS]] });
    expect(await said([...usual("a"), ...usual("b"), ...model("a", 60, 60)])).toMatch(
      /Worst model: a, .* too close to b/,
    );
  });

  const steady = story({ model: "b", to: 30, shares: () => [[0.08, NULLS]] });

  test("is that of the recent days, which are named", async () => {
    const mended = story({
      model: "a",
      to: 30,
      shares: (day) => [day < 15 ? [0.5, LINES.repaired("alias", "edit")] : [0.01, NULLS]],
    });
    const words = await said([...mended, ...steady]);
    expect(words).toMatch(
      new RegExp(`Recent days: 4\\.\\d% \\(\\d+ faults in 2,800 checked calls, ${dateOf(23)} to ${dateOf(29)}\\)`),
    );
    expect(words).toMatch(
      /Worst model: b, .* in 1,400 recent checked calls\) Worst field of all models: read \/limit, \d+ recent faults/,
    );
    expect(words).toMatch(
      new RegExp(`Since .* ${dateOf(23)} Saved Stopped through b 6,000 .* a 6,000 2\\d\\.\\d% [01]\\.\\d%`),
    );
    expect(await said([...mended, ...steady], "--until", dateOf(6))).toMatch(/^(?!.*ecent).*Worst model: a/);
  });

  test("is not one that is no longer in use", async () => {
    const words = await said([...story({ model: "a", to: 5, shares: () => [[0.5, NULLS]] }), ...steady]);
    expect(words).toContain("Worst model: cannot tell, as fewer than two models have 20 recent checked calls");
  });

  test("does not rest on one late call", async () => {
    const late = { time: "2027-01-01T00:00:00.000Z", model: "b" };
    expect(await said([...model("a", 30, 100), ...model("b", 5, 100), late])).toContain("Worst model: a");
  });
});

describe("calls that come as text", () => {
  const north = story({ provider: "north", to: 60, shares: () => [[0.05, NULLS]] });
  const south = (options) =>
    story({
      provider: "south",
      to: 60,
      shares: (day) => [
        [0.01, NULLS],
        [day < options.until ? 0.4 : 0, LINES.leak],
      ],
      ...options,
    });

  test("draw advice while they last, and rank their provider first", async () => {
    const words = await said([...north, ...south({ until: 60 })], "--by", "provider");
    expect(words).toMatch(
      new RegExp(
        `Calls came as text from m at south \\(\\d+ of 1,400 calls from ${dateOf(53)} to ${dateOf(59)}\\)\\. That usually`,
      ),
    );
    expect(words).toMatch(/^(?!.*What changed).*By provider [^%]* south /);
  });

  test.each([20, 57])("that ended on day %i draw none, and the day is named", async (until) => {
    const words = await said([...north, ...south({ until })]);
    expect(words).toMatch(
      new RegExp(`m at south: leaked-call fell from [34]\\d\\.\\d% to 0.0% of checked calls on ${dateOf(until)}`),
    );
    expect(words).not.toMatch(/parser|Calls came/);
  });

  test("that ended long ago no longer rank their provider first", async () => {
    expect(await said([...north, ...south({ until: 20 })], "--by", "provider")).toMatch(/By provider [^%]* north /);
  });

  test.each([
    [{ until: 1, sessions: 1 }, `the last on ${dateOf(0)}. None of its 2,950 later calls did.`],
    [
      { until: 20, to: 20 },
      `the last on ${dateOf(19)}. It has no later calls, so the report cannot tell whether that has ended.`,
    ],
  ])("with too little to show a fall, %j, say when they were last seen", async (options, sentence) => {
    const words = await said([...north, ...south(options)]);
    expect(words).toContain(sentence);
    expect(words).not.toContain("parser");
  });

  test.each([1, 2, 3])("that went back to a trickle draw no advice, for seed %i", async (seed) => {
    const change = { ...LEAK_CHANGE, day: 10, until: 20, rate: 0.3 };
    const words = await said(
      [...seededSessions(seed, { models: [change.model], days: 30, spread: 0.4, change })].flat(),
    );
    expect(words).toMatch(/leaked-call fell .* leaked-call rose .*, and stayed there until /);
    expect(words).not.toContain("parser");
  });

  test("draw advice even where no call was checked", async () => {
    expect(
      await said(
        story({
          shares: () => [
            [0.1, LINES.leak],
            [1, LINES.unchecked],
          ],
        }),
      ),
    ).toContain("parser");
  });
});

describe("what changed", () => {
  const RULES = [
    "optional-null",
    "alias",
    "envelope",
    "wrap-item",
    "quoted-scalar",
    "label",
    "placeholder",
    "json-syntax",
    "key-spelling",
    "empty-extra",
  ];
  const spread = (before, after, seed) =>
    story({
      to: 24,
      seed,
      shares: (day) => RULES.map((rule) => [(day < 12 ? before : after) / RULES.length, LINES.repaired(rule)]),
    });

  test.each([
    [0.03, 0.1, /the fault rate rose from [23]\.\d% to (9|10|11)\.\d%/],
    [0.03, 0.24, /the fault rate rose from [23]\.\d% to 2[2-6]\.\d%/],
    [0.24, 0.03, /the fault rate fell from 2[2-6]\.\d% to [23]\.\d%/],
  ])("from %f to %f, spread over kinds, is told once and in full", async (before, after, expected) => {
    for (const seed of [1, 2, 3]) {
      const words = await said(spread(before, after, seed));
      expect(words).toMatch(expected);
      expect(words).toMatch(/of checked calls on 2026-03-1[34]\. The kinds behind it: \S+, \S+, \S+ and \d more\./);
      expect(words.match(/ (rose|fell) /g)).toHaveLength(1);
    }
  });

  test("a steady rate of many kinds is no change", async () => {
    for (const seed of [1, 2, 3]) expect(await said(spread(0.1, 0.1, seed))).not.toContain("What changed");
  });

  test("one kind that replaces another leaves the whole rate as it was", async () => {
    const words = await said(
      story({ to: 12, shares: (day) => [[0.2, LINES.repaired(day < 6 ? "alias" : "envelope")]] }),
    );
    expect(words).toMatch(
      /envelope rose from 0.0% to .* Its whole fault rate went from (1[89]|2[0-2])\.\d% to (1[89]|2[0-2])\.\d%\. m: alias fell/,
    );
    expect(words).not.toContain("the fault rate rose");
  });

  test("calls that move to a worse provider are no change of either", async () => {
    const at = (provider, from, share) => story({ provider, from, to: from + 10, shares: () => [[share, NULLS]] });
    expect(await said([...at("north", 0, 0.02), ...at("south", 10, 0.2)])).not.toContain("What changed");
  });
});

describe("stalls", () => {
  test("are ranked by their rate, not their number", async () => {
    const stalling = (name, calls, stalls) => [
      ...model(name, 0, calls),
      ...times(stalls, { ...LINES.stall, model: name }),
    ];
    const words = await said(
      [...stalling("busy", 19_980, 20), ...stalling("rare", 90, 10), ...stalling("tiny", 1, 1)],
      "--by",
      "stall",
    );
    expect(words).toMatch(/rare \S+ 10 10.0% .* busy \S+ 20 0.1% .* tiny \S+ 1 ~50.0% /);
  });

  test("are not diluted by imported calls, which bring no events", async () => {
    const sandbox = sandboxWith(times(90, {}), times(10, LINES.stall));
    write(join(sandbox.log, "../imported.jsonl"), toLines(times(900, {}).map(recordOf)));
    expect(await sandbox.report("stats")).toMatchObject({ total: { calls: 990 }, events: { stallRate: 0.1 } });
  });
});

test("providers of several models are not offered as a fair comparison", async () => {
  const at = (name, provider) => model(name, 1, 20, { provider });
  expect(await said([...at("a", "north"), ...at("b", "south")], "--by", "provider")).toContain(
    "Providers serve different models",
  );
  expect(await said([...at("a", "north"), ...at("a", "south")], "--by", "provider")).not.toContain("Providers serve");
});

test("long names that differ only in the middle are printed whole, within 80 columns", async () => {
  const names = [...Array(12).keys()].map(
    (index) => `openrouter/example-lab/example-${index}-of-a-long-series-instruct-preview`,
  );
  const { stdout } = await sandboxWith(names.flatMap((name) => model(name, 1, 20))).cli(["stats"]);
  expect(names.filter((name) => !stdout.includes(`\n${name}\n`))).toEqual([]);
  expect(stdout.split("\n").filter((line) => line.length > 80)).toEqual([]);
});

describe("with nothing to report", () => {
  const sandbox = sandboxWith([{ provider: "north" }, { model: "kimi" }]);

  test.each(["stats", "log"])("%s lists the names that a filter could match", async (command) => {
    const words = async (...flags) => oneLine(Object.values(await sandbox.cli([command, ...flags])).join(" "));
    expect(await words("--model", "qwen")).toMatch(/The recorded models are glm-5, kimi\.(?! The providers)/);
    expect(await words("--provider", "west")).toContain("The providers are (unknown), north.");
    expect(await words()).not.toContain("recorded models");
  });

  test("an empty file is named, with the next step", async () => {
    write(join(sandbox.workspace, "empty.jsonl"), "");
    const words = async (...paths) => oneLine((await sandbox.cli(["stats", ...paths])).stdout);
    expect(await words("empty.jsonl")).toMatch(
      /^No call is recorded in empty.jsonl. Name a copy of calls.jsonl.*tool-repair scan/,
    );
    expect(await words("empty.jsonl", sandbox.log)).not.toMatch(/No call is|given before/);
    write(join(sandbox.workspace, "copy.jsonl"), toLines([recordOf({ provider: "north" })]));
    expect(await words("copy.jsonl", sandbox.log)).toContain("Left out 1 line that had been given before.");
  });
});
