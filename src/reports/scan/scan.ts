// `scan`: replays logs one session after another, and counts what they hold. Only `--import` writes anything.

import { pointerKeys } from "../../engine/json/tree.ts";
import { isFault, type Problem } from "../../engine/types.ts";
import { isIgnored } from "../../state/config/profiles.ts";
import type { Settings } from "../../state/config/settings.ts";
import { createRecord, isPlainKey, privateToolName, type TelemetryRecord } from "../../state/telemetry/record.ts";
import { fingerprint } from "../../util/files.ts";
import { type Filters, factsOf, passes, type RecordedCall } from "../call.ts";
import { type RecurringName, type Report, type RetryLoop, type ScanFindings, zeros } from "../report.ts";
import { Tally } from "../tally.ts";
import { type CallWithAction, SessionChecker } from "./check-session.ts";
import type { Importer } from "./importer.ts";
import { cannotRead, findLogs, type LogContext, type LogFile, readLog } from "./log-files.ts";
import type { LogEntry, LogFormat, LoggedCall, LoggedReply } from "./log-format.ts";

export interface ScanRequest {
  paths: readonly string[];
  formats: readonly LogFormat[];
  filters: Filters;
  settings: Settings;
  schemaFolder: string | undefined;
  importer: Importer | undefined;
  onProgress(doneBytes: number, totalBytes: number): void;
}

/** Failed calls of one tool in a row are a retry loop from this many on, and a wrong field name recurs. */
const MIN_CALLS = 2;
const LOOPS_KEPT = 10;

/** The `aliases` that would repair these names. */
function suggestedConfig(names: readonly RecurringName[]): ScanFindings["suggestedConfig"] {
  // Without prototypes, because a tool or field may be named `__proto__`.
  const aliases: Record<string, Record<string, string[]>> = Object.create(null);
  for (const { tool, field, sentAs } of names) {
    const fields: Record<string, string[]> = aliases[tool] ?? Object.create(null);
    aliases[tool] = fields;
    fields[field] = [...(fields[field] ?? []), sentAs];
  }
  return names.length > 0 ? { aliases } : null;
}

export class Scan {
  private readonly tally: Tally;
  private readonly counts = zeros([
    "files",
    "otherFiles",
    "unconfirmedFaults",
    "sessions",
    "endedOnStall",
    "endedOnLeak",
  ]);
  private readonly retryLoops: RetryLoop[] = [];
  /** By tool, its failed calls in a row in the open session. */
  private readonly failures = new Map<string, RetryLoop>();
  /** The names that models sent in place of a missing field. */
  private readonly wrongNames = new Map<string, RecurringName>();
  private readonly copyKeys = new Set<string>();
  private skippedLines = 0;
  /** `isWanted` says whether the model's last reply passes the filters. */
  private session:
    | { id: string | undefined; checker: SessionChecker; calls: RecordedCall[]; isWanted?: boolean }
    | undefined;

  constructor(private readonly request: ScanRequest) {
    this.tally = new Tally(request.filters);
  }

  /** `unreadHosts` only goes into the report. */
  async run(unreadHosts: ScanFindings["unreadHosts"]): Promise<Report & { scan: ScanFindings }> {
    const { paths, formats, importer, onProgress } = this.request;
    const { files, unreadable } = findLogs(paths, formats);
    const totalBytes = files.reduce((sum, { size }) => sum + size, 0);
    let doneBytes = 0;
    for (const file of files) {
      try {
        await this.addLog(file, (position) => onProgress(doneBytes + position, totalBytes));
      } catch (error) {
        // Only the errors of the file system and of a database have a number.
        if ((error as NodeJS.ErrnoException).errno === undefined) throw error;
        if (file.named) throw new Error(cannotRead(file.path, error));
        unreadable.push(cannotRead(file.path, error));
      }
      this.endSession();
      doneBytes += file.size;
    }
    importer?.finish();
    const recurringNames = [...this.wrongNames.values()].filter(({ calls }) => calls >= MIN_CALLS);
    recurringNames.sort((a, b) => b.calls - a.calls);
    const patterns = { retryLoops: this.retryLoops, recurringNames, suggestedConfig: suggestedConfig(recurringNames) };
    const scan = { ...this.counts, unreadable, unreadHosts, ...patterns, imported: importer?.added ?? null };
    return { ...this.tally.report({ skippedLines: this.skippedLines }), scan };
  }

  private async addLog(file: LogFile, onProgress: (position: number) => void): Promise<void> {
    const { formats, importer } = this.request;
    importer?.startLog();
    const read = await readLog(file, formats, (entry, log) => this.addEntry(entry, log, file), onProgress);
    if (!read && file.named && file.size > 0)
      throw new Error(`${file.path} is no log of ${formats.map(({ host }) => host.name).join(", ")}`);
    this.counts[read ? "files" : "otherFiles"]++;
    this.skippedLines += read?.skippedLines ?? 0;
  }

  private async addEntry(entry: LogEntry, log: LogContext, file: LogFile): Promise<void> {
    const { settings, schemaFolder, filters } = this.request;
    if (entry.session !== this.session?.id) this.endSession();
    this.session ??= { id: entry.session, checker: new SessionChecker(log, settings, schemaFolder), calls: [] };
    const { checker, calls } = this.session;
    if (entry.type === "message") return checker.message(entry);
    if (entry.type === "call" && entry.copyKey !== undefined) {
      if (this.copyKeys.has(entry.copyKey)) return;
      this.copyKeys.add(entry.copyKey);
    }
    const { model = null, provider, time = file.modified } = entry;
    const origin = { host: log.host.name, model, provider };
    this.session.isWanted = passes(filters, origin, time);
    for (const checked of await (entry.type === "call" ? checker.call(entry) : checker.reply(entry)))
      if (!isIgnored(settings, checked.call.tool)) calls.push(this.addCall(checked, entry, origin.host, file));
    for (const event of checker.events.splice(0))
      this.tally.addEvent({ ...origin, ...event, ...("tool" in event && { tool: privateToolName(event.tool) }) }, time);
  }

  private addCall(
    checked: CallWithAction,
    logged: LoggedCall | LoggedReply,
    host: string,
    file: LogFile,
  ): RecordedCall {
    const { call, outcome, action, found } = checked;
    // An import recognises a call by its session and id, so it needs both.
    const { model, provider, time = file.modified, session = fingerprint(file.path), id = "unnamed" } = logged;
    const origin = { host, session, callId: id, model, provider, time };
    const leak = logged.type === "reply";
    const record = createRecord({ ...origin, tool: call.tool, outcome, schema: found?.schema, action, leak });
    const facts = factsOf(record);
    const isWanted = passes(this.request.filters, facts, time);

    const endedInError = leak || logged.result?.isError;
    const failed = action === "blocked" || action === "host-refused" || (facts.fate === "letThrough" && endedInError);
    if (failed && isWanted) this.addFailure(record, file.path);
    else this.endFailures(record.tool, outcome.status === "valid");

    this.request.importer?.consider({ record, time, isTimed: logged.time !== undefined, isWanted });
    if (isWanted && isFault(outcome.status) && found?.isUnconfirmed) this.counts.unconfirmedFaults++;
    if (isWanted) this.addWrongNames(record.tool, outcome.problems);
    return { facts, time };
  }

  private addFailure({ tool, model, host, session, time }: TelemetryRecord, file: string): void {
    const empty = { length: 0, tool, model, host, session, start: time, endedValid: false, file };
    this.failures.getOrInsert(tool, empty).length++;
  }

  private endFailures(tool: string, endedValid: boolean): void {
    const loop = this.failures.get(tool);
    this.failures.delete(tool);
    if (!loop || loop.length < MIN_CALLS) return;
    this.retryLoops.push({ ...loop, endedValid });
    this.retryLoops.sort((a, b) => b.length - a.length).splice(LOOPS_KEPT);
  }

  private addWrongNames(tool: string, problems: readonly Problem[] = []): void {
    // Once a call, though every item of a list may have the same fault.
    const inThisCall = new Set<RecurringName>();
    for (const { path, sentAs } of problems) {
      const field = pointerKeys(path).at(-1);
      if (sentAs === undefined || field === undefined || !isPlainKey(sentAs)) continue;
      const key = JSON.stringify([tool, field, sentAs]);
      inThisCall.add(this.wrongNames.getOrInsertComputed(key, () => ({ tool, field, sentAs, calls: 0 })));
    }
    for (const name of inThisCall) name.calls++;
  }

  private endSession(): void {
    if (!this.session) return;
    const { checker, calls, isWanted } = this.session;
    if (isWanted) this.counts.sessions++;
    if (isWanted && checker.ending) this.counts[checker.ending === "stall" ? "endedOnStall" : "endedOnLeak"]++;
    this.tally.addSession(calls, true);
    for (const tool of this.failures.keys()) this.endFailures(tool, false);
    this.session = undefined;
  }
}
