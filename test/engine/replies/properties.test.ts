import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Holdback, MAX_REPLY_LENGTH } from "../../../src/engine/replies/scanner.ts";
import { repairReply } from "../../../src/index.ts";
import { boolean, closed, integer, list, string, strings } from "../tables.ts";
import { BARE, TEMPLATES } from "./templates.ts";

const holds = (numRuns, ...property) => fc.assert(fc.property(...property), { seed: 20_240_607, numRuns });
const textFrom = (pieces, maxLength) => fc.array(fc.constantFrom(...pieces), { maxLength }).map((all) => all.join(""));

const schema = closed({
  content: string,
  limit: integer,
  force: boolean,
  tags: strings,
  edits: list(closed({ text: string, line: integer })),
});
const tools = [
  { name: "write", schema },
  { name: "mcp__my-wiki__save", schema },
];

const values = textFrom(
  [
    "a",
    " ",
    "\n",
    "12",
    "true",
    "null",
    '"',
    "\\",
    "<b>",
    "</b>",
    "]",
    "'",
    ", a:",
    ")",
    "<think></think>",
    "{",
    "}",
    "```",
    "é😀",
    "&amp;",
  ],
  8,
);
const call = fc.record({
  name: fc.constantFrom(...tools.map(({ name }) => name)),
  value: fc.record(
    {
      content: values,
      limit: fc.integer(),
      force: fc.boolean(),
      tags: fc.array(values, { maxLength: 2 }),
      edits: fc.array(fc.record({ text: values, line: fc.nat() }), { maxLength: 2 }),
    },
    { requiredKeys: [] },
  ),
});
const calls = fc.array(call, { minLength: 1, maxLength: 3 });
const prose = fc.constantFrom(
  "",
  "On it.",
  "Reading it: ",
  "As `a < b` [1].\n\n",
  "```sh\nls\n```\n",
  "1. One\n2. Two\n\n",
  "<pre>a</pre>\n",
);
const pieceSizes = fc.array(fc.integer({ min: 1, max: 30 }), { minLength: 1, maxLength: 8 });

function stream(text, sizes) {
  const holdback = new Holdback();
  let shown = "";
  for (let [at, count] = [0, 0]; at < text.length; count++) {
    const size = sizes[count % sizes.length];
    shown += holdback.push(text.slice(at, at + size));
    at += size;
  }
  return { shown, held: holdback.flush() };
}

const OUTER_CLOSER =
  /^\n?(?:\]<\]minimax\[>\[)?(?:<[^<>]*(?:call|tools)[^<>]*>|<\|close\|>tools<\|sep\|>|<\|(?:END_ACTION|end_message)\|>|<｜tool_call_end｜>\n<｜tool_calls_end｜>)$/;
const valuesOf = (outcome) =>
  outcome.calls.map(({ tool, arguments: text }) => ({ name: tool, value: JSON.parse(text) }));

describe.for(Object.entries(TEMPLATES))("%s", ([, [model, print]]) => {
  const check = (content, more = {}) => repairReply({ content, tools, model, ...more });

  test("calls come back whole, however the stream is split", () => {
    holds(40, prose, calls, pieceSizes, (before, sent, sizes) => {
      const block = `${print(sent)}\n`;
      expect(stream(before + block, sizes)).toEqual({ shown: before, held: block });
      const outcome = check(before + block);
      expect(outcome).toMatchObject({ status: "repaired", content: before });
      expect(outcome.confirm).toBe(before === "" ? undefined : true);
      expect(valuesOf(outcome)).toEqual(sent);
    });
  });

  test("reasoning that the server left in the text is no prose, whatever it holds", () => {
    holds(10, prose, calls, pieceSizes, (inside, sent, sizes) => {
      const block = print(sent);
      const before = `<think>${inside}${print([{ name: "write", value: {} }])}\nOr:\n~~~\n</think>\n`;
      expect(stream(before + block, sizes)).toEqual({ shown: before, held: block });
      const outcome = check(before + block);
      expect([outcome.status, outcome.confirm, valuesOf(outcome)]).toEqual(["repaired", undefined, sent]);
    });
  });

  test("no prefix runs that lacks a part of the call, and none with a whole tag passes in silence", () => {
    holds(3, call, (sent) => {
      const block = print([sent]);
      for (let length = 1; length < block.length; length++) {
        const prefix = block.slice(0, length);
        const outcome = check(prefix);
        if (outcome.status === "repaired") {
          expect(block.slice(length), "only the outer closer is missing").toMatch(OUTER_CLOSER);
          expect(valuesOf(outcome)).toEqual([sent]);
          expect(check(prefix, { cutOff: true }).status).toBe("rejected");
        } else if (length > 10 && !outcome.stalled) expect(outcome.status, prefix).toBe("rejected");
      }
    });
  });

  const block = print([{ name: "write", value: { content: "a", limit: 1 } }]);
  const prefixed = (prefix) => block.replace(/^/gm, prefix);

  test.for([
    ["prose follows", `${block}\nShall I?`],
    ["a full stop follows", `It looks like ${block}.`],
    ["it is in quotation marks", `"${block}"`],
    ["it is fenced", `Like so:\n\`\`\`\`xml\n${block}\n\`\`\`\``],
    ["its fence is never closed", `Like so:\n~~~\n${block}`],
    ["its fence opens after a sentence", `Like so: \`\`\`\`xml\n${block}`],
    ["its fence is in a list", `1. \`\`\`\`\n${prefixed("   ")}`],
    ["a shorter fence came before it", `\`\`\`\`\n\`\`\`\n${block}`],
    ["it is inline code", `Like so: \`\`${block}\`\``],
    ["it is a block quote", `You wrote:\n${prefixed("> ")}\n`],
    ["a pre element is open", `Like so:\n<PRE class="x">\n\n${block}`],
    ["a code element is open", `Like <code>${block}`],
    ["an HTML comment is open", `<!-- old:\n${block}`],
    ["an HTML quotation is open", `<blockquote>\n${block}`],
    ["it is in a table's closed cell", `| bad | ${block} |`],
    ["a fence shows reasoning before it", `~~~\n<think>a</think>\n${block}`],
    ["it is indented code", `Like so:\n\n${prefixed("    ")}\n`],
  ])("a block is a quotation when %s", ([, text]) => {
    expect(check(text)).toEqual({ status: "valid", calls: [], content: text });
    expect(stream(text, [3])).toEqual({ shown: text, held: "" });
  });

  test.for([
    ["in mid-sentence", `It printed ${block}`],
    ["after a dash", `It printed — ${block}`],
    ["after an opening quotation mark", `It printed: "${block}`],
    ["after an abbreviation", `Any call, e.g. ${block}`],
    ["on a list item's line", `Found:\n- a token\n- ${block}`],
    ["on a numbered item's line", `1. This one: ${block}`],
    ["in a heading", `## Bad: ${block}`],
    ["in a table's cell", `| a | b |\n|---|---|\n| bad: | ${block}`],
    ["straight after a quoted line", `> It printed\n${block}`],
    ["in the rest of a quotation's paragraph", `> It\nprinted:\n${block}`],
    ["before a made-up result", `${block}\nThe file is saved.`],
    ["after prose that follows a call", `${block}\nThen:\n${block}`],
    // Inkling's call is whole without the name in its header.
    [
      "after a call that lost its start",
      `${block.slice(block.search(/write(?!<\|content)/)).replaceAll("```", "")}${block}`,
    ],
  ])("the model is asked about a block %s", ([, content]) => {
    expect(check(content)).toMatchObject({ status: "rejected", calls: [], content });
  });

  test("a block runs for its own family or an unknown one, in a reply that finished", () => {
    for (const unknown of ["local-model", "ollama/default", undefined])
      expect(check(block, { model: unknown })).toEqual(check(block));
    for (const more of [{ model: model.includes("kimi") ? "glm-5" : "kimi-k2" }, { cutOff: true }]) {
      const outcome = check(block, more);
      expect(outcome).toMatchObject({ status: "rejected", calls: [], content: block });
      expect(outcome.message).toMatch(/^[^<>|｜]*real tool call[^<>|｜]*$/);
    }
  });
});

describe.for(Object.entries(BARE))("a bare %s", ([, print]) => {
  const check = (content, trustTextCalls) => repairReply({ content, tools, config: { trustTextCalls } });

  test("is held while it is the whole reply, and runs only if text calls are trusted", () => {
    holds(40, calls, pieceSizes, (sent, sizes) => {
      const block = print(sent);
      expect(stream(block, sizes)).toEqual({ shown: "", held: block });
      expect(check(block, false).status).toBe("rejected");
      expect(valuesOf(check(block, true))).toEqual(sent);

      const answer = `${block}\nThat is the shape.`;
      expect(stream(answer, sizes)).toEqual({ shown: answer, held: "" });
      expect(check(answer, true).status).toBe("valid");
      expect(check(`Like so:\n${block}`, true).status).toBe("rejected");
    });
  });

  test("never runs in part", () => {
    holds(3, call, (sent) => {
      const block = print([sent]);
      for (let length = 1; length < block.length; length++)
        expect(check(block.slice(0, length), true).calls, block.slice(0, length)).toEqual([]);
    });
  });
});

test("any mixture of tags and text passes byte for byte, and what was shown stays in the content", () => {
  const blocks = Object.values(TEMPLATES).map(([, print]) => print([{ name: "write", value: { content: "a" } }]));
  const scraps = blocks.flatMap((block) => block.split(/(?=<)/));
  const scrap = fc.oneof(
    ...[blocks, scraps, ["\n", " ", "word", "`", "```", "<", "]", "[", "> ", '"', "<think>", "</think>", "<pre>"]].map(
      (all) => fc.constantFrom(...all),
    ),
  );
  const statuses = new Set();
  holds(600, fc.array(scrap, { maxLength: 6 }), pieceSizes, (parts, sizes) => {
    const content = parts.join("");
    const { shown, held } = stream(content, sizes);
    expect(shown + held).toBe(content);
    expect(shown).toBe(new Holdback().push(content));
    const outcome = repairReply({ content, tools });
    expect(outcome.content).toBe(outcome.status === "repaired" ? shown : content);
    statuses.add(outcome.status);
  });
  expect(statuses.size).toBe(3);
});

test("ordinary text is valid, and is shown as it comes", () => {
  holds(
    200,
    textFrom(
      ["a", " ", "\n", "<", ">", "<div>", "[1]", "[a](b)", "[ARGS]", "to ", "`", "```", '{"name":"a"}', "é"],
      20,
    ),
    pieceSizes,
    (start, sizes) => {
      const content = `${start}.`;
      expect(stream(content, sizes)).toEqual({ shown: content, held: "" });
      expect(repairReply({ content, tools, model: "qwen3" })).toEqual({ status: "valid", calls: [], content });
    },
  );
});

test("past the limit, the text is given back and nothing is recovered", () => {
  const [model, print] = TEMPLATES["Qwen XML"];
  const content = print([{ name: "write", value: { content: "a".repeat(MAX_REPLY_LENGTH) } }]);
  const { shown, held } = stream(content, [65_536]);
  expect([shown === content, held]).toEqual([true, ""]);
  expect(repairReply({ content, tools, model }).status).toBe("valid");
});
