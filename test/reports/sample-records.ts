import { RULE_NAMES } from "../../src/engine/rules/index.ts";
import { recordOf } from "./support.ts";

// Invented, so the models have no real names.
const MODELS = [
  {
    model: "sample-model-a",
    host: "claude-code",
    rate: (age) => 0.05 + 0.09 * age,
    faults: [0, 0, 0, 0, 1, 1, 2, 5, 6],
  },
  { model: "sample-model-b", host: "dsh", rate: () => 0.06, faults: [3, 3, 3, 4, 1, 5, 7, 7] },
  { model: "sample-model-c", host: "opencode", rate: () => 0.02, faults: [4, 4, 2, 0, 5, 6] },
];
const FAULTS = [
  { tool: "read", rules: ["optional-null"], paths: ["/limit"] },
  { tool: "todo_write", rules: ["stringified-collection"], paths: ["/todos"] },
  { tool: "write", rules: ["autolink"], paths: ["/file_path"] },
  { tool: "bash", rules: ["template-markers"], paths: ["/command"] },
  { tool: "edit", rules: ["alias"], paths: ["/old_string"] },
  { tool: "write", status: "rejected", action: "blocked", paths: [""] },
  { tool: "edit", status: "rejected", action: "passed", paths: ["/new_string"] },
  { tool: "bash", rules: ["leaked-call"], paths: [""], leak: true },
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
    const outcome =
      draw(index, "fault") < rate(1 - index / count)
        ? { status: "repaired", action: "rewritten", ...FAULTS[pick(faults, "kind")] }
        : { status: draw(index, "schema") < 0.004 ? "unchecked" : "valid", tool: pick(FAULTS, "tool").tool };
    yield recordOf({
      time: new Date(START + (SPAN * index) / count).toISOString(),
      session: `${session}`.padStart(36, "0"),
      callId: `call_${`${index}`.padStart(24, "0")}`,
      model,
      host,
      ...outcome,
    });
  }
}

export const CROWD = {
  /** It has the fewest faults and the highest rate. */
  worst: "openrouter/example-lab/example-v4-pro-preview",
  unchecked: "openrouter/example-lab/example-v4-unchecked",
  tool: (number) => `mcp__a_server_with_a_long_name__do_something_number_${number}`,
};

/** Twelve models with long names that start alike, 150 tools, and three weeks without calls. */
export function* crowdedRecords() {
  const others = Array.from({ length: 10 }, (_, index) => `openrouter/example-lab/example-v4-pro-${index}`);
  const rules = RULE_NAMES.filter((rule) => rule !== "leaked-call");
  const models = [
    [CROWD.worst, 100, 3],
    ...others.map((model, index) => [model, 1200, 7 + index]),
    [CROWD.unchecked, 60],
  ];
  for (const [model, calls, faultEvery] of models) {
    for (let index = 0; index < calls; index++) {
      const turn = index / faultEvery;
      const day = Math.floor((index * 10) / calls);
      const fault =
        turn % 4 === 0
          ? { tool: "todo_write", paths: [`/todos/${(turn / 4) % 12}/status`] }
          : { paths: ["/limit"], ...(turn % 8 === 1 && { tool: "read", action: "blocked" }) };
      yield {
        model,
        time: new Date(START + (day < 5 ? day : day + 21) * 86_400_000).toISOString(),
        tool: CROWD.tool(index % 148),
        status: faultEvery ? "valid" : "unchecked",
        ...(Number.isInteger(turn) && {
          status: "repaired",
          action: "rewritten",
          rules: [rules[turn % rules.length]],
          ...fault,
        }),
      };
    }
  }
}
