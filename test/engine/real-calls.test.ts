import { isDeepStrictEqual } from "node:util";
import { describe, expect, test } from "vitest";
import { repairToolCall } from "../../src/index.ts";
import { readLines } from "../support/sandbox.ts";
import { dataPath, lacksData, NEEDS_DATA } from "./shared-data.ts";

/** An answer maps each field to its accepted values, where "" means that it may be left out. */
function matchesAnswer(call, answer) {
  const isAccepted = ([field, values]) =>
    field in call ? [values].flat().some((value) => isDeepStrictEqual(value, call[field])) : values.includes("");
  return Object.keys(call).every((field) => field in answer) && Object.entries(answer).every(isAccepted);
}

function checked(file) {
  return readLines(dataPath(`real-calls/${file}.jsonl`)).map((call) => ({ call, outcome: repairToolCall(call) }));
}

describe.skipIf(lacksData)(`real models' calls ${NEEDS_DATA}`, () => {
  // The figures are those of docs/reference/benchmarks.md, as floors. Refusing a wrong repair is an improvement too, so 1% may go.
  test.for([
    ["bfcl-8b", 500, 1324],
    ["bfcl-deepseek", 49, 0],
    ["livemcpbench", 200, 3],
    ["vendor-verifier-deepseek", 300, 3],
  ])("%s keeps its %i valid calls and %i repairs", ([file, valid, repaired]) => {
    const results = checked(file);
    const withStatus = (status) => results.filter(({ outcome }) => outcome.status === status);
    expect(withStatus("unchecked")).toEqual([]);
    expect(withStatus("valid").length).toBeGreaterThanOrEqual(valid);
    expect(withStatus("repaired").length).toBeGreaterThanOrEqual(Math.round(repaired * 0.99));
    for (const { call, outcome } of withStatus("repaired"))
      expect(repairToolCall({ ...call, arguments: outcome.arguments }).status, call.id).toBe("valid");
  });

  test("at least 874 repairs, and 81% of those that have an answer, match it exactly", () => {
    const repairs = checked("bfcl-8b").filter(({ call, outcome }) => outcome.status === "repaired" && call.truth?.bfcl);
    const matching = repairs.filter(({ call, outcome }) =>
      call.truth.bfcl.some((answer) => matchesAnswer(JSON.parse(outcome.arguments), answer)),
    );
    expect(matching.length).toBeGreaterThanOrEqual(874);
    expect(matching.length / repairs.length).toBeGreaterThan(0.81);
  });
});
