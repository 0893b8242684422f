// The statistics: whether two fault rates differ by more than chance, and on which days a rate changed.
// Faults cluster in sessions, so the evidence is weighed by how much the sessions differ from each other.
import type { Share } from "./report.ts";

/** One session's checked calls and faults on one day. */
export interface Sample extends Share {
  session: string;
}

/** The days from `start` up to, but not including, `end`. Both are indexes into the list of days. */
export interface Period extends Share {
  start: number;
  end: number;
}

const FALSE_ALARM_RATE = 0.005;
/** A change needs this many sessions on each side, and this many with a fault on the higher side. */
const MIN_SESSIONS = 3;
/** The most that one session counts for in dating a change, as a log likelihood ratio. */
const MAX_SESSION_WEIGHT = 3;
/** Two equal rates give this much evidence about once in twenty comparisons. */
const CLEAR_DIFFERENCE = 2;

export const rateOf = ({ faults, calls }: Share): number => faults / calls;
const sum = <T>(items: readonly T[], amount: (item: T) => number): number =>
  items.reduce((total, item) => total + amount(item), 0);

export function totalOf(shares: readonly Share[]): Share {
  return { faults: sum(shares, ({ faults }) => faults), calls: sum(shares, ({ calls }) => calls) };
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
  // Few sessions understate it.
  return Math.max(1, (observed * (sessions.length + MIN_SESSIONS)) / (sessions.length - 1));
}

function evidence(a: readonly Share[], b: readonly Share[]): number {
  return logRatio(totalOf(a), totalOf(b)) / Math.max(dispersion(a), dispersion(b));
}

export function differClearly(a: readonly Sample[], b: readonly Sample[]): boolean {
  return evidence(sessionsIn(a), sessionsIn(b)) >= CLEAR_DIFFERENCE;
}

/** A run of days, cut in two. */
type Split = [start: number, cut: number, end: number];

/** One rate over time. It holds each day's samples. */
export class Series {
  /** For each day, the total of all days before it. */
  private readonly totals: Share[] = [{ faults: 0, calls: 0 }];

  constructor(private readonly days: readonly Sample[][]) {
    for (const day of days) this.totals.push(totalOf([this.totals.at(-1) as Share, ...day]));
  }

  between({ start, end }: Pick<Period, "start" | "end">): Share {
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
    return starts
      .map((start, at) => ({ start, end: starts[at + 1] ?? this.days.length }))
      .map((range) => ({ ...range, ...this.between(range) }));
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

  /** Cuts generously, so that a rise that was later undone is found too. */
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
