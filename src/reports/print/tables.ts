// The tables that the terminal and the page share. Their text is not escaped yet.
import {
  type Breakdown,
  byFaultRate,
  checkedCalls,
  type Figures,
  type Report,
  type Row,
  type ScanFindings,
  type TableName,
} from "../report.ts";

export interface Cell {
  text: string;
  /** What a figure is sorted by. */
  value?: number;
}

export interface Table {
  title: string;
  headings: string[];
  /** How many columns at the left hold names. The others hold figures. */
  nameColumns: number;
  rows: Cell[][];
}

export const whole = (count: number): string => String(count).replace(/\B(?=(?:\d{3})+$)/g, ",");
export const counted = (count: number, noun: string): string => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const fieldName = (path: string): string => path || "(whole call)";

export function percent(share: number): string {
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(share * 100).toFixed(1)}%`;
}

/** In the order of the CSV's columns. */
export const HEADINGS: Readonly<Record<keyof Figures, string>> = {
  calls: "Calls",
  faults: "Faults",
  faultRate: "Fault rate",
  repairable: "Repairable",
  refused: "Refused",
  repairedInPlace: "Repaired in place",
  blocked: "Blocked",
  hostRefused: "Host refused",
  correctedNextTry: "Corrected next try",
  unchecked: "Unchecked",
  saved: "Saved",
  stopped: "Stopped",
  letThrough: "Let through",
  leaks: "Sent as text",
};

export const FATES = ["saved", "stopped", "letThrough"] as const;
export const DETAILS = ["repairable", "refused", "hostRefused", "correctedNextTry", "leaks", "unchecked"] as const;

type FigureNames = readonly (keyof Figures)[];
const EVERY_FIGURE: FigureNames = ["calls", "faults", "faultRate", ...FATES, ...DETAILS];

const named = (text: string): Cell => ({ text });
const countCell = (value: number): Cell => ({ text: whole(value), value });

/** Calls that were not checked have no rate: 0% would be false comfort. */
export const NO_RATE: Cell = { text: "n/a", value: -1 };

export function figureCell(figures: Figures, name: keyof Figures): Cell {
  if (name !== "faultRate") return countCell(figures[name]);
  return checkedCalls(figures) > 0 ? { text: percent(figures[name]), value: figures[name] } : NO_RATE;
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
  const rows = byFaultRate(models).map(({ name, total }) => ({ name, ...total }));
  return figureTable("Model", rows, figures);
}

export function breakdownTables(
  { tools, rules, hosts, days, fields }: Breakdown,
  figures: FigureNames,
): Record<"tool" | "field" | "rule" | "host" | "day", Table> {
  return {
    tool: figureTable("Tool", tools, figures),
    field: {
      title: "By field",
      headings: ["Tool", "Field", "Faults"],
      nameColumns: 2,
      rows: fields.map(({ tool, path, faults }) => [named(tool), named(fieldName(path)), countCell(faults)]),
    },
    // Every call that a rule touched is a fault, so a rate would say nothing.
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

export function tablesOf(report: Report, figures = EVERY_FIGURE): Partial<Record<TableName, Table>> {
  return {
    model: modelTable(report, figures),
    ...breakdownTables(report, figures),
    ...(report.scan && scanTables(report.scan)),
  };
}
