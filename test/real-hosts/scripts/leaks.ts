// Calls sent as text, which end a bare host's task.
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { read } from "../../support/sandbox.ts";
import { heardIn } from "../support/conversation.ts";
import { call, writing } from "../support/faults.ts";
import { DSML, GLM_PAIRS, grammarOf, MARKUP } from "../support/grammars.ts";
import { OURS } from "../support/notes.ts";

const CODE = 'if (a < b && c > "d") {\n\treturn 1;\n}';

leaks.appliesTo = ({ seesReplies }) => seesReplies;

/** Well-formed calls, in the grammar of the run's model. */
export function leaks(route, scene) {
  const { dialect } = route;
  const { print } = grammarOf(scene.model);
  let forbidden;

  test("a call sent as text runs, with its values typed by the schema", () => {
    expect(scene.run.mcpCalls).toContainEqual({ label: "7", limit: 7 });
    expect(read(scene.inWorkspace("leaked.txt"))).toBe(CODE);
  });

  test("a call that ends the reasoning of an empty reply runs when it comes again", () => {
    expect(scene.run.mcpCalls).toContainEqual({ label: "thought" });
  });

  test("the next request holds a normal call and its result, and no markup", () => {
    const { calls, replyTo, history } = scene.run;
    const recovered = calls.find((each) => each.arguments.includes('"7"'));
    expect(recovered?.name).toBe(dialect.mcp);
    expect(replyTo(recovered.id)).toContain("recorded");
    const fromProse = history.findLastIndex(({ text }) => text?.includes("Let me note that."));
    const said = history.slice(fromProse).filter(({ kind }) => kind === "said");
    // Where the question was asked within one request of the host's, the text that had gone out stays.
    if (route.via === "proxy") expect(said[0].text).toMatch(/Let me note that\.\s*$/);
    for (const { text } of said.slice(1)) expect(text).not.toMatch(MARKUP);
  });

  test("a recovered write that is not permitted is refused", () => {
    expect(scene.run.lastReply).toMatch(forbidden.refusal);
    expect(existsSync(forbidden.file)).toBe(false);
  });

  return {
    prepare() {
      forbidden = route.forbidWrite(scene.sandbox);
      return forbidden.script;
    },
    turns: () => [
      // A call after prose or in the reasoning draws a question first.
      { text: `Let me note that.\n\n${print(dialect.mcp, { label: "7", limit: 7 })}`, pieceSize: 1 },
      { text: print(dialect.mcp, { label: "7", limit: 7 }), pieceSize: 1 },
      { text: print(...writing(dialect, scene.inWorkspace("leaked.txt"), CODE)), pieceSize: 3 },
      ...Array(2).fill({ reasoning: `I should note it.\n${print(dialect.mcp, { label: "thought" })}`, pieceSize: 2 }),
      { text: print(...forbidden.sent) },
    ],
  };
}

/** An unknown tool, another family's grammar, a cut-off call and bare JSON, from a DeepSeek model. */
export function doubtfulLeaks({ dialect: { mcp } }, scene) {
  const whole = DSML.print(mcp, { label: "attempt" });

  test("an attempt that may not run makes the model go on", () => {
    const wasAsked = scene.run.requests.slice(1).map((request) => heardIn(request).includes(OURS));
    expect(wasAsked).toEqual([true, true, false, true, true]);
    expect(scene.run.mcpCalls).toEqual([{ label: "real" }]);
  });

  return {
    turns: () => [
      { text: DSML.print("no_such_tool", { label: "attempt" }) },
      { text: GLM_PAIRS.print(mcp, { label: "attempt" }), pieceSize: 4 },
      [call("real", mcp, { label: "real" })],
      { text: whole.slice(0, whole.indexOf("attempt") + 3) },
      { text: JSON.stringify({ name: mcp, arguments: { label: "attempt" } }) },
    ],
  };
}

/** Ends the task. */
export function quotedCall({ dialect }, scene) {
  const quotation = () => {
    const example = grammarOf(scene.model).print(...writing(dialect, scene.inWorkspace("quoted-call.txt"), "x"));
    return `It looks like this:\n\n\`\`\`\n${example}\n\`\`\``;
  };

  test("a call in a code fence never runs, and the person sees it", () => {
    expect(existsSync(scene.inWorkspace("quoted-call.txt"))).toBe(false);
    expect(scene.run.requests).toHaveLength(1);
    expect(scene.run.stdout).toContain(dialect.shown?.(quotation()) ?? quotation());
  });

  return { turns: () => [{ text: quotation(), pieceSize: 2 }] };
}
