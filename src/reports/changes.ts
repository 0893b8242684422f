// The statistics: whether two fault rates differ by more than chance, and on which days a rate changed.
//
// For each model and provider, the whole fault rate and each kind of fault are searched for days on which they rose or
// fell. The evidence for a change is a log likelihood ratio. Faults cluster in sessions, so that ratio is divided by how
// much the sessions differ from each other. Its threshold rises with the number of rates and days that are searched.
// The cause cannot be told: a new tool or rule also shows as a rise. test/benchmark/changes.ts measures the method.
import { type CallFacts, DAY, dayName } from "./call.ts";
import { ALL_KINDS, type Change, rateOf, type Share, type Sides } from "./report.ts";

/** One session's checked calls on one day. */
export interface SessionDay {
  session: string;
  day: number;
  calls: number;
  faults: CallFacts[];
}

/** The checked calls of one model at one provider. */
export interface History {
  model: string;
  provider: string;
  sessionDays: SessionDay[];
}

/** A `SessionDay` whose faults are counted, in all or of one kind. */
type Sample = Share & { session: string };

/** The days from `start` up to, but not including, `end`. Both are indexes into the list of days. */
type Period = { start: number; end: number };

/** The share of reports that may name a change where there is none. */
const FALSE_ALARM_RATE = 0.005;
/** A change needs this many sessions on each side, those on the higher side with a fault. One bad session is none. */
const MIN_SESSIONS = 3;
/** The most that one session counts for in dating a change, as a log likelihood ratio. */
const MAX_SESSION_WEIGHT = 3;
/** Two equal rates give this much evidence about once in twenty comparisons. */
const CLEAR_DIFFERENCE = 2;

const sum = <T>(items: readonly T[], amount: (item: T) => number): number =>
  items.reduce((total, item) => total + amount(item), 0);

export function totalOf(shares: readonly Share[]): Share {
  return { faults: sum(shares, ({ faults }) => faults), calls: sum(shares, ({ calls }) => calls) };
}

function sampleOf({ session, calls, faults }: SessionDay, kind = ALL_KINDS): Sample {
  return { session, calls, faults: faults.filter(({ kinds }) => kind === ALL_KINDS || kinds.includes(kind)).length };
}

function sessionsIn(samples: readonly Sample[]): Share[] {
  return [...Map.groupBy(samples, ({ session }) => session).values()].map(totalOf);
}

function logLikelihood({ faults, calls }: Share): number {
  return sum([faults, calls - faults], (count) => (count > 0 ? count * Math.log(count / calls) : 0));
}

/** The log of how much likelier two rates make the counts than one rate does, if calls were independent. */
function logRatio(a: Share, b: Share): number {
  return logLikelihood(a) + logLikelihood(b) - logLikelihood(totalOf([a, b]));
}

/** How many times more the sessions vary than independent calls would make them. It is at least 1. */
function dispersion(sessions: readonly Share[]): number {
  const total = totalOf(sessions);
  const rate = rateOf(total);
  if (rate === 0 || rate === 1 || sessions.length < 2) return 1;
  const observed =
    sum(sessions, ({ faults, calls }) => (faults - rate * calls) ** 2) / (rate * (1 - rate) * total.calls);
  // A few sessions understate how much sessions vary, so the estimate is raised.
  return Math.max(1, (observed * (sessions.length + MIN_SESSIONS)) / (sessions.length - 1));
}

function evidence(a: readonly Share[], b: readonly Share[]): number {
  return logRatio(totalOf(a), totalOf(b)) / Math.max(dispersion(a), dispersion(b));
}

export function differClearly(a: readonly SessionDay[], b: readonly SessionDay[]): boolean {
  return (
    evidence(sessionsIn(a.map((day) => sampleOf(day))), sessionsIn(b.map((day) => sampleOf(day)))) >= CLEAR_DIFFERENCE
  );
}

/** A run of days, cut in two. */
type Split = [start: number, cut: number, end: number];

/** One rate over time. It holds each day's samples. */
class Series {
  /** For each day, the total of all days before it. */
  private readonly totals: Share[] = [{ faults: 0, calls: 0 }];

  constructor(private readonly days: readonly Sample[][]) {
    for (const day of days) this.totals.push(totalOf([this.totals.at(-1) as Share, ...day]));
  }

  between({ start, end }: Period): Share {
    const [from, to] = [this.totals[start], this.totals[end]] as [Share, Share];
    return { faults: to.faults - from.faults, calls: to.calls - from.calls };
  }

  /**
   * Cuts the days into periods whose rates differ. `tries` is the number of days searched in the whole report. Chance
   * gives evidence of x at one cut less often than once in e^x, so the threshold rises with the log of that number.
   */
  periods(tries: number): Period[] {
    const threshold = Math.log(Math.max(tries, 1) / FALSE_ALARM_RATE);
    const cuts = this.possibleCuts(0, this.days.length, threshold / 2);
    const splitAt = (at: number): Split => [cuts[at - 1] ?? 0, cuts[at] as number, cuts[at + 1] ?? this.days.length];
    // Drops the weakest cut until all that are left reach the threshold.
    while (cuts.length > 0) {
      for (const at of cuts.keys()) cuts[at] = this.bestCut(splitAt(at)[0], splitAt(at)[2]).cut;
      const scores = cuts.map((_cut, at) => this.evidenceFor(splitAt(at)));
      const weakest = Math.min(...scores);
      if (weakest >= threshold) break;
      cuts.splice(scores.indexOf(weakest), 1);
    }
    for (const at of cuts.keys()) cuts[at] = this.dateOfChange(splitAt(at));
    // A change in the middle of a day shows as two steps in one direction. The first dates it.
    const rises = cuts.map((_cut, at) => Math.sign(this.ratesOf(splitAt(at)).reduce((from, to) => to - from)));
    const starts = [0, ...cuts.filter((cut, at) => cut - 1 !== cuts[at - 1] || rises[at] !== rises[at - 1])];
    return starts.map((start, at) => ({ start, end: starts[at + 1] ?? this.days.length }));
  }

  private sidesOf([start, cut, end]: Split): [Share, Share] {
    return [this.between({ start, end: cut }), this.between({ start: cut, end })];
  }

  /** Smoothed, so that neither is zero. */
  private ratesOf(split: Split): [number, number] {
    return this.sidesOf(split).map(({ faults, calls }) => (faults + 0.5) / (calls + 1)) as [number, number];
  }

  /** The sessions on the side with the higher rate, then those on the other. */
  private sessionsOf([start, cut, end]: Split): [Share[], Share[]] {
    const [before, after] = [
      sessionsIn(this.days.slice(start, cut).flat()),
      sessionsIn(this.days.slice(cut, end).flat()),
    ];
    return rateOf(totalOf(before)) > rateOf(totalOf(after)) ? [before, after] : [after, before];
  }

  private bestCut(start: number, end: number): { cut: number; ratio: number } {
    let best = { cut: start + 1, ratio: 0 };
    for (let cut = start + 1; cut < end; cut++) {
      const ratio = logRatio(...this.sidesOf([start, cut, end]));
      if (ratio > best.ratio) best = { cut, ratio };
    }
    return best;
  }

  /** Splits again and again at the best day. The threshold is low, so that a rise that was later undone is found too. */
  private possibleCuts(start: number, end: number, minRatio: number): number[] {
    const { cut, ratio } = this.bestCut(start, end);
    if (ratio < minRatio) return [];
    return [...this.possibleCuts(start, cut, minRatio), cut, ...this.possibleCuts(cut, end, minRatio)];
  }

  private evidenceFor(split: Split): number {
    const [higher, lower] = this.sessionsOf(split);
    const faulty = higher.filter(({ faults }) => faults > 0);
    return Math.min(faulty.length, lower.length) < MIN_SESSIONS ? 0 : evidence(higher, lower);
  }

  /** The day that best divides the two rates. Each session's weight is limited, so that one stuck session cannot move it. */
  private dateOfChange(split: Split): number {
    const [[start, , end], [from, to], [higher]] = [split, this.ratesOf(split), this.sessionsOf(split)];
    // The shape of a negative binomial. It says how alike the sessions' own rates are.
    const total = totalOf(higher);
    const usualFaults = (rateOf(total) * sum(higher, ({ calls }) => calls ** 2)) / total.calls;
    const shape = usualFaults / Math.max(dispersion(higher) - 1, 0.01);
    const weightOf = ({ faults, calls }: Share): number => {
      const ratio =
        faults * Math.log(to / from) - (faults + shape) * Math.log((shape + calls * to) / (shape + calls * from));
      return Math.max(-MAX_SESSION_WEIGHT, Math.min(MAX_SESSION_WEIGHT, ratio));
    };
    let [score, best] = [0, { cut: end - 1, score: Number.NEGATIVE_INFINITY }];
    for (let cut = end - 1; cut > start; cut--) {
      score += sum(this.days[cut] ?? [], weightOf);
      if (score > best.score) best = { cut, score };
    }
    return best.cut;
  }
}

/** Two changes that start within this many days of each other are taken for one. */
const SAME_CHANGE_DAYS = 3;
/** One kind explains a change of the whole rate if it makes up this much of it. */
const EXPLAINING_SHARE = 0.75;

const kindsIn = ({ sessionDays }: History): string[] => [
  ...new Set(sessionDays.flatMap(({ faults }) => faults.flatMap(({ kinds }) => kinds))),
];
export const stepOf = ({ before, after }: Sides): number => rateOf(after) - rateOf(before);

function changesOf(history: History, tries: number): Change[] {
  const { model, provider } = history;
  const days = [...Map.groupBy(history.sessionDays, ({ day }) => day)].sort(([a], [b]) => a - b);
  const dateOf = (index: number): string => dayName(days[index]?.[0] ?? 0);
  const seriesOf = (kind: string): Series => new Series(days.map(([, own]) => own.map((each) => sampleOf(each, kind))));
  const wholeRate = seriesOf(ALL_KINDS);
  const byKind = new Map(kindsIn(history).map((kind) => [kind, seriesOf(kind)]));

  const changesIn = (kind: string, series: Series): Change[] =>
    series.periods(tries).flatMap((period, index, periods) => {
      const earlier = periods[index - 1];
      if (!earlier) return [];
      const sidesOf = (each: Series): Sides => ({ before: each.between(earlier), after: each.between(period) });
      const partOf = (name: string): number => stepOf(sidesOf(byKind.get(name) as Series)) / stepOf(sidesOf(series));
      const kinds = kind === ALL_KINDS ? [...byKind.keys()].filter((name) => partOf(name) > 0) : [kind];
      kinds.sort((a, b) => partOf(b) - partOf(a));
      const [day, lastDay] = [dateOf(period.start), period.end < days.length ? dateOf(period.end - 1) : null];
      const allFaults = sidesOf(wholeRate);
      return { model, provider, kind, kinds, day, lastDay, ...sidesOf(series), allFaults, isPartOfWhole: false };
    });

  const ofKinds = [...byKind].flatMap(([kind, series]) => changesIn(kind, series));
  const unexplained = changesIn(ALL_KINDS, wholeRate).filter((whole) => {
    const daysFrom = ({ day }: Change): number => Math.abs(Date.parse(day) - Date.parse(whole.day)) / DAY;
    const parts = ofKinds.filter((part) => daysFrom(part) <= SAME_CHANGE_DAYS && stepOf(part) / stepOf(whole) > 0);
    if (parts.some((part) => stepOf(part) / stepOf(whole) >= EXPLAINING_SHARE)) return false;
    for (const part of parts) part.isPartOfWhole = true;
    return true;
  });
  return [...unexplained, ...ofKinds];
}

/** Changes that still hold come first, and among them those that added or spared the most faults. */
export function findChanges(histories: readonly History[]): { changes: Change[]; falls: Change[] } {
  const cutsIn = ({ sessionDays }: History): number => Math.max(0, new Set(sessionDays.map(({ day }) => day)).size - 1);
  const tries = histories.reduce((sum, history) => sum + (kindsIn(history).length + 1) * cutsIn(history), 0);
  const sizeOf = (change: Change): number => Math.abs(stepOf(change)) * change.after.calls;
  const found = histories
    .flatMap((history) => changesOf(history, tries))
    .sort((a, b) => Number(a.lastDay !== null) - Number(b.lastDay !== null) || sizeOf(b) - sizeOf(a));
  return { changes: found.filter((each) => stepOf(each) > 0), falls: found.filter((each) => stepOf(each) < 0) };
}
