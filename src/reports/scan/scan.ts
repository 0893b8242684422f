import { isFault } from "../../engine/types.ts";
import { isIgnored } from "../../state/config/profiles.ts";
import type { Settings } from "../../state/config/settings.ts";
import { createRecord, privateToolName } from "../../state/telemetry/record.ts";
import { fingerprint } from "../../util/files.ts";
import { FactsCache, type RecordedCall } from "../call.ts";
import { type Filters, passes } from "../filters.ts";
import type { Report, ScanFindings } from "../report.ts";
import { Tally } from "../tally.ts";
import { type CheckedLoggedCall, SessionChecker } from "./check-session.ts";
import type { Importer } from "./importer.ts";
import { cannotRead, findLogs, type LogContext, type LogFile, readLog } from "./log-files.ts";
import type { LogEntry, LogFormat, LoggedCall, LoggedReply } from "./log-format.ts";
import { RecurringNames, RetryLoops } from "./patterns.ts";

export interface ScanRequest {
  paths: readonly string[];
  formats: readonly LogFormat[];
  unreadHosts: ScanFindings["unreadHosts"];
  filters: Filters;
  settings: Settings;
  schemaFolder: string | undefined;
  importer: Importer | undefined;
  onProgress(doneBytes: number, totalBytes: number): void;
}

interface OpenSession {
  id: string | undefined;
  checker: SessionChecker;
  calls: RecordedCall[];
  /** Whether the model's last reply passes the filters. */
  isWanted: boolean;
}

/** Replays logs, one session after another, and counts what they hold. Only the request's `importer` writes anything. */
export class Scan {
  private readonly cache = new FactsCache();
  private readonly loops = new RetryLoops();
  private readonly names = new RecurringNames();
  private readonly tally: Tally;
  private readonly counts = {
    files: 0,
    otherFiles: 0,
    unconfirmedFaults: 0,
    sessions: 0,
    endedOnStall: 0,
    endedOnLeak: 0,
  };
  private readonly copyKeys = new Set<string>();
  private skippedLines = 0;
  private session: OpenSession | undefined;

  constructor(private readonly request: ScanRequest) {
    this.tally = new Tally(request.filters);
  }

  async run(): Promise<Report> {
    const { paths, formats, importer, unreadHosts, onProgress } = this.request;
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
    const findings = { retryLoops: this.loops.longest, ...this.names.findings(), imported: importer?.added ?? null };
    const scan = { ...this.counts, unreadable, unreadHosts, ...findings };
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
    this.session ??= {
      id: entry.session,
      checker: new SessionChecker(log, settings, schemaFolder),
      calls: [],
      isWanted: false,
    };
    const { session } = this;
    if (entry.type === "message") return session.checker.message(entry);
    if (entry.type === "call" && entry.copyKey !== undefined) {
      if (this.copyKeys.has(entry.copyKey)) return;
      this.copyKeys.add(entry.copyKey);
    }
    const { calls, events } = await (entry.type === "call"
      ? session.checker.call(entry)
      : session.checker.reply(entry));
    const { model = null, provider, time = file.modified } = entry;
    const origin = { host: log.host.name, model, provider };
    for (const event of events)
      this.tally.addEvent({ ...origin, ...event, ...("tool" in event && { tool: privateToolName(event.tool) }) }, time);
    for (const checked of calls)
      if (!isIgnored(settings, checked.call.tool)) session.calls.push(this.addCall(checked, entry, origin.host, file));
    session.isWanted = passes(filters, origin, time);
  }

  private addCall(
    checked: CheckedLoggedCall,
    logged: LoggedCall | LoggedReply,
    host: string,
    file: LogFile,
  ): RecordedCall {
    const { call, outcome, action, found, leak } = checked;
    const { model, provider, time = file.modified } = logged;
    // An import recognises a call by its session and id, so it needs both.
    const { session = fingerprint(file.path), id: callId = "unnamed" } = logged;
    const origin = { host, session, callId, model, provider, time };
    const record = createRecord({ ...origin, tool: call.tool, outcome, schema: found?.schema, action, leak });
    const facts = this.cache.of(record);
    const isWanted = passes(this.request.filters, facts, time);

    const endedInError = logged.type === "reply" || logged.result?.isError;
    const failed = action === "blocked" || action === "host-refused" || (facts.fate === "letThrough" && endedInError);
    if (failed && isWanted) this.loops.noteFailure(record, file.path);
    else this.loops.end(record.tool, outcome.status === "valid");

    this.request.importer?.consider({ record, time, isTimed: logged.time !== undefined, isWanted });
    if (isWanted && isFault(outcome.status) && found?.isUnconfirmed) this.counts.unconfirmedFaults++;
    if (isWanted) this.names.note(record.tool, outcome.problems);
    return { facts, time };
  }

  private endSession(): void {
    if (!this.session) return;
    const { checker, calls, isWanted } = this.session;
    if (isWanted) this.counts.sessions++;
    if (isWanted && checker.ending) this.counts[checker.ending === "stall" ? "endedOnStall" : "endedOnLeak"]++;
    this.tally.addSession(calls, true);
    this.loops.endAll();
    this.session = undefined;
  }
}
