import { writeFileSync } from "node:fs";
import { toCsv } from "../src/reports/print/csv.ts";
import { toText } from "../src/reports/print/text.ts";
import type { Report } from "../src/reports/report.ts";
import { PRIVATE_FILE } from "../src/util/files.ts";
import { isTerminal } from "../src/util/stdin.ts";
import { printable, printableJson, printErrorLine, printLine } from "../src/util/terminal.ts";
import type { ReportOptions } from "./report-options.ts";

async function writePage(report: Report, path: string): Promise<void> {
  const page = (await import("../src/reports/print/page.ts")).toPage(report);
  try {
    writeFileSync(path, page, { mode: PRIVATE_FILE });
  } catch (error) {
    const { code = "" } = error as NodeJS.ErrnoException;
    const cause = { ENOENT: "its folder does not exist", EISDIR: "it is a folder" }[code] ?? code;
    throw new Error(`--html: cannot write ${path}: ${cause}`);
  }
}

/** `advice` follows the tables, or goes to stderr where stdout is for a program. */
export async function printReport(report: Report, options: ReportOptions, advice: readonly string[]): Promise<void> {
  const notes = advice.map(printable);
  if (options.html !== undefined) {
    await writePage(report, options.html);
    notes.push(`Wrote ${printable(options.html)}`);
  }
  if (options.json || options.csv) {
    await printLine(options.json ? printableJson(report) : toCsv(report));
    if (notes.length > 0) await printErrorLine(notes.join("\n"));
    return;
  }
  const colour = !process.env.NO_COLOR && process.env.TERM !== "dumb" && isTerminal(1);
  const text = toText(report, { colour, allRows: options.all ?? false });
  await printLine([text, notes.join("\n")].filter(Boolean).join("\n\n"));
}
