import { type Command, InvalidArgumentError, Option } from "commander";
import { type Filters, namesIn } from "../src/reports/filters.ts";
import type { Incident } from "../src/reports/log.ts";
import { printable, printErrorLine, printLine } from "../src/util/terminal.ts";
import { filtersOf, notEmpty, withFilterOptions } from "./report-options.ts";
import { withExamples } from "./usage.ts";

interface LogOptions extends Filters {
  session?: string;
  limit: number;
  all?: boolean;
  follow?: boolean;
  json?: boolean;
  by?: "provider";
}

const POLL_MS = 250;

function count(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Give a whole number.");
  return Number(text);
}

async function log(paths: string[], options: LogOptions): Promise<void> {
  if (options.follow && paths.length > 0)
    throw new Error("--follow reads only this machine's telemetry, so name no file");
  const { entryOf, IncidentLog, providerOf, withCallKeys } = await import("../src/reports/log.ts");
  const { counted, whole } = await import("../src/reports/print/wording.ts");
  const { eventSentences, withRates } = await import("../src/reports/events.ts");
  const { knownNames } = await import("../src/reports/print/sentences.ts");
  const { adviceOn, openTelemetry } = await import("./stats-advice.ts");
  const filters = filtersOf(options);
  const source = openTelemetry(paths, options.follow);
  const incidentLog = new IncidentLog(source, filters, options.session);
  const incidents = await incidentLog.read();
  const groups = options.by ? [...Map.groupBy(incidents, providerOf).values()] : [incidents];
  const latest = groups.flatMap((group) =>
    options.all ? group : group.slice(Math.max(0, group.length - options.limit)),
  );

  const namesProviders = options.follow === true || options.by !== undefined || latest.some(providerOf);
  const lines = new (await import("../src/reports/print/log-lines.ts")).LogLines(namesProviders);
  const print = async (listed: readonly Incident[]): Promise<void> => {
    if (listed.length === 0) return;
    const entries = listed.map(entryOf);
    const text = options.json
      ? entries.map((entry) => printable(JSON.stringify(withCallKeys(entry))))
      : lines.print(entries);
    await printLine(text.join("\n"));
  };
  await print(latest);

  const [calls, unchecked] = [incidentLog.countCalls("all"), incidentLog.countCalls("unchecked")];
  const advice = [
    ...eventSentences(withRates(incidentLog.events, undefined)),
    ...(await adviceOn(source, paths, calls)),
  ];
  const isFiltered = [...Object.values(filters), options.session].some((value) => value !== undefined);
  const leftOut = incidents.length - latest.length;
  if (leftOut > 0) advice.unshift(`Left out ${counted(leftOut, "earlier line")}; --all shows them.`);
  if (incidents.length === 0 && calls > 0) {
    const among = `${counted(calls, "recorded call")}${unchecked > 0 ? `, of which ${whole(unchecked)} could not be checked` : ""}`;
    const names = knownNames(namesIn(incidentLog.lines.cache.all), filters.provider !== undefined);
    advice.unshift(isFiltered ? `No fault matches the filters, among ${among}. ${names}` : `No fault among ${among}.`);
  }
  if (advice.length > 0) await printErrorLine(advice.map(printable).join("\n"));

  while (options.follow) {
    await Bun.sleep(POLL_MS);
    await print(await incidentLog.read());
  }
}

export function addLogCommand(program: Command): void {
  const command = withFilterOptions(program.command("log"))
    .description("list recent faulty calls, stalls and loops, and what became of each")
    .argument("[path...]", "telemetry files, or folders of them (default: this machine's)")
    .option("--session <id>", "only this session; the first 8 characters of its id will do", notEmpty)
    .option("-n, --limit <count>", "how many of the latest to list", count, 20)
    .addOption(new Option("--all", "list every one").conflicts("limit"))
    .addOption(new Option("--by <what>", "list the latest of each in turn").choices(["provider"]).conflicts("follow"))
    .option("-f, --follow", "go on listing faults as they happen")
    .option("--json", "print one JSON object a line")
    .action(log);
  withExamples(command, [
    "tool-repair log --since 1h",
    "tool-repair log --follow",
    "tool-repair log --tool Bash --json",
  ]);
}
