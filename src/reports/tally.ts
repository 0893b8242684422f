import { type Call, fateOf, isCorrectedBy, type Kind } from "./call.ts";
import { DAY, dayOf, type Filters, passes } from "./filters.ts";
import {
  type Breakdown,
  byFaultRate,
  COUNTS,
  type Counts,
  checkedCalls,
  type FieldRow,
  type Figures,
  type ModelBreakdown,
  REPORT_FORMAT,
  type Report,
  type Row,
} from "./report.ts";

const UNKNOWN_MODEL = "(unknown)";
/** Stands in for a rule where none could repair the call. */
const NO_RULE = "(no safe repair)";

/** A rate of fewer checked calls says little. */
export const FEWEST_TO_RANK = 20;

const noCounts = (): Counts => Object.fromEntries(COUNTS.map((name) => [name, 0])) as Counts;

function addCounts(sum: Counts, counts: Counts): void {
  for (const name of COUNTS) sum[name] += counts[name];
}

function figuresOf(counts: Counts): Figures {
  return { ...counts, faultRate: counts.calls === 0 ? 0 : counts.faults / counts.calls };
}

const byName = (a: { name: string }, b: { name: string }): number => (a.name < b.name ? -1 : 1);
const worstFirst = (a: Counts, b: Counts): number => b.faults - a.faults || b.calls - a.calls;

/** The same field of every item of a list is one field. */
const anyItem = (path: string): string => path.replace(/\/\d+(?=\/|$)/g, "/*");

function rowsOf(groups: Map<string, Counts>): Row[] {
  return [...groups].map(([name, counts]) => ({ name, ...figuresOf(counts) })).sort(byName);
}

/** The counts of one model's calls, or of all. */
class Group {
  readonly kinds = new Map<Kind, Counts>();
  readonly days = new Map<number, Counts>();

  absorb(other: Group): void {
    for (const [kind, counts] of other.kinds) this.kinds.set(kind, counts);
    for (const [day, counts] of other.days) addCounts(this.days.getOrInsertComputed(day, noCounts), counts);
  }

  breakdown(): Breakdown {
    const total = noCounts();
    for (const counts of this.kinds.values()) addCounts(total, counts);
    return {
      total: figuresOf(total),
      tools: this.by(({ tool }) => [tool]),
      rules: this.by(({ status, rules }) => (status === "rejected" ? [...rules, NO_RULE] : rules)),
      hosts: this.by(({ host }) => [host]),
      days: rowsOf(new Map([...this.days].map(([day, counts]) => [dayOf(day * DAY), counts]))),
      fields: this.fields(),
    };
  }

  private by(namesOf: (kind: Kind) => string[]): Row[] {
    const groups = new Map<string, Counts>();
    for (const [kind, counts] of this.kinds)
      for (const name of new Set(namesOf(kind))) addCounts(groups.getOrInsertComputed(name, noCounts), counts);
    return rowsOf(groups).sort(worstFirst);
  }

  private fields(): FieldRow[] {
    const fields = new Map<string, FieldRow>();
    for (const [{ tool, paths }, { faults }] of this.kinds) {
      for (const path of faults > 0 ? new Set(paths.map(anyItem)) : [])
        fields.getOrInsertComputed(JSON.stringify([tool, path]), () => ({ tool, path, faults: 0 })).faults += faults;
    }
    return [...fields]
      .sort(([aKey, a], [bKey, b]) => b.faults - a.faults || (aKey < bKey ? -1 : 1))
      .map(([, row]) => row);
  }
}

function countCall(counts: Counts, call: Call): void {
  const { status, leak } = call.kind;
  const fate = fateOf(call);
  counts.calls++;
  if (fate) {
    counts.faults++;
    counts[fate]++;
  }
  if (leak) counts.leaks++;
  if (status === "repaired") counts.repairable++;
  else if (status === "rejected") counts.refused++;
  else if (status === "unchecked") counts.unchecked++;
  if (call.action === "rewritten" && status !== "rejected") counts.repairedInPlace++;
  else if (call.action === "blocked") counts.blocked++;
  else if (call.action === "host-refused") counts.hostRefused++;
}

function countCorrection(counts: Counts): void {
  counts.correctedNextTry++;
}

function worstOf(models: readonly ModelBreakdown[]): string | null {
  const faulty = byFaultRate(models).filter(({ total }) => total.faults > 0);
  return (faulty.find(({ total }) => checkedCalls(total) >= FEWEST_TO_RANK) ?? faulty[0])?.name ?? null;
}

const newGroup = (): Group => new Group();

/** Counts calls as they come, in memory that grows only with the number of distinct names and days. */
export class Tally {
  private readonly models = new Map<string, Group>();
  private filteredOut = 0;

  constructor(private readonly filters: Filters) {}

  /** `previous` is the session's last call of the same tool. A retry counts for it even if the filters leave the retry out. */
  add(call: Call, previous: Call | undefined): void {
    if (passes(this.filters, call)) this.update(call, countCall);
    else this.filteredOut++;
    if (previous && isCorrectedBy(previous, call) && passes(this.filters, previous))
      this.update(previous, countCorrection);
  }

  report(skippedLines: number): Report {
    const all = new Group();
    for (const group of this.models.values()) all.absorb(group);
    const filters = Object.entries(this.filters)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => [name, typeof value === "number" ? new Date(value).toISOString() : value]);
    const models = [...this.models]
      .map(([name, group]) => ({ name, ...group.breakdown() }))
      .sort((a, b) => worstFirst(a.total, b.total) || byName(a, b));
    return {
      version: REPORT_FORMAT,
      filters: Object.fromEntries(filters),
      filteredOut: this.filteredOut,
      skippedLines,
      ...all.breakdown(),
      models,
      worstModel: worstOf(models),
    };
  }

  private update(call: Call, count: (counts: Counts, call: Call) => void): void {
    const group = this.models.getOrInsertComputed(call.kind.model ?? UNKNOWN_MODEL, newGroup);
    count(group.kinds.getOrInsertComputed(call.kind, noCounts), call);
    count(group.days.getOrInsertComputed(Math.floor(call.time / DAY), noCounts), call);
  }
}
