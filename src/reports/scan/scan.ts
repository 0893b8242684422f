import { isIgnored } from "../../config/profiles.ts";
import type { Settings } from "../../config/settings.ts";
import { isFault } from "../../engine/types.ts";
import { createRecord } from "../../telemetry/record.ts";
import { fingerprint } from "../../util/read.ts";
import { type Call, fateOf, Kinds, threadKey } from "../call.ts";
import { type Filters, passes } from "../filters.ts";
import type { Report, ScanFindings } from "../report.ts";
import { Tally } from "../tally.ts";
import { LogChecker, type PastCall } from "./check-logged.ts";
import { cannotRead, findLogs, type LogFile } from "./find-logs.ts";
import type { Importer } from "./importer.ts";
import type { LogFormat } from "./log-format.ts";
import { RecurringNames } from "./recurring-names.ts";
import { LogReplay, type ReplayedCall, type ReplayedReply } from "./replay-log.ts";
import { RetryLoops } from "./retry-loops.ts";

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

class Scan {
  private readonly kinds = new Kinds();
  private readonly loops = new RetryLoops();
  private readonly names = new RecurringNames();
  private readonly tally: Tally;
  private readonly checker: LogChecker;
  private readonly seen = { files: 0, otherFiles: 0, unconfirmedFaults: 0 };
  /** The last call of each thread of the present log. */
  private readonly lastCalls = new Map<string, Call>();
  private readonly copies = new Set<string>();
  private skippedLines = 0;

  constructor(private readonly request: ScanRequest) {
    this.tally = new Tally(request.filters);
    this.checker = new LogChecker(request.settings, request.schemaFolder);
  }

  async read(file: LogFile, onProgress: (position: number) => void): Promise<void> {
    const { formats, importer } = this.request;
    const replay = new LogReplay(file, formats);
    this.lastCalls.clear();
    importer?.startLog();
    try {
      for await (const logged of replay.read(onProgress))
        if (logged.type !== "message") for (const past of await this.check(logged)) this.count(past, logged, file);
    } finally {
      this.loops.endAll();
    }
    if (!replay.format && file.named && file.size > 0)
      throw new Error(`${file.path} is no log of ${formats.map(({ host }) => host.name).join(", ")}`);
    this.seen[replay.format ? "files" : "otherFiles"]++;
    if (replay.format) this.skippedLines += replay.skippedLines;
  }

  report(unreadable: string[]): Report {
    const { importer, unreadHosts } = this.request;
    const findings = { retryLoops: this.loops.longest, ...this.names.findings(), imported: importer?.added ?? null };
    return { ...this.tally.report(this.skippedLines), scan: { ...this.seen, unreadable, unreadHosts, ...findings } };
  }

  private async check(logged: ReplayedCall | ReplayedReply): Promise<PastCall[]> {
    if (!("tool" in logged)) return this.checker.checkReply(logged);
    if (logged.copyKey !== undefined) {
      if (this.copies.has(logged.copyKey)) return [];
      this.copies.add(logged.copyKey);
    }
    return [await this.checker.checkCall(logged)];
  }

  private count(past: PastCall, logged: ReplayedCall | ReplayedReply, file: LogFile): void {
    const { outcome, action, found, leak } = past;
    const { tool } = past.call;
    if (isIgnored(this.request.settings, tool)) return;
    const { model, time = file.modified } = logged;
    // An import knows a call again by its session and id, so it needs both.
    const { session = fingerprint(file.path), id: callId = "unnamed" } = logged;
    const host = logged.host.name;
    const record = createRecord({
      host,
      session,
      callId,
      model,
      tool,
      outcome,
      schema: found?.schema,
      action,
      leak,
      time,
    });
    const call = { kind: this.kinds.of(record), action, time };
    const thread = threadKey(record);
    this.tally.add(call, this.lastCalls.get(thread));
    this.lastCalls.set(thread, call);

    const isWanted = passes(this.request.filters, call);
    const endedInError = !("tool" in logged) || logged.result?.isError;
    const failed = action === "blocked" || action === "host-refused" || (fateOf(call) === "letThrough" && endedInError);
    if (failed && isWanted) this.loops.noteFailure(thread, record, file.path);
    else this.loops.end(thread, outcome.status === "valid");

    this.request.importer?.offer({ record, time, isTimed: logged.time !== undefined, isWanted });
    if (!isWanted) return;
    if (isFault(outcome.status) && found?.isUnconfirmed) this.seen.unconfirmedFaults++;
    this.names.note(record.tool, outcome.problems);
  }
}

/** Replays logs through the engine, one file at a time. Only an `importer` writes anything. */
export async function scanLogs(request: ScanRequest): Promise<Report> {
  const { files, unreadable } = findLogs(request.paths, request.formats);
  const totalBytes = files.reduce((sum, { size }) => sum + size, 0);
  const scan = new Scan(request);
  let doneBytes = 0;
  for (const file of files) {
    try {
      await scan.read(file, (position) => request.onProgress(doneBytes + position, totalBytes));
    } catch (error) {
      // Only the errors of the file system and of a database have a number.
      if ((error as NodeJS.ErrnoException).errno === undefined) throw error;
      if (file.named) throw new Error(cannotRead(file.path, error));
      unreadable.push(cannotRead(file.path, error));
    }
    doneBytes += file.size;
  }
  request.importer?.finish();
  return scan.report(unreadable);
}
