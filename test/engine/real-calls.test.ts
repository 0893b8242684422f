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
  // docs/rules.md quotes these figures.
  test.for([
    ["bfcl-8b", 500, 1324, 304],
    ["bfcl-deepseek", 49, 0, 0],
    ["livemcpbench", 200, 3, 47],
    ["vendor-verifier-deepseek", 300, 3, 4],
  ])("%s has %i valid, %i repaired and %i rejected", ([file, ...counts]) => {
    const statuses = checked(file).map(({ outcome }) => outcome.status);
    expect(
      ["valid", "repaired", "rejected"].map((status) => statuses.filter((each) => each === status).length),
    ).toEqual(counts);
  });

  test("874 of the 1,073 repairs that have an answer match it exactly", () => {
    const repairs = checked("bfcl-8b").filter(({ call, outcome }) => outcome.status === "repaired" && call.truth?.bfcl);
    const matching = repairs.filter(({ call, outcome }) =>
      call.truth.bfcl.some((answer) => matchesAnswer(JSON.parse(outcome.arguments), answer)),
    );
    expect([matching.length, repairs.length]).toEqual([874, 1073]);
  });
});
