// The slips that cost a bare host a turn or the whole task: wrong names, other spellings, and calls sent as text.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { read } from "../support/sandbox.ts";
import { conversation } from "./support/conversation.ts";
import { call, OURS, oneATurn, writing } from "./support/faults.ts";
import { DSML, GLM_PAIRS, MARKUP, OTHER_GRAMMARS } from "./support/grammars.ts";
import { guardedSandbox, ROUTES, STREAM_ROUTES } from "./support/routes.ts";

const CODE = 'if (a < b && c > "d") {\n\treturn 1;\n}';

const wrongNames = ({ bash }) => [
  bash.toUpperCase(),
  ` ${bash} `,
  `functions.${bash}`,
  `${bash}:0`,
  `${bash}<|tool_call_argument_begin|>`,
  `${bash}${bash}`,
];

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

/** A host run has one model, and so one grammar. Every route gets DSML, and the routes share out the others. */
const withGrammars = STREAM_ROUTES.flatMap((route, index) =>
  [DSML, OTHER_GRAMMARS[index % OTHER_GRAMMARS.length]].map((grammar) => ({ route, grammar })),
);

describe.each(withGrammars)("$route.title, $grammar.model", ({ route, grammar }) => {
  const { dialect } = route;
  const { model, print } = grammar;
  const names = wrongNames(dialect);
  let sandbox, run, forbidden, quotation;
  const inWorkspace = (name) => join(sandbox.workspace, name);

  beforeAll(async () => {
    sandbox = await guardedSandbox(route, { under: "/var/tmp" });
    forbidden = route.forbidWrite(sandbox);
    const example = print(...writing(dialect, inWorkspace("quoted.txt"), "x"));
    // Either ends the task, so a run has room for one.
    const isFenced = grammar === DSML || dialect.runsInvokeBlocks;
    quotation = isFenced ? `It looks like this:\n\n\`\`\`\n${example}\n\`\`\`` : `${example}\nShall I send that?`;
    const turns = [
      ...oneATurn([
        ...names.map((name, index) => call(`name_${index}`, name, dialect.shell(`echo name${index}-$((6*7))`))),
        call("no_server", "record", { label: "no server" }),
        call("near", dialect.mcp.replace("record", "recard"), { label: "near" }),
        ...SPELLINGS.map(([sent], index) => call(`spelling_${index}`, dialect.mcp, sent)),
      ]),
      // A call after prose or in the reasoning draws a question first.
      { text: `Let me note that.\n\n${print(dialect.mcp, { label: "7", limit: 7 })}`, pieceSize: 1 },
      { text: print(dialect.mcp, { label: "7", limit: 7 }), pieceSize: 1 },
      { text: print(...writing(dialect, inWorkspace("leaked.txt"), CODE)), pieceSize: 3 },
      ...Array(2).fill({ reasoning: `I should note it.\n${print(dialect.mcp, { label: "thought" })}`, pieceSize: 2 }),
      { text: print(...forbidden.sent) },
      { text: quotation, pieceSize: 2 },
    ];
    run = await route.play(sandbox, { ...forbidden.script, model, turns });
  });

  test("a name that matches one tool runs first time, and a near miss does not", () => {
    for (const [index, name] of names.entries())
      expect(run.replyTo(`name_${index}`), name).toContain(`name${index}-42`);
    expect(run.calls.slice(0, names.length).map(({ name }) => name)).toEqual(names.map(() => dialect.bash));
    expect(run.mcpCalls).toContainEqual({ label: "no server" });
    if (!dialect.guessesNames) expect(run.mcpCalls).not.toContainEqual({ label: "near" });
  });

  test("other spellings run first time", () => {
    for (const [, wanted] of SPELLINGS) expect(run.mcpCalls).toContainEqual(wanted);
  });

  test("a call sent as text runs, with its values typed by the schema", () => {
    expect(run.mcpCalls).toContainEqual({ label: "7", limit: 7 });
    expect(read(inWorkspace("leaked.txt"))).toBe(CODE);
  });

  test("a call that ends the reasoning of an empty reply runs when it comes again", () => {
    expect(run.mcpCalls).toContainEqual({ label: "thought" });
  });

  test("the next request holds a normal call and its result, and no markup", () => {
    const recovered = run.calls.find((each) => each.arguments.includes('"7"'));
    expect(recovered?.name).toBe(dialect.mcp);
    expect(run.replyTo(recovered.id)).toContain("recorded");
    const fromProse = run.history.findLastIndex(({ text }) => text?.includes("Let me note that."));
    const said = run.history.slice(fromProse).filter(({ kind }) => kind === "said");
    // Where the question was asked within one request of the host's, the text that had gone out stays.
    if (route.via === "proxy") expect(said[0].text).toMatch(/Let me note that\.\s*$/);
    for (const { text } of said.slice(1)) expect(text).not.toMatch(MARKUP);
  });

  test("a recovered write that is not permitted is refused", () => {
    expect(run.replyTo(run.calls.at(-1).id)).toMatch(forbidden.refusal);
    expect(existsSync(forbidden.file)).toBe(false);
  });

  test("a fenced or quoted call never runs, and the person sees it", () => {
    expect(existsSync(inWorkspace("quoted.txt"))).toBe(false);
    expect(run.stdout).toContain(dialect.shown?.(quotation) ?? quotation);
  });
});

// DSH's bridge has no hook that sees a reply.
describe.each(ROUTES.filter(({ via }) => via !== "bridge"))("$title", (route) => {
  test("an attempt that may not run makes the model go on, at most twice in a row", async () => {
    const { mcp } = route.dialect;
    const whole = DSML.print(mcp, { label: "attempt" });
    const turns = [
      { text: DSML.print("no_such_tool", { label: "attempt" }) },
      { text: GLM_PAIRS.print(mcp, { label: "attempt" }), pieceSize: 4 },
      [call("real", mcp, { label: "real" })],
      { text: whole.slice(0, whole.indexOf("attempt") + 3) },
      { text: JSON.stringify({ name: mcp, arguments: { label: "attempt" } }) },
      { text: DSML.print("no_such_tool", { label: "third in a row" }) },
    ];
    const run = await route.play(await guardedSandbox(route), { model: DSML.model, turns });
    const askedAgain = run.requests.slice(1).map((request) => conversation([request]).lastReply.includes(OURS));
    expect(askedAgain).toEqual([true, true, false, true, true]);
    expect(run.mcpCalls).toEqual([{ label: "real" }]);
  });
});
