// Finds the days on which a model's fault rate at a provider changed, in all or for one kind of fault.
import type { CallFacts } from "./call.ts";
import { DAY, dayName } from "./filters.ts";
import { type Period, rateOf, type Sample, Series } from "./rates.ts";
import { ALL_KINDS, type Change, type Share } from "./report.ts";

/** One session's checked calls on one day. */
export interface SessionDay {
  session: string;
  day: number;
  calls: number;
  faults: CallFacts[];
}

export interface History {
  model: string;
  provider: string;
  sessionDays: SessionDay[];
}

/** Two changes that start within this many days of each other are taken for one. */
const SAME_CHANGE_DAYS = 3;
/** One kind explains a change of the whole rate if it makes up this much of it. */
const EXPLAINING_SHARE = 0.75;

export function sampleOf({ session, calls, faults }: SessionDay, kind = ALL_KINDS): Sample {
  return { session, calls, faults: faults.filter(({ kinds }) => kind === ALL_KINDS || kinds.includes(kind)).length };
}

const kindsIn = ({ sessionDays }: History): string[] => [
  ...new Set(sessionDays.flatMap(({ faults }) => faults.flatMap(({ kinds }) => kinds))),
];
export const stepOf = ({ before, after }: { before: Share; after: Share }): number => rateOf(after) - rateOf(before);

function changesOf(history: History, tries: number): Change[] {
  const days = [...Map.groupBy(history.sessionDays, ({ day }) => day)].sort(([a], [b]) => a - b);
  const nameOf = (index: number): string => dayName(days[index]?.[0] ?? 0);
  const seriesOf = (kind: string): Series => new Series(days.map(([, own]) => own.map((each) => sampleOf(each, kind))));
  const allFaults = seriesOf(ALL_KINDS);
  const byKind = new Map(kindsIn(history).map((kind) => [kind, seriesOf(kind)]));

  const changesIn = (kind: string, series: Series): Change[] =>
    series.periods(tries).flatMap((after, index, periods) => {
      const before: Period | undefined = periods[index - 1];
      if (!before) return [];
      const sidesOf = (each: Series): Change["allFaults"] => ({
        before: each.between(before),
        after: each.between(after),
      });
      const partOf = (name: string): number => stepOf(sidesOf(byKind.get(name) as Series)) / stepOf({ before, after });
      const parts = kind === ALL_KINDS ? [...byKind.keys()].filter((name) => partOf(name) > 0) : [kind];
      return {
        ...{
          model: history.model,
          provider: history.provider,
          kind,
          kinds: parts.sort((a, b) => partOf(b) - partOf(a)),
        },
        ...{ day: nameOf(after.start), lastDay: after.end < days.length ? nameOf(after.end - 1) : null },
        ...{ ...sidesOf(series), allFaults: sidesOf(allFaults), isPartOfWhole: false },
      };
    });

  const ofKinds = [...byKind].flatMap(([kind, series]) => changesIn(kind, series));
  const unexplained = changesIn(ALL_KINDS, allFaults).filter((whole) => {
    const daysFrom = ({ day }: Change): number => Math.abs(Date.parse(day) - Date.parse(whole.day)) / DAY;
    const parts = ofKinds.filter((part) => daysFrom(part) <= SAME_CHANGE_DAYS && stepOf(part) / stepOf(whole) > 0);
    if (parts.some((part) => stepOf(part) / stepOf(whole) >= EXPLAINING_SHARE)) return false;
    for (const part of parts) part.isPartOfWhole = true;
    return true;
  });
  return [...unexplained, ...ofKinds];
}

/** Those that still hold come first, and then those that added or spared the most faults. */
export function findChanges(histories: readonly History[]): { changes: Change[]; falls: Change[] } {
  const cutsIn = ({ sessionDays }: History): number => Math.max(0, new Set(sessionDays.map(({ day }) => day)).size - 1);
  const tries = histories.reduce((sum, history) => sum + (kindsIn(history).length + 1) * cutsIn(history), 0);
  const sizeOf = (change: Change): number => Math.abs(stepOf(change)) * change.after.calls;
  const found = histories
    .flatMap((history) => changesOf(history, tries))
    .sort((a, b) => Number(a.lastDay !== null) - Number(b.lastDay !== null) || sizeOf(b) - sizeOf(a));
  return { changes: found.filter((each) => stepOf(each) > 0), falls: found.filter((each) => stepOf(each) < 0) };
}
