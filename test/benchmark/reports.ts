import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { MAX_FILE_BYTES } from "../../src/state/telemetry/recorder.ts";
import { sampleRecords } from "../reports/sample-records.ts";
import { transcript } from "../reports/support.ts";
import { BINARY, createSandbox, write } from "../support/sandbox.ts";
import { against, printTable } from "./markdown.ts";
import { median, runWithPeak } from "./measure.ts";

const MB = 1e6;
const RECORDS = 1_000_000;
const CALLS_PER_LOG = 2500;
/** The memory target is for every run, so the highest peak counts. */
const RUNS = 9;

async function row(name, args, env, expectedCalls, maxMegabytes) {
  const command = [BINARY, ...args, "--json"];
  const [seconds, peaks] = [[], []];
  for (let run = 0; run < RUNS; run++) {
    const { stdout, milliseconds, megabytes } = await runWithPeak({ command, env, input: () => "" });
    const { calls } = JSON.parse(Buffer.from(stdout).toString()).total;
    if (calls !== expectedCalls) throw new Error(`${args[0]} counted ${calls} calls of ${expectedCalls}`);
    seconds.push(milliseconds / 1000);
    peaks.push(megabytes);
  }
  const highest = Math.max(...peaks);
  const figures = [median(seconds).toFixed(1), median(peaks).toFixed(0), highest.toFixed(0)];
  return [name, ...figures, against(highest, maxMegabytes, "MB")];
}

/** Every record is a call of its own, which is the most that `stats` has to remember. */
async function statsRows({ state, env }) {
  const folder = join(state, "telemetry");
  mkdirSync(folder, { recursive: true });
  let [lines, bytes] = ["", 0];
  const flush = () => {
    appendFileSync(join(folder, `calls-${1000 + Math.floor(bytes / MAX_FILE_BYTES)}-1.jsonl`), lines);
    [lines, bytes] = ["", bytes + lines.length];
  };
  for (const record of sampleRecords(RECORDS)) {
    lines += `${JSON.stringify(record)}\n`;
    if (lines.length > MB) flush();
  }
  flush();
  return [
    await row("`stats`, a million records", ["stats"], env, RECORDS, 256),
    await row("`stats FOLDER`, the same", ["stats", folder], env, RECORDS, 256),
  ];
}

function scanRow({ workspace, env }, megabytes) {
  const calls = Array.from({ length: CALLS_PER_LOG }, (_, index) => ({
    input: { label: `label ${index}`, limit: index % 20 === 0 ? null : index },
    result: "a line of a tool's output\n".repeat(60),
  }));
  let logs = 0;
  for (let bytes = 0; bytes < megabytes * MB; logs++) {
    const log = transcript(calls, { sessionId: `session-${logs}` });
    write(join(workspace, `${logs}.jsonl`), log);
    bytes += log.length;
  }
  return row(`\`scan\`, ${megabytes} MB in ${logs} logs`, ["scan", workspace], env, logs * CALLS_PER_LOG);
}

export async function benchmark() {
  const rows = [
    ...(await statsRows(createSandbox())),
    await scanRow(createSandbox(), 100),
    await scanRow(createSandbox(), 1000),
  ];
  printTable(["command", "seconds", "peak MB", "highest peak MB", "target"], rows);
}
