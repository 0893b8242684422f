import { describe, expect, test } from "vitest";
import { reportOnTelemetry } from "../../src/reports/tally.ts";
import { dateOf, LEAK_CHANGE, SESSION_MIXES, seededSessions } from "./seeded.ts";
import { FAULT, recordOf, sandboxWith } from "./support.ts";

function reportOn(records) {
  const read = (listener) => {
    for (const record of records) listener({ record, time: Date.parse(record.time) }, false);
  };
  return reportOnTelemetry({ skippedLines: 0, read }, {});
}
const changesIn = async (records) => (await reportOn(records)).changes;

const seeded = (seed, options) => [...seededSessions(seed, { models: [LEAK_CHANGE.model], ...options })].flat();
const seeds = (count) => [...Array(count).keys()];

test.each(SESSION_MIXES)("with no change, nothing is said of %s", async (_, options) => {
  for (const seed of seeds(10)) {
    const { changes, falls } = await reportOn(seeded(seed, { days: 20, callsPerSession: 30, ...options }));
    expect([...changes, ...falls], `seed ${seed}`).toEqual([]);
  }
});

describe("a known change", () => {
  const options = { days: 24, sessionsPerDay: 8, callsPerSession: 30, spread: 0.4 };
  const { model, provider, kind } = LEAK_CHANGE;

  test.each(seeds(5))("is named with its day, and nothing else is, for seed %i", async (seed) => {
    const changes = await changesIn(
      seeded(seed, { ...options, change: { ...LEAK_CHANGE, day: 10 + seed, rate: 0.2 } }),
    );
    expect(changes).toMatchObject([{ model, provider, kind, day: dateOf(10 + seed), lastDay: null }]);
  });

  test("that was undone has its last day", async () => {
    const changes = await changesIn(
      seeded(1, { ...options, change: { ...LEAK_CHANGE, day: 9, until: 15, rate: 0.3 } }),
    );
    expect(changes).toMatchObject([{ day: dateOf(9), lastDay: dateOf(14) }]);
  });
});

/** 100 calls in each of a day's sessions, of which `faultsOf` says how many are faults. */
const steady = (days, faultsOf, sessionOf = (day, at) => `${day}-${at}`, fault = FAULT) =>
  seeds(days).flatMap((day) =>
    seeds(400).map((index) => {
      const at = Math.floor(index / 100);
      const time = `${dateOf(day)}T10:00:00.000Z`;
      return recordOf({ time, session: sessionOf(day, at), ...(index % 100 < faultsOf(day, at) && fault) });
    }),
  );
const fromDay6 = (day) => (day < 6 ? 1 : 20);

test.each([
  ["a fall", [], steady(12, (day) => (day < 6 ? 20 : 1))],
  ["one bad session", [], steady(12, (day, at) => (day === 11 && at === 0 ? 90 : 0))],
  [
    "one bad session that lasts for days",
    [],
    steady(
      12,
      (day) => (day < 6 ? 0 : 50),
      (day, at) => (day < 6 ? `${day}-${at}` : "long"),
    ),
  ],
  [
    "more calls being checked",
    [],
    steady(12, () => 10).map((line, index) =>
      index < 2400 && index % 400 >= 100 ? { ...line, status: "unchecked" } : line,
    ),
  ],
  ["a rise in calls with no session", [dateOf(6)], steady(12, fromDay6, () => null)],
  ["a rise under one fixed session id", [dateOf(6)], steady(12, fromDay6, () => "s")],
  ["a rise that starts at noon", [dateOf(6)], steady(12, (day) => (day === 6 ? 15 : day < 6 ? 1 : 40))],
])("%s gives the days %j", async (_, days, records) => {
  expect((await changesIn(records)).map(({ day }) => day)).toEqual(days);
});

test("the summary names the model, provider, kind and day, and for leaks the servers' settings", async () => {
  const leak = { ...FAULT, rules: ["leaked-call"], leak: true };
  const { cli } = sandboxWith(steady(12, fromDay6, undefined, leak).map((line) => ({ ...line, provider: "south" })));
  const words = (await cli(["stats"])).stdout.replace(/\s+/g, " ");
  expect(words).toContain(
    "What changed glm-5 at south: leaked-call rose from 1.0% to 20.0% of checked calls on 2026-03-07",
  );
  expect(words).toMatch(
    /parser is off.*vLLM: `--enable-auto-tool-choice`.*SGLang: `--tool-call-parser.*llama.cpp: `--jinja`/,
  );
  expect((await cli(["stats", "--since", dateOf(6)])).stdout).not.toContain("What changed");
});

test.each([
  [3, 3, true],
  [3, 4, false],
  [2, 0, false],
])("%i leaks among %i other faults point to the parser: %s", async (leaks, others, expected) => {
  const { cli } = sandboxWith([...Array(leaks).fill({ status: "rejected", leak: true }), ...Array(others).fill(FAULT)]);
  expect((await cli(["stats"])).stdout.includes("--tool-call-parser")).toBe(expected);
});
