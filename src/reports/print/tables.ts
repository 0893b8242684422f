// The tables and sentences that the terminal and the page share. Their text is not escaped yet.
import type { Breakdown, Figures, Report, Row, ScanFindings } from "../report.ts";

export interface Table {
  title: string;
  headings: string[];
  /** How many columns at the left hold names. The others hold figures. */
  nameColumns: number;
  rows: string[][];
}

export const whole = (count: number): string => String(count).replace(/\B(?=(?:\d{3})+$)/g, ",");
export const counted = (count: number, noun: string): string => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

export function percent(share: number): string {
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(share * 100).toFixed(1)}%`;
}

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
};

export const FIGURES = Object.keys(HEADINGS) as (keyof Figures)[];

export function printFigure(figures: Figures, name: keyof Figures): string {
  return name === "faultRate" ? percent(figures[name]) : whole(figures[name]);
}

export function figureTable(subject: string, rows: readonly Row[], figures = FIGURES): Table {
  return {
    title: `By ${subject.toLowerCase()}`,
    headings: [subject, ...figures.map((name) => HEADINGS[name])],
    nameColumns: 1,
    rows: rows.map((row) => [row.name, ...figures.map((name) => printFigure(row, name))]),
  };
}

/** Every call that a rule touched is a fault, so the other figures would say nothing. */
export function ruleTable({ rules }: Breakdown): Table {
  return figureTable("Rule", rules, ["faults", "repairedInPlace", "blocked", "hostRefused", "correctedNextTry"]);
}

export function fieldTable({ fields }: Breakdown): Table {
  return {
    title: "Worst fields",
    headings: ["Tool", "Field", "Faults"],
    nameColumns: 2,
    rows: fields.map(({ tool, path, faults }) => [tool, path || "(whole call)", whole(faults)]),
  };
}

export function scanTables({ retryLoops, recurringNames }: ScanFindings): Table[] {
  return [
    {
      title: "Longest retry loops",
      headings: ["Tool", "Model", "Session", "Start (UTC)", "Ended", "Failed calls"],
      nameColumns: 5,
      rows: retryLoops.map(({ tool, model, session, start, endedValid, length }) => [
        tool,
        model ?? "",
        session ?? "",
        start.slice(0, 16).replace("T", " "),
        endedValid ? "valid" : "unsolved",
        whole(length),
      ]),
    },
    {
      title: "Field names that recur",
      headings: ["Tool", "Sent as", "Missing field", "Calls"],
      nameColumns: 3,
      rows: recurringNames.map(({ tool, sentAs, field, calls }) => [tool, sentAs, field, whole(calls)]),
    },
  ];
}

export const SUGGESTION = "If those names mean the same as the fields, add this to config.json:";

export function summary({ total, days, filters, scan }: Report): string {
  const source = scan ? ` in ${counted(scan.files, "log")}` : "";
  const span = [...new Set([days[0]?.name, days.at(-1)?.name])].join(" to ");
  const only = Object.entries(filters).map(([name, value]) => `${name} ${value}`);
  return `${counted(total.calls, "call")}${source}${span && `, ${span}`}${only.length > 0 ? ` (${only.join(", ")})` : ""}`;
}

export function caveats({ filteredOut, skippedLines, scan }: Report): string[] {
  const notes: [count: number | undefined, say: (count: number) => string][] = [
    [filteredOut, (count) => `The filters left out ${counted(count, "call")}.`],
    [skippedLines, (count) => `Skipped ${counted(count, "torn or foreign line")}.`],
    [scan?.otherFiles, (count) => `Passed over ${counted(count, "file")} of another format.`],
    [
      scan?.unconfirmedFaults,
      (count) =>
        `Found ${counted(count, "fault")} with a cached or bundled schema, which may not be the one the model saw.`,
    ],
  ];
  return notes.flatMap(([count, say]) => (count ? [say(count)] : []));
}
