// Finds the days on which a rate rose by more than chance explains.

/** Sums over sessions, each with `n` checked calls and `k` faults of one kind. */
export interface Sums {
  n: number;
  nn: number;
  k: number;
  kk: number;
  kn: number;
  sessions: number;
  /** Those with a fault. */
  hit: number;
}

/** A session that lasts for days adds to each what it gains by it, counted `forward` from its start or `backward`. */
export interface DaySums {
  forward: Sums;
  backward: Sums;
}

export interface Day extends DaySums {
  /** Each session's counts on this day. It is absent for a day with so many that no single one can sway it. */
  sessions: Pick<Sums, "k" | "n">[] | undefined;
}

export interface Rise {
  /** Indexes of days: the first at the higher rate, and the first after it at another rate. */
  start: number;
  end: number;
  before: Sums;
  after: Sums;
}

const KEYS = ["n", "nn", "k", "kk", "kn", "sessions", "hit"] as const;
const FALSE_ALARMS = 0.005;
/** Each side needs this many sessions, and the higher side this many with a fault. */
const FEWEST_SESSIONS = 3;
/** The most that one session counts for in dating a change, as the log of a ratio of likelihoods. */
const MOST_SAY = 3;

export const noSums = (): Sums => ({ n: 0, nn: 0, k: 0, kk: 0, kn: 0, sessions: 0, hit: 0 });

export function combine(a: Sums, b: Sums, sign: 1 | -1 = 1): Sums {
  const sums = noSums();
  for (const key of KEYS) sums[key] = a[key] + sign * b[key];
  return sums;
}

const rateOf = ({ k, n }: Sums): number => k / n;
const term = (count: number, all: number): number => (count > 0 ? count * Math.log(count / all) : 0);
const likelihood = (k: number, n: number): number => term(k, n) + term(n - k, n);

/** The log of how much likelier two rates make the counts than one does, if calls were independent. */
function gain(a: Sums, b: Sums): number {
  return likelihood(a.k, a.n) + likelihood(b.k, b.n) - likelihood(a.k + b.k, a.n + b.n);
}

/** How many times more the sessions differ than independent calls would make them. It is at least 1. */
function dispersion(sums: Sums): number {
  const { n, nn, k, kk, kn, sessions } = sums;
  if (k === 0 || k === n) return 1;
  const rate = rateOf(sums);
  const observed = (kk - 2 * rate * kn + rate * rate * nn) / (rate * (1 - rate) * n);
  // Few sessions understate it.
  return Math.max(1, (observed * (sessions + FEWEST_SESSIONS)) / (sessions - 1));
}

function evidence(a: Sums, b: Sums): number {
  const higher = rateOf(a) > rateOf(b) ? a : b;
  if (Math.min(a.sessions, b.sessions, higher.hit) < FEWEST_SESSIONS) return 0;
  return gain(a, b) / Math.max(dispersion(a), dispersion(b));
}

/** Sums of any run of days, in constant time. */
class Runs {
  private readonly forward = [noSums()];
  private readonly backward = [noSums()];

  constructor(days: readonly DaySums[]) {
    for (const [index, day] of days.entries()) {
      this.forward.push(combine(this.forward[index] as Sums, day.forward));
      this.backward.push(combine(this.backward[index] as Sums, day.backward));
    }
  }

  /** The days from `start` up to `cut`, and from there up to `end`. */
  sides(start: number, cut: number, end: number): [Sums, Sums] {
    const between = (totals: Sums[], from: number, to: number): Sums =>
      combine(totals[to] as Sums, totals[from] as Sums, -1);
    return [between(this.forward, start, cut), between(this.backward, cut, end)];
  }

  bestCut(start: number, end: number): { cut: number; gain: number } {
    let best = { cut: start + 1, gain: 0 };
    for (let cut = start + 1; cut < end; cut++) {
      const gained = gain(...this.sides(start, cut, end));
      if (gained > best.gain) best = { cut, gain: gained };
    }
    return best;
  }

  /** Cuts wherever it might pay, so that a rise that was later undone is found too. */
  cuts(start: number, end: number, least: number): number[] {
    const { cut, gain: gained } = this.bestCut(start, end);
    return gained < least ? [] : [...this.cuts(start, cut, least), cut, ...this.cuts(cut, end, least)];
  }
}

/** The day from `start` to `end` that best parts the two rates. A stuck session shortly before must not draw it forward. */
function dateChange(days: readonly Day[], start: number, end: number, sides: [Sums, Sums]): number {
  const [from, to] = sides.map(({ k, n }) => (k + 0.5) / (n + 1)) as [number, number];
  // A negative binomial, whose shape says how alike the sessions' own rates are on the side that has more to show it.
  const higher = sides[from > to ? 0 : 1];
  const shape = (rateOf(higher) * higher.nn) / higher.n / Math.max(dispersion(higher) - 1, 0.01);
  const sayOf = ({ k, n }: Pick<Sums, "k" | "n">, like = shape): number =>
    k * Math.log(to / from) - (k + like) * Math.log((like + n * to) / (like + n * from));
  let [sum, best] = [0, { cut: end - 1, sum: Number.NEGATIVE_INFINITY }];
  for (let cut = end - 1; cut > start; cut--) {
    const { sessions, forward } = days[cut] as Day;
    sum +=
      sessions?.reduce((all, one) => all + Math.max(-MOST_SAY, Math.min(MOST_SAY, sayOf(one))), 0) ??
      sayOf(forward, shape * Math.max(forward.sessions, 1));
    if (sum > best.sum) best = { cut, sum };
  }
  return best.cut;
}

/**
 * `tries` is the number of days searched in the whole report, over every model, provider and kind. Chance gives
 * evidence of `x` at one cut less often than once in e^x, so the bar rises with the log of that number.
 */
export function findRises(days: readonly Day[], tries: number): Rise[] {
  const bar = Math.log(Math.max(tries, 1) / FALSE_ALARMS);
  const runs = new Runs(days);
  const edges = [0, ...runs.cuts(0, days.length, bar / 2), days.length];
  const edge = (index: number): number => edges[index] as number;
  const sidesAt = (index: number): [Sums, Sums] => runs.sides(edge(index - 1), edge(index), edge(index + 1));
  // Drops the weakest cut until all that are left clear the bar.
  while (edges.length > 2) {
    for (let index = 1; index < edges.length - 1; index++)
      edges[index] = runs.bestCut(edge(index - 1), edge(index + 1)).cut;
    const scores = edges.slice(1, -1).map((_cut, index) => evidence(...sidesAt(index + 1)));
    const weakest = Math.min(...scores);
    if (weakest >= bar) break;
    edges.splice(scores.indexOf(weakest) + 1, 1);
  }
  for (let index = 1; index < edges.length - 1; index++)
    edges[index] = dateChange(days, edge(index - 1), edge(index + 1), sidesAt(index));
  const rises: Rise[] = [];
  for (let index = 1; index < edges.length - 1; index++) {
    const [[before, after], start, end, last] = [sidesAt(index), edge(index), edge(index + 1), rises.at(-1)];
    if (rateOf(after) <= rateOf(before)) continue;
    // A change in the middle of a day shows as two steps.
    if (last?.start === start - 1) Object.assign(last, { end, after: combine(last.after, after) });
    else rises.push({ start, end, before, after });
  }
  return rises;
}
