import type { Report, ScanFindings } from "../report.ts";
import { cannotRead, findLogs } from "./find-logs.ts";
import type { LogFormat } from "./log-format.ts";
import { LogReplay } from "./replay-log.ts";
import { type ScanSettings, ScanTally } from "./scan-tally.ts";

export interface ScanRequest extends ScanSettings {
  paths: readonly string[];
  formats: readonly LogFormat[];
  unreadHosts: ScanFindings["unreadHosts"];
  onProgress(doneBytes: number, totalBytes: number): void;
}

/** Replays logs through the session, one file at a time. Only an `importer` writes anything. */
export async function scanLogs(request: ScanRequest): Promise<Report> {
  const { formats, importer, unreadHosts } = request;
  const { files, unreadable } = findLogs(request.paths, formats);
  const totalBytes = files.reduce((sum, { size }) => sum + size, 0);
  const tally = new ScanTally(request);
  const seen = { files: 0, otherFiles: 0, unreadable, unreadHosts };
  let [doneBytes, skippedLines] = [0, 0];
  for (const file of files) {
    const replay = new LogReplay(file, formats);
    importer?.startLog();
    try {
      for await (const [entry, log] of replay.read((position) => request.onProgress(doneBytes + position, totalBytes)))
        await tally.add(entry, log, file);
      if (!replay.format && file.named && file.size > 0)
        throw new Error(`${file.path} is no log of ${formats.map(({ host }) => host.name).join(", ")}`);
      seen[replay.format ? "files" : "otherFiles"]++;
      if (replay.format) skippedLines += replay.skippedLines;
    } catch (error) {
      // Only the errors of the file system and of a database have a number.
      if ((error as NodeJS.ErrnoException).errno === undefined) throw error;
      if (file.named) throw new Error(cannotRead(file.path, error));
      unreadable.push(cannotRead(file.path, error));
    }
    tally.endSession();
    doneBytes += file.size;
  }
  importer?.finish();
  return tally.report(seen, skippedLines);
}
