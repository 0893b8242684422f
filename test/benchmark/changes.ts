// How well `stats` finds the day on which a fault rate changed, and how often it names a change where there is none.
// The data is seeded, so every run gives the same figures.
import { factsOf } from "../../src/reports/call.ts";
import { Tally } from "../../src/reports/tally.ts";
import { dateOf, LEAK_CHANGE, LINES, SESSION_MIXES, seededSessions, story } from "../reports/seeded.ts";
import { printTable } from "./markdown.ts";

const QUIET_SEEDS = 200;
const CHANGE_SEEDS = 50;
const [DAYS, CHANGE_DAY] = [60, LEAK_CHANGE.day];
const models = [LEAK_CHANGE.model];
const seeds = (count) => [...Array(count).keys()];

function reportOn(sessions) {
  const tally = new Tally({});
  for (const lines of sessions) {
    const calls = lines.filter((line) => !line.event);
    tally.addSession(
      calls.map((call) => ({ facts: factsOf(call), time: Date.parse(call.time) })),
      true,
    );
  }
  return tally.report({ skippedLines: 0 });
}

function falseAlarms() {
  const alarms = SESSION_MIXES.flatMap(([, mix]) =>
    seeds(QUIET_SEEDS).filter((seed) => {
      const { changes, falls } = reportOn(seededSessions(seed, { models, days: 20, callsPerSession: 30, ...mix }));
      return changes.length + falls.length > 0;
    }),
  );
  return ["no change, in five mixes of sessions", `${alarms.length} of ${SESSION_MIXES.length * QUIET_SEEDS}`, ""];
}

/** A change counts as found if the report names a rise of its `kind` at its provider. */
function found(name, kind, sessionsOf) {
  const isPlanted = (change) => change.kind === kind && change.provider === LEAK_CHANGE.provider;
  const days = seeds(CHANGE_SEEDS).flatMap((seed) => reportOn(sessionsOf(seed)).changes.find(isPlanted)?.day ?? []);
  return [name, `${days.length} of ${CHANGE_SEEDS}`, String(days.filter((day) => day === dateOf(CHANGE_DAY)).length)];
}

const riseOf = (kind, rate) => (seed) =>
  seededSessions(seed, { models, days: DAYS, change: { ...LEAK_CHANGE, kind, rate, day: CHANGE_DAY } });

function spreadRise(seed) {
  const shares = (day) => seeds(10).map((kind) => [day < CHANGE_DAY ? 0.003 : 0.01, LINES.repaired(`rule-${kind}`)]);
  return Map.groupBy(
    story({ provider: LEAK_CHANGE.provider, to: DAYS, shares, seed }),
    (line) => line.session,
  ).values();
}

export function benchmark() {
  printTable(
    ["seeded data", "found", "on the exact day"],
    [
      falseAlarms(),
      found("one kind from 0.3% to 10%, in sessions that differ", "leaked-call", riseOf("leaked-call", 0.1)),
      found("one kind from 2% to 6%, likewise", "optional-null", riseOf("optional-null", 0.06)),
      found("from 3% to 10%, spread over ten kinds, in sessions that are alike", "(all kinds)", spreadRise),
    ],
  );
}
