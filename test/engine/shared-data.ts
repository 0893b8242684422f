import { existsSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { repairToolCall } from "../../src/index.ts";
import { ROOT, readLines } from "../support/sandbox.ts";

// Public data that lies beside the checkout and is not part of it.
export const dataPath = (name) => join(ROOT, "../shared/data", name);
export const lacksData = !existsSync(dataPath(""));
export const NEEDS_DATA = "(needs ../shared/data)";
export const validCalls = (name) => readLines(dataPath(`${name}-valid.jsonl`));

/** An answer maps each field to its accepted values, where "" means that it may be left out. */
function matchesAnswer(call, answer) {
  const isAccepted = ([field, values]) =>
    field in call ? [values].flat().some((value) => isDeepStrictEqual(value, call[field])) : values.includes("");
  return Object.keys(call).every((field) => field in answer) && Object.entries(answer).every(isAccepted);
}

export function checkRealCalls(file) {
  return readLines(dataPath(`real-calls/${file}.jsonl`)).map((call) => ({ call, outcome: repairToolCall(call) }));
}

/** Counts the repaired calls for which BFCL lists accepted answers, and those that match one. */
export function countAnswers(results) {
  const answered = results.filter(({ call, outcome }) => outcome.status === "repaired" && call.truth?.bfcl);
  const matching = answered.filter(({ call, outcome }) =>
    call.truth.bfcl.some((answer) => matchesAnswer(JSON.parse(outcome.arguments), answer)),
  );
  return { answered: answered.length, matching: matching.length };
}
