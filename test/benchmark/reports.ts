// The time and memory of `stats` and `scan`: npm run build && bun test/benchmark/reports.ts [--scale 0.1]
import { appendFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseArgs } from "node:util";
import { MAX_FILE_BYTES } from "../../src/telemetry/append.ts";
import { sampleRecords } from "../reports/sample-records.ts";
import { transcript } from "../reports/support.ts";
import { BINARY, createSandbox, removeSandboxes, write } from "../support/sandbox.ts";

const MB = 1e6;
const RUNS = 3;
const CALLS_PER_LOG = 2500;

const BARE_READ = `
const { readdirSync, readFileSync } = require("node:fs");
let calls = 0;
for (const name of readdirSync("."))
  for (const line of readFileSync(name, "utf8").split("\\n")) if (line && JSON.parse(line)) calls++;
console.log(JSON.stringify({ total: { calls } }));`;

const scale = Number(parseArgs({ options: { scale: { type: "string", default: "1" } } }).values.scale);
if (!(scale > 0)) throw new Error("--scale must be a number above 0");

// On Linux a child's peak memory starts at its parent's, so a small process does the starting.
const MEASURE = `
const start = performance.now();
const { stdout, resourceUsage } = Bun.spawnSync(JSON.parse(process.argv[1]), { stderr: "inherit" });
const seconds = (performance.now() - start) / 1000;
console.log(JSON.stringify({ seconds, bytes: resourceUsage.maxRSS, calls: JSON.parse(stdout).total.calls }));`;

function measure(command, options, expectedCalls) {
  const { stdout } = Bun.spawnSync([process.execPath, "-e", MEASURE, JSON.stringify(command)], {
    ...options,
    stderr: "inherit",
  });
  const { seconds, bytes, calls } = JSON.parse(stdout);
  if (calls !== expectedCalls) throw new Error(`${command[1]} counted ${calls} calls of ${expectedCalls}`);
  return { seconds, megabytes: bytes / MB };
}

const median = (runs) => runs.map(({ seconds }) => seconds).sort((a, b) => a - b)[runs.length >> 1];

/** Every record is a call of its own, which is the most that `stats` has to remember. */
function benchmarkStats({ state, env }) {
  const count = Math.round(1e6 * scale);
  const cwd = dirname(write(join(state, "telemetry/calls.jsonl"), ""));
  let [lines, bytes] = ["", 0];
  const flush = () => {
    appendFileSync(join(cwd, `calls-${1000 + Math.floor(bytes / MAX_FILE_BYTES)}-1.jsonl`), lines);
    [lines, bytes] = ["", bytes + lines.length];
  };
  for (const record of sampleRecords(count)) {
    lines += `${JSON.stringify(record)}\n`;
    if (lines.length > MB) flush();
  }
  flush();
  const [bare, stats] = [[], []];
  for (let run = 0; run < RUNS; run++) {
    bare.push(measure([process.execPath, "-e", BARE_READ], { env, cwd }, count));
    stats.push(measure([BINARY, "stats", "--json"], { env }, count));
  }
  rmSync(state, { recursive: true });
  const peak = Math.max(...stats.map(({ megabytes }) => megabytes));
  console.log(
    `stats, ${count} records: ${median(stats).toFixed(2)} s, ${(median(stats) / median(bare)).toFixed(2)} times a bare read and parse (${median(bare).toFixed(2)} s), peak ${peak.toFixed(0)} MB`,
  );
}

function benchmarkScan({ workspace, env }) {
  const calls = Array.from({ length: CALLS_PER_LOG }, (_, index) => ({
    input: { label: `label ${index}`, limit: index % 20 === 0 ? null : index },
    result: "a line of a tool's output\n".repeat(60),
  }));
  let [logs, bytes] = [0, 0];
  for (const target of [100 * MB * scale, 1000 * MB * scale]) {
    while (bytes < target) {
      const log = transcript(calls, { sessionId: `session-${logs}` });
      write(join(workspace, `${logs++}.jsonl`), log);
      bytes += log.length;
    }
    const { seconds, megabytes } = measure([BINARY, "scan", workspace, "--json"], { env }, logs * CALLS_PER_LOG);
    console.log(
      `scan, ${(bytes / MB).toFixed(0)} MB in ${logs} logs: ${seconds.toFixed(2)} s, peak ${megabytes.toFixed(0)} MB`,
    );
  }
}

try {
  benchmarkStats(createSandbox());
  benchmarkScan(createSandbox());
} finally {
  removeSandboxes();
}
