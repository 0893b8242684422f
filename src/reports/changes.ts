import { DAY, dayOf } from "./filters.ts";
import type { Change } from "./report.ts";
import { combine, type Day, type DaySums, findRises, noSums, type Sums } from "./rises.ts";

/** An id that is in use for longer names no single conversation, so each of its days counts as a session. */
const LONGEST_SESSION_DAYS = 7;

/** So that memory does not grow with the sessions. */
const KEPT_PER_DAY = 40;

interface DayCounts {
  calls: number;
  faults: Map<string, number>;
}

/** The sums that do not depend on a kind are kept once, under this name. */
const ANY_KIND = "";
const NONE: DaySums = { forward: noSums(), backward: noSums() };

/** The checked calls of one model at one provider, as sums by day and kind. */
export class History {
  private readonly days = new Map<number, Map<string, DaySums>>();
  private readonly sessionsByDay = new Map<number, DayCounts[] | undefined>();
  private readonly kinds = new Set<string>();
  private readonly session = new Map<number, DayCounts>();

  get tries(): number {
    return this.kinds.size * (this.days.size - 1);
  }

  add(day: number, kinds: readonly string[]): void {
    const counts = this.session.getOrInsertComputed(day, () => ({ calls: 0, faults: new Map() }));
    counts.calls++;
    for (const kind of kinds) {
      counts.faults.set(kind, (counts.faults.get(kind) ?? 0) + 1);
      this.kinds.add(kind);
    }
  }

  endSession(isNamed: boolean): void {
    const days = [...this.session].sort(([a], [b]) => a - b);
    const isOne = isNamed && (days.at(-1)?.[0] ?? 0) - (days[0]?.[0] ?? 0) < LONGEST_SESSION_DAYS;
    for (const session of isOne ? [days] : days.map((day) => [day])) {
      this.accumulate(session, "forward");
      this.accumulate(session.toReversed(), "backward");
    }
    for (const [day, counts] of days)
      if (this.sessionsByDay.getOrInsert(day, [])?.push(counts) === KEPT_PER_DAY)
        this.sessionsByDay.set(day, undefined);
    this.session.clear();
  }

  changes(tries: number): Omit<Change, "model" | "provider">[] {
    const days = [...this.days].sort(([a], [b]) => a - b);
    const nameOf = (index: number): string => dayOf((days[index]?.[0] ?? 0) * DAY);
    const countsOf = ({ k, n }: Sums): Change["before"] => ({ faults: k, calls: n });
    return [...this.kinds].flatMap((kind) => {
      const series = days.map(([day, sums]): Day => {
        const [all, own = NONE] = [sums.get(ANY_KIND) as DaySums, sums.get(kind)];
        const sessions = this.sessionsByDay
          .get(day)
          ?.map(({ calls, faults }) => ({ n: calls, k: faults.get(kind) ?? 0 }));
        return { forward: combine(all.forward, own.forward), backward: combine(all.backward, own.backward), sessions };
      });
      return findRises(series, tries).map(({ start, end, before, after }) => ({
        ...{ kind, day: nameOf(start), lastDay: end < days.length ? nameOf(end - 1) : null },
        ...{ before: countsOf(before), after: countsOf(after) },
      }));
    });
  }

  private accumulate(session: readonly [number, DayCounts][], direction: keyof DaySums): void {
    let n = 0;
    const faultsSoFar = new Map<string, number>();
    for (const [day, { calls, faults }] of session) {
      const sumsOf = (kind: string): Sums =>
        this.days
          .getOrInsertComputed(day, () => new Map())
          .getOrInsertComputed(kind, () => ({ forward: noSums(), backward: noSums() }))[direction];
      const all = sumsOf(ANY_KIND);
      all.n += calls;
      all.nn += (n + calls) ** 2 - n ** 2;
      all.sessions += Number(n === 0);
      for (const kind of faults.keys()) faultsSoFar.getOrInsert(kind, 0);
      for (const [kind, k] of faultsSoFar) {
        const [own, more] = [sumsOf(kind), faults.get(kind) ?? 0];
        own.k += more;
        own.kk += (k + more) ** 2 - k ** 2;
        own.kn += (k + more) * (n + calls) - k * n;
        own.hit += Number(k === 0);
        faultsSoFar.set(kind, k + more);
      }
      n += calls;
    }
  }
}
