// Tools and keys under other spellings, which cost a bare host a turn.
import { expect, test } from "vitest";
import { call, oneATurn } from "../support/faults.ts";

const SPELLINGS = [
  [{ Label: "case" }, { label: "case" }],
  [
    { label: "separator", filePath: "/a" },
    { label: "separator", file_path: "/a" },
  ],
  [{ label: "placeholder", limit: "" }, { label: "placeholder" }],
  [
    { label: "flat", "options.depth": 2 },
    { label: "flat", options: { depth: 2 } },
  ],
];

names.appliesTo = ({ seesReplies }) => seesReplies;

export function names({ dialect }, scene) {
  const { bash, mcp } = dialect;
  const wrongNames = [
    bash.toUpperCase(),
    ` ${bash} `,
    `functions.${bash}`,
    `${bash}:0`,
    `${bash}<|tool_call_argument_begin|>`,
    `${bash}${bash}`,
  ];

  test("a name that matches one tool runs first time, and a near miss does not", () => {
    const { replyTo, calls, mcpCalls } = scene.run;
    for (const [index, name] of wrongNames.entries()) {
      expect(replyTo(`name_${index}`), name).toContain(`name${index}-42`);
      expect(calls.find(({ id }) => id === `name_${index}`).name).toBe(bash);
    }
    expect(mcpCalls).toContainEqual({ label: "no server" });
    if (!dialect.guessesNames) expect(mcpCalls).not.toContainEqual({ label: "near" });
  });

  test("other spellings of keys run first time", () => {
    for (const [, wanted] of SPELLINGS) expect(scene.run.mcpCalls).toContainEqual(wanted);
  });

  return {
    turns: () =>
      oneATurn([
        ...wrongNames.map((name, index) => call(`name_${index}`, name, dialect.shell(`echo name${index}-$((6*7))`))),
        call("no_server", "record", { label: "no server" }),
        call("near", mcp.replace("record", "recard"), { label: "near" }),
        ...SPELLINGS.map(([sent], index) => call(`spelling_${index}`, mcp, sent)),
      ]),
  };
}
