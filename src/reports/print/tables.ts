// The tables that the terminal and the page share. Their text is not escaped yet.
import {
  type Breakdown,
  byRate,
  checkedCalls,
  type EventCounts,
  type Figures,
  isRanked,
  type ModelBreakdown,
  type Rate,
  type Report,
  type Row,
  type ScanFindings,
  type TableName,
  UNKNOWN,
} from "../report.ts";
import { explainKind, fieldName, HEADINGS, percent, whole } from "./wording.ts";

export interface Cell {
  text: string;
  /** What a figure is sorted by. */
  value?: number;
  /** A rate of too few calls to rank. */
  isWeak?: boolean;
}

export interface Table {
  title: string;
  headings: string[];
  /** How many columns at the left hold names. The others hold figures. */
  nameColumns: number;
  rows: Cell[][];
}

export const FATES = ["saved", "stopped", "letThrough"] as const;
export const DETAILS = ["repairable", "refused", "hostRefused", "correctedNextTry", "leaks", "unchecked"] as const;

type FigureNames = readonly (keyof Figures)[];
const EVERY_FIGURE: FigureNames = ["calls", "faults", "faultRate", ...FATES, ...DETAILS];

export const named = (text: string): Cell => ({ text });
const countCell = (value: number): Cell => ({ text: whole(value), value });
const rateIn = (figures: FigureNames): Rate => (figures.includes("faultRate") ? "faultRate" : "checkedFaultRate");

/** Calls that were not checked have no rate: 0% would be false comfort. */
export const NO_RATE: Cell = { text: "n/a", value: -1, isWeak: true };

export function figureCell(figures: Figures, name: keyof Figures): Cell {
  const value = figures[name];
  if (name !== "faultRate" && name !== "checkedFaultRate") return countCell(value);
  return checkedCalls(figures) > 0 ? { text: percent(value), value, isWeak: !isRanked(figures) } : NO_RATE;
}

function figureTable(subject: string, rows: readonly Row[], figures: FigureNames): Table {
  return {
    title: `By ${subject.toLowerCase()}`,
    headings: [subject, ...figures.map((name) => HEADINGS[name])],
    nameColumns: 1,
    rows: rows.map((row) => [named(row.name), ...figures.map((name) => figureCell(row, name))]),
  };
}

export function modelTable({ models }: Report, figures: FigureNames): Table {
  const rows = models.map(({ name, total }) => ({ name, ...total }));
  return figureTable("Model", rows.sort(byRate(rateIn(figures))), figures);
}

/** Providers serve different models, so only their figures for one model can be compared. */
export function acrossProviders({ models }: Report, figures: FigureNames): Table {
  const rowsOf = (model: ModelBreakdown): Cell[][] =>
    breakdownTables(model, figures).provider.rows.map((row) => [named(model.name), ...row]);
  return {
    title: "The same model at several providers",
    headings: ["Model", "Provider", ...figures.map((name) => HEADINGS[name])],
    nameColumns: 2,
    rows: models.filter(({ providers }) => providers.length > 1).flatMap(rowsOf),
  };
}

/** A row for each model and provider that stalled, looped or cost an extra request. */
export function stallTable(models: readonly ModelBreakdown[]): Table {
  const figuresOf = ({ stalls, nudges, callsAfterNudge, loops, extraRequests }: EventCounts): number[] => [
    stalls,
    nudges,
    callsAfterNudge,
    loops,
    extraRequests,
  ];
  const rows = models
    .flatMap(({ name: model, providers }) => providers.map(({ name, events }) => ({ model, name, events })))
    .filter(({ events }) => figuresOf(events).some(Boolean))
    .sort((a, b) => b.events.stalls - a.events.stalls);
  return {
    title: "Stalls and loops",
    headings: ["Model", "Provider", "Stalls", "Nudged", "Call followed", "Loops", "Extra requests"],
    nameColumns: 2,
    rows: rows.map(({ model, name, events }) => [named(model), named(name), ...figuresOf(events).map(countCell)]),
  };
}

/** Every call of a kind is a fault, so a rate would say nothing. */
export function kindTable({ kinds }: Breakdown, figures: FigureNames): Table {
  const { headings, rows } = figureTable("Kind", kinds, figures);
  return {
    title: "By kind of fault",
    headings: headings.toSpliced(1, 0, "Meaning"),
    nameColumns: 2,
    rows: rows.map((row) => row.toSpliced(1, 0, named(explainKind(row[0]?.text ?? "")))),
  };
}

export const namesProvider = ({ providers }: Breakdown): boolean => providers.some(({ name }) => name !== UNKNOWN);

export function breakdownTables(
  { tools, rules, hosts, providers, days, fields }: Breakdown,
  figures: FigureNames,
): Record<"provider" | "tool" | "field" | "rule" | "host" | "day", Table> {
  return {
    provider: figureTable("Provider", providers.toSorted(byRate(rateIn(figures))), figures),
    tool: figureTable("Tool", tools, figures),
    field: {
      title: "By field",
      headings: ["Tool", "Field", "Faults"],
      nameColumns: 2,
      rows: fields.map(({ tool, path, faults }) => [named(tool), named(fieldName(path)), countCell(faults)]),
    },
    rule: figureTable("Rule", rules, ["faults", ...FATES, "correctedNextTry"]),
    host: figureTable("Host", hosts, figures),
    day: figureTable("Day", days.toReversed(), figures),
  };
}

export function scanTables({ retryLoops, recurringNames }: ScanFindings): Record<"loop" | "alias", Table> {
  return {
    loop: {
      title: "Longest retry loops",
      headings: ["Tool", "Model", "Session", "Start (UTC)", "Ended", "Failed calls"],
      nameColumns: 5,
      rows: retryLoops.map(({ tool, model, session, start, endedValid, length }) => [
        ...[tool, model ?? "", session ?? "", start.slice(0, 16).replace("T", " ")].map(named),
        named(endedValid ? "valid" : "unsolved"),
        countCell(length),
      ]),
    },
    alias: {
      title: "Field names that recur",
      headings: ["Tool", "Sent as", "Missing field", "Calls"],
      nameColumns: 3,
      rows: recurringNames.map(({ tool, sentAs, field, calls }) => [
        ...[tool, sentAs, field].map(named),
        countCell(calls),
      ]),
    },
  };
}

export function tablesOf(report: Report, figures = EVERY_FIGURE): Partial<Record<TableName, Table[]>> {
  const { provider, tool, field, rule, host, day } = breakdownTables(report, figures);
  const scan = report.scan && scanTables(report.scan);
  return {
    model: [modelTable(report, figures)],
    provider: [provider, acrossProviders(report, figures)],
    ...{ tool: [tool], field: [field], rule: [rule], kind: [kindTable(report, ["faults", "saved"])] },
    ...{ host: [host], day: [day], stall: [stallTable(report.models)] },
    ...(scan && { loop: [scan.loop], alias: [scan.alias] }),
  };
}
