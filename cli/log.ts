import { type Command, Option } from "commander";
import { withRates } from "../src/reports/breakdown.ts";
import { ALL_FACTS, type Filters } from "../src/reports/call.ts";
import { type Entry, FaultLog, jsonLine, logTable, providerOf } from "../src/reports/log.ts";
import { counted, eventSentences, knownNames, whole } from "../src/reports/print/wording.ts";
import { namesIn } from "../src/reports/tally.ts";
import { choice, notEmpty, print, printToStderr, wholeNumber } from "./shared.ts";
import { adviceOn, filtersOf, openTelemetry, TELEMETRY_PATHS, withFilterOptions } from "./stats.ts";

interface LogOptions extends Filters {
  session?: string;
  limit: number;
  all?: boolean;
  follow?: boolean;
  json?: boolean;
  by?: "provider";
}

const POLL_MS = 250;

async function log(paths: string[], options: LogOptions): Promise<void> {
  if (options.follow && paths.length > 0)
    throw new Error("--follow reads only this machine's telemetry, so name no file");
  const filters = filtersOf(options);
  const source = openTelemetry(paths, options.follow);
  const faultLog = new FaultLog(source, filters, options.session);
  const entries = await faultLog.read();
  const groups = options.by ? [...Map.groupBy(entries, providerOf).values()] : [entries];
  const latest = groups.flatMap((group) => group.slice(options.all ? 0 : Math.max(0, group.length - options.limit)));

  const tableLinesOf = logTable(Boolean(options.follow || options.by || latest.some(providerOf)));
  const list = async (listed: readonly Entry[]): Promise<void> => {
    if (listed.length > 0) await print(options.json ? listed.map(jsonLine) : tableLinesOf(listed));
  };
  await list(latest);

  const { calls, unchecked } = faultLog.countCalls();
  const advice = [...eventSentences(withRates(faultLog.events, undefined)), ...(await adviceOn(source, paths, calls))];
  const isFiltered = [...Object.values(filters), options.session].some((value) => value !== undefined);
  const leftOut = entries.length - latest.length;
  if (leftOut > 0) advice.unshift(`Left out ${counted(leftOut, "earlier line")}; --all shows them.`);
  if (entries.length === 0 && calls > 0) {
    const among = `${counted(calls, "recorded call")}${unchecked > 0 ? `, of which ${whole(unchecked)} could not be checked` : ""}`;
    const names = knownNames(namesIn(ALL_FACTS), filters.provider !== undefined);
    advice.unshift(isFiltered ? `No fault matches the filters, among ${among}. ${names}` : `No fault among ${among}.`);
  }
  await printToStderr(advice);

  while (options.follow) {
    await Bun.sleep(POLL_MS);
    await list(await faultLog.read());
  }
}

const HELP = `
A faulty call is saved (repaired), stopped (blocked, and the model is told what
to send) or let through (left to the tool). Stalls and loops are listed too.
To also see each call's arguments before and after, which may hold secrets, run
\`tool-repair config set keepArguments true\`.

Examples:
  tool-repair log --since 1h
  tool-repair log --follow
  tool-repair log --tool Bash --json`;

export function defineLog(command: Command): void {
  withFilterOptions(command)
    .description("list the latest faulty calls, and what became of each")
    .argument(...TELEMETRY_PATHS)
    .option("--session <id>", "only this session; the first 8 characters of its id will do", notEmpty)
    .option("-n, --limit <count>", "how many to list", wholeNumber(0), 20)
    .addOption(new Option("--all", "list every one").conflicts("limit"))
    .addOption(choice("--by <group>", "list the latest of each provider in turn", ["provider"]).conflicts("follow"))
    .option("-f, --follow", "keep running, and list new faults as they happen")
    .option("--json", "print one JSON object a line")
    .addHelpText("after", HELP)
    .action(log);
}
