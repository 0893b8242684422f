import type { Worker } from "node:worker_threads";
import { Declined } from "../limits.ts";

const START_MILLISECONDS = 1500;
/** Below the time after which JavaScriptCore gives up on a match and reports, wrongly, that there is none. */
const MATCH_MILLISECONDS = 100;
const [QUEUED, RUNNING, MATCHED, UNMATCHED] = [0, 1, 2, 3];

const WORKER_SOURCE = `
process.getBuiltinModule("node:worker_threads").parentPort.on("message", ({ source, flags, text, state }) => {
  const report = (value) => { Atomics.store(state, 0, value); Atomics.notify(state, 0); };
  report(${RUNNING});
  report(new RegExp(source, flags).test(text) ? ${MATCHED} : ${UNMATCHED});
});`;

let worker: Worker | undefined;
/** An abandoned match may keep its thread busy, so a pattern that was slow once gets no second thread. */
const slowPatterns = new Set<string>();

/** A running match cannot be interrupted, so one that may be slow runs on a thread that can be left behind. */
export function testInWorker({ source, flags }: RegExp, text: string): boolean {
  if (!slowPatterns.has(source)) {
    if (!worker) {
      worker = new (process.getBuiltinModule("node:worker_threads").Worker)(WORKER_SOURCE, { eval: true });
      worker.on("error", () => {}).unref();
    }
    const state = new Int32Array(new SharedArrayBuffer(4));
    worker.postMessage({ source, flags, text, state });
    Atomics.wait(state, 0, QUEUED, START_MILLISECONDS);
    Atomics.wait(state, 0, RUNNING, MATCH_MILLISECONDS);
    const result = Atomics.load(state, 0);
    if (result === MATCHED || result === UNMATCHED) return result === MATCHED;
    slowPatterns.add(source);
    void worker.terminate();
    worker = undefined;
  }
  throw new Declined("a pattern in the schema is too slow");
}
