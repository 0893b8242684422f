import { type Command, InvalidArgumentError, Option } from "commander";
import type { Filters } from "../src/reports/filters.ts";
import type { FaultyCall } from "../src/reports/log.ts";
import { printable, printErrorLine, printLine } from "../src/util/terminal.ts";
import { filtersOf, notEmpty, withFilterOptions } from "./report-options.ts";
import { withExamples } from "./usage.ts";

interface LogOptions extends Filters {
  session?: string;
  limit: number;
  all?: boolean;
  follow?: boolean;
  json?: boolean;
}

const POLL_MS = 250;

function count(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Give a whole number.");
  return Number(text);
}

async function log(options: LogOptions): Promise<void> {
  const { entryOf, FaultLog } = await import("../src/reports/log.ts");
  const { counted } = await import("../src/reports/print/tables.ts");
  const lines = new (await import("../src/reports/print/log-lines.ts")).LogLines();
  const print = async (faults: readonly FaultyCall[]): Promise<void> => {
    if (faults.length === 0) return;
    const entries = faults.map(entryOf);
    const text = options.json ? entries.map((entry) => printable(JSON.stringify(entry))) : lines.print(entries);
    await printLine(text.join("\n"));
  };

  const filters = filtersOf(options);
  const faultLog = new FaultLog(filters, options.session, options.follow ?? false);
  const faults = await faultLog.read();
  const leftOut = options.all ? 0 : Math.max(0, faults.length - options.limit);
  await print(faults.slice(leftOut));

  const advice = await (await import("./stats-advice.ts")).adviceOnRecording(faultLog.calls);
  const isFiltered = [...Object.values(filters), options.session].some((value) => value !== undefined);
  if (leftOut > 0) advice.unshift(`Left out ${counted(leftOut, "earlier fault")}; --all shows them.`);
  if (faults.length === 0 && faultLog.calls > 0)
    advice.unshift(
      `No fault${isFiltered ? " matches the filters," : ""} among ${counted(faultLog.calls, "recorded call")}.`,
    );
  if (advice.length > 0) await printErrorLine(advice.map(printable).join("\n"));

  while (options.follow) {
    await Bun.sleep(POLL_MS);
    await print(await faultLog.read());
  }
}

export function addLogCommand(program: Command): void {
  const command = withFilterOptions(program.command("log"))
    .description("list recent faulty calls, and what became of each")
    .option("--session <id>", "only this session; the first 8 characters of its id will do", notEmpty)
    .option("-n, --limit <count>", "how many of the latest to list", count, 20)
    .addOption(new Option("--all", "list every one").conflicts("limit"))
    .option("-f, --follow", "go on listing faults as they happen")
    .option("--json", "print one JSON object a line")
    .action(log);
  withExamples(command, [
    "tool-repair log --since 1h",
    "tool-repair log --follow",
    "tool-repair log --tool Bash --json",
  ]);
}
