import { kindsOf, NO_RULE, type RecordedCall, type Traits } from "./call.ts";
import { addUp, figuresOf, noCounts, noEvents } from "./counts.ts";
import { DAY, dayOf } from "./filters.ts";
import type { Breakdown, Counts, FieldRow, KindRow, ProviderRow, Row } from "./report.ts";

export const byName = (a: { name: string }, b: { name: string }): number => (a.name < b.name ? -1 : 1);
export const worstFirst = (a: Counts, b: Counts): number => b.faults - a.faults || b.calls - a.calls;

/** The same field of every item of a list is one field. */
const anyItem = (path: string): string => path.replace(/\/\d+(?=\/|$)/g, "/*");

function rowsOf(groups: Map<string, Counts>): Row[] {
  return [...groups].map(([name, counts]) => ({ name, ...figuresOf(counts) })).sort(byName);
}

/** The counts of one model at one provider. Groups add up to those of a model, a provider or the whole report. */
export class Group {
  readonly events = noEvents();
  private readonly traits = new Map<Traits, Counts>();
  private readonly days = new Map<number, Counts>();
  private readonly kindsByDay = new Map<string, Map<number, number>>();

  static sum(groups: readonly Group[]): Group {
    const sum = new Group();
    for (const group of groups) {
      addUp(sum.events, group.events);
      // Traits name the model and provider, so no two groups share any.
      for (const [traits, counts] of group.traits) sum.traits.set(traits, counts);
      for (const [day, counts] of group.days) addUp(sum.days.getOrInsertComputed(day, noCounts), counts);
      for (const [kind, days] of group.kindsByDay) for (const [day, faults] of days) sum.addKind(kind, day, faults);
    }
    return sum;
  }

  update(call: RecordedCall, count: (counts: Counts, call: RecordedCall) => void): void {
    count(this.traits.getOrInsertComputed(call.traits, noCounts), call);
    count(this.days.getOrInsertComputed(Math.floor(call.time / DAY), noCounts), call);
  }

  addKind(kind: string, day: number, faults: number): void {
    const days = this.kindsByDay.getOrInsertComputed(kind, () => new Map());
    days.set(day, (days.get(day) ?? 0) + faults);
  }

  breakdown(providers: ProviderRow[]): Breakdown {
    const { name: _name, kinds, days, events, ...total } = this.asProvider("");
    return {
      total,
      events,
      tools: this.by(({ tool }) => [tool]),
      rules: this.by(({ status, rules }) => (status === "rejected" ? [...rules, NO_RULE] : rules)),
      kinds,
      hosts: this.by(({ host }) => [host]),
      providers,
      days,
      fields: this.fields(),
    };
  }

  asProvider(name: string): ProviderRow {
    const total = noCounts();
    for (const counts of this.traits.values()) addUp(total, counts);
    const days = rowsOf(new Map([...this.days].map(([day, counts]) => [dayOf(day * DAY), counts])));
    return { name, ...figuresOf(total), events: this.events, kinds: this.kinds(), days };
  }

  private kinds(): KindRow[] {
    return this.by(kindsOf).map((row) => {
      const days = [...(this.kindsByDay.get(row.name) ?? [])].sort(([a], [b]) => a - b);
      return { ...row, faultsByDay: Object.fromEntries(days.map(([day, faults]) => [dayOf(day * DAY), faults])) };
    });
  }

  private by(namesOf: (traits: Traits) => string[]): Row[] {
    const groups = new Map<string, Counts>();
    for (const [traits, counts] of this.traits)
      for (const name of new Set(namesOf(traits))) addUp(groups.getOrInsertComputed(name, noCounts), counts);
    return rowsOf(groups).sort(worstFirst);
  }

  private fields(): FieldRow[] {
    const fields = new Map<string, FieldRow>();
    for (const [{ tool, paths }, { faults }] of this.traits) {
      for (const path of faults > 0 ? new Set(paths.map(anyItem)) : [])
        fields.getOrInsertComputed(JSON.stringify([tool, path]), () => ({ tool, path, faults: 0 })).faults += faults;
    }
    return [...fields]
      .sort(([aKey, a], [bKey, b]) => b.faults - a.faults || (aKey < bKey ? -1 : 1))
      .map(([, row]) => row);
  }
}
