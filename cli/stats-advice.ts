import { HOSTS } from "../src/hosts/index.ts";
import type { LogFormat } from "../src/reports/scan/log-format.ts";
import { statePath } from "../src/state/config/environment.ts";
import { loadConfig } from "../src/state/config/load.ts";
import { PooledTelemetry } from "../src/state/telemetry/pooled.ts";
import { TelemetryReader, type TelemetrySource } from "../src/state/telemetry/read.ts";

export function logFormats(): Promise<LogFormat[]> {
  return Promise.all(HOSTS.flatMap((host) => host.logFormat?.() ?? []));
}

/** The files that the user named, or else this machine's own telemetry. */
export function openTelemetry(paths: readonly string[], follows = false): TelemetrySource {
  return paths.length > 0 ? new PooledTelemetry(paths) : new TelemetryReader(follows);
}

/** Advice on a source that has been read. This machine's settings say nothing about files that the user named. */
export async function adviceOn(
  { otherFiles }: TelemetrySource,
  paths: string[],
  recordedCalls: number,
): Promise<string[]> {
  if (!otherFiles) return adviceOnRecording(recordedCalls);
  const advice = otherFiles.map((path) => `Passed over ${path}, which is not telemetry.`);
  const nextStep = `Name a copy of calls.jsonl, from ~/.tool-repair/telemetry on a machine where an agent has run with tool-repair. For a host's own logs, run \`tool-repair scan PATH\`.`;
  return recordedCalls > 0 ? advice : [...advice, `No call is recorded in ${paths.join(", ")}.`, nextStep];
}

/** Why calls may be missing from the telemetry, and how to get them. */
async function adviceOnRecording(recordedCalls: number): Promise<string[]> {
  const advice: string[] = [];
  if (recordedCalls === 0) {
    advice.push(
      `No calls are recorded in ${statePath("telemetry")} yet.`,
      "Run `tool-repair scan` to report on your hosts' own logs, or `tool-repair scan --import` to add their calls here.",
      "Calls are recorded from the first session after `tool-repair install`; `tool-repair doctor` checks the wiring.",
    );
  }
  try {
    const { path, given } = loadConfig();
    if (given.telemetry === false)
      advice.push(
        `Nothing new is recorded, because "telemetry" is false in ${path}.`,
        "Run `tool-repair config set telemetry true` to record again.",
      );
  } catch (error) {
    advice.push(`The hooks cannot use their settings: ${(error as Error).message}`);
  }
  for (const format of await logFormats()) advice.push(...((await format.advice?.()) ?? []));
  return advice;
}
