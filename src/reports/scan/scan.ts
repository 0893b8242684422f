import { isIgnored } from "../../config/profiles.ts";
import type { Settings } from "../../config/settings.ts";
import { isFault } from "../../engine/types.ts";
import { isUnconfirmed } from "../../schemas/lookup.ts";
import { createRecord } from "../../telemetry/record.ts";
import { fingerprint } from "../../util/read.ts";
import { type Call, callHash, Kinds, threadHash } from "../call.ts";
import { type Filters, passes } from "../filters.ts";
import { KeyIndex, withRoomFor } from "../key-index.ts";
import type { Report } from "../report.ts";
import { Tally } from "../tally.ts";
import { cannotRead, findLogs, type LogFile } from "./find-logs.ts";
import type { Importer } from "./importer.ts";
import { LoggedCallJudge } from "./judge-logged.ts";
import { RecurringNames } from "./recurring-names.ts";
import { LogReplay, type ReplayedCall } from "./replay-log.ts";
import { RetryLoops } from "./retry-loops.ts";

export interface ScanRequest {
  paths: readonly string[];
  filters: Filters;
  settings: Settings;
  schemaFolder: string | undefined;
  importer: Importer | undefined;
  onProgress(doneBytes: number, totalBytes: number): void;
}

/** What has to be remembered until the end of one file, and no longer. */
class FileMemory {
  readonly lastCalls = new Map<bigint, Call>();
  private readonly ids = new KeyIndex();
  private uses = new Uint32Array(0);

  constructor(readonly file: LogFile) {}

  countUse(call: bigint): number {
    const number = this.ids.add(call);
    this.uses = withRoomFor(this.uses, number);
    this.uses[number] = (this.uses[number] as number) + 1;
    return this.uses[number];
  }
}

class Scan {
  private readonly kinds = new Kinds();
  private readonly loops = new RetryLoops();
  private readonly names = new RecurringNames();
  private readonly tally: Tally;
  private readonly judge: LoggedCallJudge;
  private readonly seen = { files: 0, otherFiles: 0, unconfirmedFaults: 0 };
  private skippedLines = 0;

  constructor(private readonly request: ScanRequest) {
    this.tally = new Tally(request.filters);
    this.judge = new LoggedCallJudge(request.settings, request.schemaFolder);
  }

  async read(file: LogFile, onProgress: (position: number) => void): Promise<void> {
    const replay = new LogReplay(file, onProgress);
    const memory = new FileMemory(file);
    try {
      for await (const call of replay.calls())
        if (!isIgnored(this.request.settings, call.tool)) await this.count(call, memory);
    } finally {
      this.loops.endAll();
    }
    if (!replay.format && file.named && file.size > 0)
      throw new Error(`${file.path} is neither a Claude Code transcript nor a DSH session log`);
    this.seen[replay.format ? "files" : "otherFiles"]++;
    if (replay.format) this.skippedLines += replay.skippedLines;
  }

  report(unreadable: string[]): Report {
    const imported = this.request.importer?.added ?? null;
    return {
      ...this.tally.report(this.skippedLines),
      scan: { ...this.seen, unreadable, retryLoops: this.loops.longest, ...this.names.findings(), imported },
    };
  }

  private async count(logged: ReplayedCall, memory: FileMemory): Promise<void> {
    const { verdict, action, found } = await this.judge.judge(logged);
    const { tool, model, time = memory.file.modified } = logged;
    // An import knows a call again by its session and id, so it needs both.
    const { session = fingerprint(memory.file.path), id: callId = "unnamed" } = logged;
    const host = logged.host.name;
    const record = createRecord({
      host,
      session,
      callId,
      model,
      tool,
      outcome: verdict,
      schema: found?.schema,
      action,
      time,
    });
    const call = { kind: this.kinds.of(record), action, time };
    const thread = threadHash(record);
    this.tally.add(call, memory.lastCalls.get(thread));
    memory.lastCalls.set(thread, call);

    const wanted = passes(this.request.filters, call);
    const faulty = isFault(verdict.status);
    const failed =
      action === "blocked" || action === "host-refused" || (faulty && action === "passed" && logged.result?.isError);
    if (failed && wanted) this.loops.noteFailure(thread, record, memory.file.path);
    else this.loops.end(thread, verdict.status === "valid");

    const use = this.request.importer ? memory.countUse(callHash(thread, callId)) : 1;
    if (!wanted) return;
    if (faulty && isUnconfirmed(found)) this.seen.unconfirmedFaults++;
    this.names.note(tool, verdict.problems);
    this.request.importer?.offer(record, use);
  }
}

/** Replays logs through the engine, one file at a time. Only an `importer` writes anything. */
export async function scanLogs(request: ScanRequest): Promise<Report> {
  const { files, unreadable } = findLogs(request.paths);
  const totalBytes = files.reduce((sum, { size }) => sum + size, 0);
  const scan = new Scan(request);
  let doneBytes = 0;
  for (const file of files) {
    try {
      await scan.read(file, (position) => request.onProgress(doneBytes + position, totalBytes));
    } catch (error) {
      // Only the file system's errors have a code.
      if (!(error as NodeJS.ErrnoException).code) throw error;
      if (file.named) throw new Error(cannotRead(file.path, error));
      unreadable.push(cannotRead(file.path, error));
    }
    doneBytes += file.size;
  }
  request.importer?.flush();
  return scan.report(unreadable);
}
