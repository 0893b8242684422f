// The tables that the terminal and the page share. Their text is not escaped yet.
import { FATES } from "../call.ts";
import type { Figures, KindRow, ProviderRow, Ranked, Report, Row } from "../report.ts";
import { byRate, checkedCalls, checkedShare, isRanked, MIN_CALLS_TO_RANK } from "../report.ts";
import { explainKind, fieldName, HEADINGS, modelsOf, onlyText, percent, type Scope, whole } from "./wording.ts";

export interface Cell {
  text: string;
  /** What a figure is sorted by. */
  value?: number;
  /** A rate of too few calls to rank. */
  isRough?: boolean;
}

export interface Table {
  title: string;
  headings: string[];
  /** How many columns at the left hold names. The others hold figures. */
  nameColumns: number;
  rows: Cell[][];
  /** The heading of the column that the rows are sorted by, highest first. */
  sortedBy?: string;
  /** Says how to read the table. */
  note?: string | false;
  /** The page shades each figure by its size. */
  isHeatMap?: true;
}

export const TABLES = ["model", "tool", "field", "rule", "host", "day", "provider", "kind", "stall"] as const;
export const SCAN_TABLES = [...TABLES, "loop", "alias"] as const;
export type TableName = (typeof SCAN_TABLES)[number];

export const DETAILS = ["repairable", "refused", "hostRefused", "correctedNextTry", "leaks"] as const;

type FigureNames = readonly (keyof typeof HEADINGS)[];
/** By heading, what an item shows in each column: first its names, then its figures. */
type Columns<Item> = Record<string, (item: Item) => string | Cell>;

/** As many columns as fit a page. */
const GRID_KINDS = 10;
const BRACKETS = "A kind in brackets has no safe repair; the others are named after their rule.";
const MIXED_MODELS = "Providers serve different models, so compare them for one model at a time.";

/** 0% would be false comfort where no call was checked. */
const NO_RATE: Cell = { text: "n/a", value: -1, isRough: true };
const countCell = (value: number): Cell => ({ text: whole(value), value });

function rateCell(value: number | null, isRough: boolean): Cell {
  return value === null ? NO_RATE : { text: `${isRough ? "~" : ""}${percent(value)}`, value, isRough };
}

function figureCell(figures: Figures, name: FigureNames[number]): Cell {
  if (name !== "checkedFaultRate") return countCell(name === "checked" ? checkedCalls(figures) : figures[name]);
  return rateCell(checkedCalls(figures) > 0 ? figures[name] : null, !isRanked(figures));
}

/** The table's own note, and what the marks in these rows mean. */
export function notesOn(rows: readonly Cell[][], note: Table["note"]): string[] {
  const hasMark = (mark: string): boolean => rows.flat().some(({ text, isRough }) => isRough && text.startsWith(mark));
  return onlyText([
    note,
    hasMark("~") && `~: the rate rests on fewer than ${MIN_CALLS_TO_RANK} calls, and is not ranked.`,
    hasMark("n/a") && "n/a: there was nothing to base a rate on.",
  ]);
}

function tableOf<Item>(title: string, items: readonly Item[], columns: Columns<Item>, more?: Partial<Table>): Table {
  const cells = items.map((item) => Object.values(columns).map((cellOf) => cellOf(item)));
  const nameColumns = cells[0]?.findIndex((cell) => typeof cell !== "string") ?? 0;
  const rows = cells.map((row) => row.map((cell) => (typeof cell === "string" ? { text: cell } : cell)));
  return { title, headings: Object.keys(columns), nameColumns, rows, ...more };
}

const nameOf = ({ name }: { name: string }): string => name;

function columnsOf(names: FigureNames): Columns<Figures> {
  return Object.fromEntries(names.map((name) => [HEADINGS[name], (row: Figures) => figureCell(row, name)]));
}

const ENDPOINT = { Model: ({ model }: { model: string }) => model, Provider: nameOf };

/** A row for each model and provider that had an event, the highest stall rate first. */
function eventTable(endpoints: readonly (ProviderRow & { model: string })[]): Table {
  const isRough = ({ calls, events }: ProviderRow): boolean => calls + events.stalls < MIN_CALLS_TO_RANK;
  const rank = (row: ProviderRow): number => (isRough(row) ? -1 : (row.events.stallRate ?? 0));
  const rows = endpoints.filter(({ events }) => events.stalls + events.loops + events.extraRequests > 0);
  rows.sort((a, b) => rank(b) - rank(a));
  const columns: Columns<(typeof rows)[number]> = {
    ...ENDPOINT,
    Stalls: ({ events }) => countCell(events.stalls),
    "Stall rate": (row) => rateCell(row.events.stallRate, isRough(row)),
    Nudged: ({ events }) => countCell(events.nudges),
    "Nudge worked": ({ events }) => rateCell(events.nudgeSuccessRate, false),
    Loops: ({ events }) => countCell(events.loops),
    "Extra requests": ({ events }) => countCell(events.extraRequests),
  };
  return tableOf("Stalls and loops", rows, columns, { sortedBy: "Stall rate" });
}

/** A row for each model or provider, with the share of its checked calls that had each of `kinds`. */
export function kindGrid(
  subject: string,
  rows: readonly (Row & { kinds: KindRow[] })[],
  kinds: KindRow[],
  all: boolean,
): Table {
  const shown = all ? kinds : kinds.slice(0, GRID_KINDS);
  const columns: Columns<(typeof rows)[number]> = { [subject]: nameOf };
  for (const { name } of shown)
    columns[name] = (row) => {
      const kind = row.kinds.find((each) => each.name === name);
      const value = kind ? checkedShare(kind).faults / checkedCalls(row) : 0;
      return value > 0 ? rateCell(value, !isRanked(row)) : { text: "–", value };
    };
  const title = `Kinds of fault, as a share of each ${subject.toLowerCase()}'s checked calls`;
  const note =
    shown.length < kinds.length && `These are ${shown.length} of ${kinds.length} kinds; --all shows the rest.`;
  return tableOf(title, kinds.length > 0 ? rows.filter(checkedCalls) : [], columns, { note, isHeatMap: true });
}

export const modelRows = (scope: Scope): (ProviderRow & Pick<Scope, "providers">)[] =>
  modelsOf(scope)
    .map(({ total, ...model }) => ({ ...model, ...total }))
    .sort(byRate);

type Tables = Record<TableName | "acrossProviders", Table>;

/** `figures` follow the columns of calls and fault rates. */
export function tablesOf({ recentSince }: Report, scope: Scope, figures: FigureNames): Tables {
  const checked: FigureNames = checkedCalls(scope.total) < scope.total.calls ? ["checked"] : [];
  const [rates, others] = [columnsOf(["calls", ...checked, "checkedFaultRate"]), columnsOf(figures)];
  const sortedBy = recentSince ? `Since ${recentSince}` : HEADINGS.checkedFaultRate;
  const ranked = { ...rates, [sortedBy]: ({ recent }: Ranked) => figureCell(recent, "checkedFaultRate"), ...others };
  // Every call of a kind or rule is a fault, so a rate would say nothing.
  const ofFaults = columnsOf(["faults", ...FATES, "correctedNextTry"]);
  const kindColumns: Columns<Row> = { Kind: nameOf, Meaning: ({ name }) => explainKind(name), ...ofFaults };
  const byFaults = { sortedBy: HEADINGS.faults };
  const models = modelRows(scope);
  const endpoints = models.map(({ name, providers }) => providers.map((row) => ({ ...row, model: name })));
  const compared = endpoints.flatMap((rows) => (rows.length > 1 ? rows.sort(byRate) : []));
  const providers = scope.providers.toSorted(byRate);
  const note = models.length > 1 && providers.length > 1 && MIXED_MODELS;
  const { retryLoops = [], recurringNames = [] } = ("scan" in scope && scope.scan) || {};
  return {
    model: tableOf("By model", models, { Model: nameOf, ...ranked }, { sortedBy }),
    provider: tableOf("By provider", providers, { Provider: nameOf, ...ranked }, { sortedBy, note }),
    acrossProviders: tableOf("The same model at several providers", compared, { ...ENDPOINT, ...ranked }),
    tool: tableOf("By tool", scope.tools, { Tool: nameOf, ...rates, ...others }, byFaults),
    field: tableOf("By field", scope.fields, {
      Tool: ({ tool }) => tool,
      Field: ({ path }) => fieldName(path),
      Faults: ({ faults }) => countCell(faults),
    }),
    rule: tableOf("By rule", scope.rules, { Rule: nameOf, ...ofFaults }),
    kind: tableOf("By kind of fault", scope.kinds, kindColumns, { ...byFaults, note: BRACKETS }),
    host: tableOf("By host", scope.hosts, { Host: nameOf, ...rates, ...others }, byFaults),
    day: tableOf("By day", scope.days.toReversed(), { Day: nameOf, ...rates, ...others }, { sortedBy: "Day" }),
    stall: eventTable(endpoints.flat()),
    loop: tableOf("Longest retry loops", retryLoops, {
      Tool: ({ tool }) => tool,
      Model: ({ model }) => model ?? "",
      Session: ({ session }) => session ?? "",
      "Start (UTC)": ({ start }) => start.slice(0, 16).replace("T", " "),
      Ended: ({ endedValid }) => (endedValid ? "valid" : "not valid"),
      "Failed calls": ({ length }) => countCell(length),
    }),
    alias: tableOf("Field names that recur", recurringNames, {
      Tool: ({ tool }) => tool,
      "Sent as": ({ sentAs }) => sentAs,
      "Missing field": ({ field }) => field,
      Calls: ({ calls }) => countCell(calls),
    }),
  };
}
