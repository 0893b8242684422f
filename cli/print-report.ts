import { existsSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { toCsv } from "../src/reports/print/csv.ts";
import { paragraph, toText } from "../src/reports/print/text.ts";
import { type Report, SCAN_TABLES } from "../src/reports/report.ts";
import { causeOf, PRIVATE_FILE } from "../src/util/files.ts";
import { isTerminal, printable, printableJson, printErrorLine, printLine } from "../src/util/terminal.ts";
import type { ReportOptions } from "./report-options.ts";

function writePage(page: string, path: string): void {
  try {
    writeFileSync(path, page, { mode: PRIVATE_FILE });
  } catch (error) {
    const cause = existsSync(dirname(path)) ? causeOf(error) : "its folder does not exist";
    throw new Error(`--html: cannot write ${path}: ${cause}`);
  }
}

/** `advice` follows the tables, or goes to stderr where stdout is for a program. */
export async function printReport(report: Report, options: ReportOptions, advice: readonly string[]): Promise<void> {
  const { html, all = false, by: tables = all ? SCAN_TABLES : ["model" as const] } = options;
  if (html !== undefined) writePage((await import("../src/reports/print/page.ts")).toPage(report, advice, all), html);
  const notes = html === undefined ? advice : [...advice, `Wrote ${html}`];
  if (options.json || options.csv) {
    await printLine(options.json ? printableJson(report) : toCsv(report));
    if (notes.length > 0) await printErrorLine(notes.map(printable).join("\n"));
    return;
  }
  const colour = !process.env.NO_COLOR && process.env.TERM !== "dumb" && isTerminal(1);
  await printLine([toText(report, { colour, all, tables }), paragraph(notes)].filter(Boolean).join("\n\n"));
}
