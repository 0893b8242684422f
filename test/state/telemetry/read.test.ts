import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { recentErrors } from "../../../src/state/telemetry/read.ts";
import { eventOf, sandboxWith } from "../../reports/support.ts";
import { toLines, write } from "../../support/sandbox.ts";

const ERROR = { event: "error", step: "relay", name: "TypeError" };

test("an event is neither a call nor a damaged line, unless it is damaged", async () => {
  const sandbox = sandboxWith([{}], [{ event: "stall", kind: "empty", action: "nudged" }, ERROR, { event: "loop" }]);
  expect(await sandbox.report("stats")).toMatchObject({ total: { calls: 1 }, skippedLines: 1 });
});

test("recent errors are read across a rotation, without older ones or other events", async () => {
  const at = (day) => ({ ...ERROR, time: `2026-03-0${day}T00:00:00.000Z` });
  const { state } = sandboxWith([], [at(3), { event: "loop", tool: "error", length: 1, repeats: 3, action: "noted" }]);
  write(join(state, "telemetry/events-1-1.jsonl"), toLines([at(1), at(2)].map(eventOf)));
  vi.stubEnv("TOOL_REPAIR_HOME", state);
  expect(await recentErrors(Date.parse("2026-03-02"))).toMatchObject([at(2), at(3)]);
  vi.unstubAllEnvs();
});
