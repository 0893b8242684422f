import { describe, expect, test } from "vitest";
import { repairToolCall } from "../../src/index.ts";
import { checkRealCalls, countAnswers, lacksData, NEEDS_DATA } from "./shared-data.ts";

describe.skipIf(lacksData)(`real models' calls ${NEEDS_DATA}`, () => {
  // The benchmark's `real-calls` figures, as floors. Refusing a wrong repair is an improvement too, so 1% may go.
  test.for([
    ["bfcl-8b", 500, 1324],
    ["bfcl-deepseek", 49, 0],
    ["livemcpbench", 200, 3],
    ["vendor-verifier-deepseek", 300, 3],
  ])("%s keeps its %i valid calls and %i repairs", ([file, valid, repaired]) => {
    const results = checkRealCalls(file);
    const withStatus = (status) => results.filter(({ outcome }) => outcome.status === status);
    expect(withStatus("unchecked")).toEqual([]);
    expect(withStatus("valid").length).toBeGreaterThanOrEqual(valid);
    expect(withStatus("repaired").length).toBeGreaterThanOrEqual(Math.round(repaired * 0.99));
    for (const { call, outcome } of withStatus("repaired"))
      expect(repairToolCall({ ...call, arguments: outcome.arguments }).status, call.id).toBe("valid");
  });

  test("at least 874 repairs, and 81% of those that have an answer, match it exactly", () => {
    const { answered, matching } = countAnswers(checkRealCalls("bfcl-8b"));
    expect(matching).toBeGreaterThanOrEqual(874);
    expect(matching / answered).toBeGreaterThan(0.81);
  });
});
