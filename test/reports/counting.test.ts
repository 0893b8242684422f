// Every line here has the same session, tool and id, as from a provider that numbers its calls anew in each turn.
import { describe, expect, test } from "vitest";
import { FAULT, sandboxWith } from "./support.ts";

const OUTCOMES = {
  valid: {},
  unchecked: { status: "unchecked" },
  blocked: FAULT,
  rewritten: { ...FAULT, action: "rewritten" },
  passed: { ...FAULT, action: "passed" },
  refused: { ...FAULT, action: "host-refused" },
  partial: { ...FAULT, status: "rejected", action: "rewritten" },
};

/** `lines` is a list of `stage:outcome`, or of bare outcomes for lines without a stage, and `+` for two hours. */
async function count(lines, host = "claude-code") {
  let time = Date.parse("2026-03-01T10:00:00Z");
  const records = lines.split(" ").flatMap((line) => {
    time += line === "+" ? 7_200_000 : 1000;
    const [outcome, stage] = line.split(":").reverse();
    return line === "+"
      ? []
      : { host, callId: "Bash:0", stage, time: new Date(time).toISOString(), ...OUTCOMES[outcome] };
  });
  const { calls, saved, stopped, letThrough } = (await sandboxWith(records).report("stats")).total;
  return [calls, saved, stopped, letThrough];
}

describe("calls, saved, stopped and let through", () => {
  test.each([
    ["a plugin alone", "stream:valid stream:rewritten stream:valid stream:blocked stream:partial", [5, 1, 1, 1]],
    ["PreToolUse alone", "before:blocked before:blocked before:rewritten", [3, 1, 2, 0]],
    ["every hook", "after:valid batch:valid before:blocked batch:blocked after:valid batch:valid", [3, 0, 1, 0]],
    ["no PostToolUse", "batch:valid before:rewritten batch:rewritten batch:refused batch:valid", [4, 1, 0, 1]],
    ["no batch, so a block has no later line", "before:blocked after:valid before:blocked after:valid", [4, 0, 2, 0]],
    ["a block, and the same call let through", "before:blocked before:passed after:passed", [2, 0, 1, 1]],
    ["a call that the user declined", "before:passed after:valid", [2, 0, 0, 1]],
    ["DSH's bridge, which sees a block again", "before:blocked after:blocked after:valid after:valid", [3, 0, 1, 0]],
    ["two in a turn", "before:blocked after:valid batch:valid batch:blocked", [2, 0, 1, 0]],
    ["two in a turn, the first refused", "after:valid batch:refused batch:valid", [2, 0, 0, 1]],
    [
      "a plugin and hooks",
      "stream:valid stream:passed before:blocked after:valid batch:valid batch:blocked",
      [2, 0, 1, 0],
    ],
    [
      "hooks that see only the repaired call",
      "stream:rewritten after:valid batch:valid stream:valid batch:valid",
      [2, 1, 0, 0],
    ],
    ["a plugin that had no schema", "stream:unchecked before:blocked batch:blocked", [1, 0, 1, 0]],
    ["a repair that the host still refused", "stream:rewritten batch:refused", [1, 0, 0, 1]],
    ["a long wait for permission", "before:rewritten + batch:rewritten", [1, 1, 0, 0]],
    [
      "a session resumed with hooks for the plugin",
      "stream:valid stream:valid + batch:valid batch:valid",
      [4, 0, 0, 0],
    ],
  ])("with %s", async (_, lines, expected) => {
    expect(await count(lines)).toEqual(expected);
  });

  test.each([
    ["opencode", "valid rewritten valid rewritten valid blocked", [6, 2, 1, 0]],
    ["dsh", "valid blocked blocked valid blocked blocked blocked blocked valid", [6, 0, 3, 0]],
    [
      "claude-code",
      "valid valid blocked blocked valid valid blocked blocked blocked blocked valid valid",
      [6, 0, 3, 0],
    ],
    ["claude-code", "rewritten rewritten rewritten rewritten", [1, 1, 0, 0]],
    ["claude-code", "passed blocked blocked valid valid valid", [2, 0, 1, 0]],
    ["claude-code", "valid passed", [1, 0, 0, 1]],
  ])("in lines of %s without a stage: %s", async (host, lines, expected) => {
    expect(await count(lines, host)).toEqual(expected);
  });
});

test("a partly repaired call is not saved, and counts under its rules and as having no safe repair", async () => {
  const { total, rules } = await sandboxWith([OUTCOMES.partial, {}]).report("stats");
  expect(total).toMatchObject({ repairedInPlace: 0, refused: 1, letThrough: 1, correctedNextTry: 1 });
  expect(rules.map(({ name }) => name)).toEqual(["(no safe repair)", "optional-null"]);
});

test("calls sent as text are counted, recovered or not", async () => {
  const lines = [OUTCOMES.rewritten, { status: "rejected", action: "blocked" }].map((line) => ({
    ...line,
    leak: true,
  }));
  const sandbox = sandboxWith([...lines, OUTCOMES.rewritten]);
  expect((await sandbox.report("stats")).total).toMatchObject({ leaks: 2, saved: 2, stopped: 1 });
  expect((await sandbox.cli(["stats"])).stdout).toContain("Sent as text: 2 calls");
});
