import { isIgnored } from "../../config/profiles.ts";
import type { Settings } from "../../config/settings.ts";
import { isFault } from "../../engine/types.ts";
import { createRecord } from "../../telemetry/record.ts";
import { fingerprint } from "../../util/read.ts";
import { fateOf, type RecordedCall, TraitsPool, threadKey } from "../call.ts";
import { type Filters, passes } from "../filters.ts";
import type { Report, ScanFindings } from "../report.ts";
import { Tally } from "../tally.ts";
import type { LoggedOutcome } from "./check-logged.ts";
import type { LogFile } from "./find-logs.ts";
import type { Importer } from "./importer.ts";
import { PastSession } from "./past-session.ts";
import { RecurringNames, RetryLoops } from "./patterns.ts";
import type { LogContext } from "./replay-log.ts";
import type { LogEntry, LoggedCall, LoggedReply } from "./timeline.ts";

export interface ScanSettings {
  filters: Filters;
  settings: Settings;
  schemaFolder: string | undefined;
  importer: Importer | undefined;
}

type FileFindings = Pick<ScanFindings, "files" | "otherFiles" | "unreadable" | "unreadHosts">;

/** Counts what the logs' entries turn out to be, one session after another. */
export class ScanTally {
  private readonly traits = new TraitsPool();
  private readonly loops = new RetryLoops();
  private readonly names = new RecurringNames();
  private readonly tally: Tally;
  private readonly seen = { unconfirmedFaults: 0, sessions: 0, endedOnStall: 0, endedOnLeak: 0 };
  private readonly copies = new Set<string>();
  /** `isWanted`: its last reply passes the filters. */
  private current: { id: string | undefined; past: PastSession; isWanted: boolean } | undefined;
  /** The last call of each thread of the present session. */
  private readonly lastCalls = new Map<string, RecordedCall>();

  constructor(private readonly request: ScanSettings) {
    this.tally = new Tally(request.filters);
  }

  async add(entry: LogEntry, log: LogContext, file: LogFile): Promise<void> {
    const { settings, schemaFolder, filters } = this.request;
    if (entry.session !== this.current?.id) this.endSession();
    this.current ??= { id: entry.session, past: new PastSession(log, settings, schemaFolder), isWanted: false };
    const { past } = this.current;
    if (entry.type === "message") return past.hear(entry);
    if (entry.type === "call" && entry.copyKey !== undefined) {
      if (this.copies.has(entry.copyKey)) return;
      this.copies.add(entry.copyKey);
    }
    const outcomes = await (entry.type === "call" ? past.call(entry) : past.reply(entry));
    const { model = null, provider, time = file.modified } = entry;
    const origin = { host: log.host.name, model, provider };
    for (const event of past.takeEvents()) this.tally.addEvent({ ...origin, ...event }, time);
    for (const checked of outcomes) this.count(checked, entry, origin.host, file);
    this.current.isWanted = passes(filters, origin, time);
  }

  endSession(): void {
    const { past, isWanted } = this.current ?? {};
    if (isWanted) this.seen.sessions++;
    if (isWanted && past?.ending) this.seen[past.ending === "stall" ? "endedOnStall" : "endedOnLeak"]++;
    this.current = undefined;
    this.lastCalls.clear();
    this.loops.endAll();
    this.tally.endSession(true);
  }

  report(files: FileFindings, skippedLines: number): Report {
    const imported = this.request.importer?.added ?? null;
    const scan = { ...files, ...this.seen, retryLoops: this.loops.longest, ...this.names.findings(), imported };
    return { ...this.tally.report({ skippedLines }), scan };
  }

  private count(checked: LoggedOutcome, logged: LoggedCall | LoggedReply, host: string, file: LogFile): void {
    const { outcome, action, found, leak } = checked;
    const { tool } = checked.call;
    if (isIgnored(this.request.settings, tool)) return;
    const { model, provider, time = file.modified } = logged;
    // An import knows a call again by its session and id, so it needs both.
    const { session = fingerprint(file.path), id: callId = "unnamed" } = logged;
    const origin = { host, session, callId, model, provider, time };
    const record = createRecord({ ...origin, tool, outcome, schema: found?.schema, action, leak });
    const call = { traits: this.traits.of(record), action, time };
    const thread = threadKey(record);
    this.tally.add(call, this.lastCalls.get(thread));
    this.lastCalls.set(thread, call);

    const isWanted = passes(this.request.filters, call.traits, time);
    const endedInError = logged.type === "reply" || logged.result?.isError;
    const failed = action === "blocked" || action === "host-refused" || (fateOf(call) === "letThrough" && endedInError);
    if (failed && isWanted) this.loops.noteFailure(thread, record, file.path);
    else this.loops.end(thread, outcome.status === "valid");

    this.request.importer?.offer({ record, time, isTimed: logged.time !== undefined, isWanted });
    if (!isWanted) return;
    if (isFault(outcome.status) && found?.isUnconfirmed) this.seen.unconfirmedFaults++;
    this.names.note(record.tool, outcome.problems);
  }
}
