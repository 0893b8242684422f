import { recordOf } from "./support.ts";

// Invented, so the models have no real names.
const MODELS = [
  { model: "sample-model-a", host: "claude-code", rate: (age) => 0.05 + 0.09 * age, faults: [0, 0, 0, 1, 2, 5] },
  { model: "sample-model-b", host: "dsh", rate: () => 0.06, faults: [3, 3, 3, 4, 1, 5] },
  { model: "sample-model-c", host: "opencode", rate: () => 0.02, faults: [4, 4, 2, 0, 5] },
];
const FAULTS = [
  { tool: "read", rules: ["optional-null"], paths: ["/limit"] },
  { tool: "todo_write", rules: ["stringified-collection"], paths: ["/todos"] },
  { tool: "write", rules: ["autolink"], paths: ["/file_path"] },
  { tool: "bash", rules: ["template-markers"], paths: ["/command"] },
  { tool: "edit", rules: ["alias"], paths: ["/old_string"] },
  { tool: "write", status: "rejected", action: "blocked", paths: [""] },
];
const START = Date.parse("2026-03-01T00:00:00Z");
const SPAN = 21 * 86_400_000;
const CALLS_PER_SESSION = 200;

/** The same made-up telemetry on every run, a line a call. */
export function* sampleRecords(count) {
  const draw = (index, purpose) => Bun.hash.xxHash32(`${purpose}${index}`) / 2 ** 32;
  for (let index = 0; index < count; index++) {
    const pick = (list, purpose) => list[Math.floor(draw(index, purpose) * list.length)];
    const session = Math.floor(index / CALLS_PER_SESSION);
    const { model, host, rate, faults } = MODELS[session % MODELS.length];
    const action = host === "dsh" ? "blocked" : "rewritten";
    const verdict =
      draw(index, "fault") < rate(1 - index / count)
        ? { status: "repaired", action, ...FAULTS[pick(faults, "kind")] }
        : { status: draw(index, "schema") < 0.004 ? "unchecked" : "valid", tool: pick(FAULTS, "tool").tool };
    yield recordOf({
      time: new Date(START + (SPAN * index) / count).toISOString(),
      session: `${session}`.padStart(36, "0"),
      callId: `call_${`${index}`.padStart(24, "0")}`,
      model,
      host,
      ...verdict,
    });
  }
}
