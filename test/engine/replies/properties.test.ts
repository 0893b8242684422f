import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Holdback, MAX_REPLY_LENGTH } from "../../../src/engine/replies/holdback.ts";
import { repairReply } from "../../../src/index.ts";
import { boolean, closed, integer, list, string, strings } from "../tables.ts";
import { TEMPLATES } from "./templates.ts";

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
  ["a", " ", "\n", "12", "true", "null", '"', "\\", "<b>", "</b>", "]", "{", "}", "```", "é😀", "&amp;"],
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
      expect(valuesOf(outcome)).toEqual(sent);
    });
  });

  test("no proper prefix runs, and none with a whole tag passes in silence", () => {
    holds(3, call, (sent) => {
      const block = print([sent]);
      for (let length = 1; length < block.length; length++) {
        const { status } = check(block.slice(0, length));
        expect(length > 10 ? ["rejected"] : ["valid", "rejected"], block.slice(0, length)).toContain(status);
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
    ["it is indented code", `Like so:\n\n${prefixed("    ")}\n`],
  ])("a block is a quotation when %s", ([, text]) => {
    expect(check(text)).toEqual({ status: "valid", calls: [], content: text });
    expect(stream(text, [3])).toEqual({ shown: text, held: "" });
  });

  test("a block runs only for its own family, in a reply that finished", () => {
    for (const more of [{ model: "gpt-5" }, { model: undefined }, { cutOff: true }]) {
      const outcome = check(block, more);
      expect(outcome).toMatchObject({ status: "rejected", calls: [], content: block });
      expect(outcome.message).toMatch(/^[^<>|｜]*real tool call[^<>|｜]*$/);
    }
  });
});

test("any mixture of tags and text passes byte for byte, and what was shown stays in the content", () => {
  const blocks = Object.values(TEMPLATES).map(([, print]) => print([{ name: "write", value: { content: "a" } }]));
  const scraps = blocks.flatMap((block) => block.split(/(?=<)/));
  const scrap = fc.oneof(
    ...[blocks, scraps, ["\n", " ", "word", "`", "```", "<", "]", "> ", '"']].map((all) => fc.constantFrom(...all)),
  );
  const config = {
    profiles: ["deepseek", "qwen", "glm", "kimi", "minimax"].map((markers) => ({ match: ["any"], markers })),
  };
  const statuses = new Set();
  holds(600, fc.array(scrap, { maxLength: 6 }), pieceSizes, (parts, sizes) => {
    const content = parts.join("");
    const { shown, held } = stream(content, sizes);
    expect(shown + held).toBe(content);
    expect(shown).toBe(new Holdback().push(content));
    const outcome = repairReply({ content, tools, model: "any", config });
    expect(outcome.content).toBe(outcome.status === "repaired" ? shown : content);
    statuses.add(outcome.status);
  });
  expect(statuses.size).toBe(3);
});

test("ordinary text is valid, and is shown as it comes", () => {
  holds(
    200,
    textFrom(["a", " ", "\n", "<", ">", "<div>", "[1]", "`", "```", '{"name":"a"}', "é"], 20),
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
