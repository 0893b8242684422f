import { describe, expect, test } from "vitest";
import { checkReply, MAX_CALLS } from "../../../src/engine/check-reply.ts";
import { questionNote } from "../../../src/engine/notes/wording.ts";
import { isEcho, mayBeEcho } from "../../../src/engine/replies/echo.ts";
import { compileOnce } from "../../../src/engine/schema/compile.ts";
import { registryFor } from "../../../src/state/config/profiles.ts";
import { DEFAULT_SETTINGS } from "../../../src/state/config/settings.ts";
import { object, string } from "../tables.ts";
import { BARE, TEMPLATES } from "./templates.ts";

const tools = {
  offered: ["bash", "apply_patch"],
  validatorsOf: () => compileOnce(object({ command: string }, ["command"])),
  isFreeForm: (tool) => tool === "apply_patch",
};
const check = (content, model, settings = {}) =>
  checkReply({ content }, registryFor({ ...DEFAULT_SETTINGS, ...settings }, model, {}, tools));
const bash = (command) => ({ name: "bash", value: { command } });
const [, xml] = TEMPLATES["Qwen XML"];
const LS = xml([bash("ls")]);
const BARE_LS = BARE.JSON([bash("ls")]);

test.for([
  ["only a call", "qwen3", LS, undefined, "repaired", "repaired"],
  ["a call after prose", "qwen3", `Bad:\n${LS}`, "prose", "confirm", "repaired"],
  [
    "a call after reasoning that the prompt opened",
    "qwen3",
    `Look.\n</think>\n${LS}`,
    undefined,
    "repaired",
    "repaired",
  ],
  ["a call shown with the end of its reasoning", "qwen3", `Bad:\n</think>\n${LS}`, "prose", "confirm", "repaired"],
  ["a call shown with its reasoning", "qwen3", `Bad.\n<think>a</think>\n${LS}`, "prose", "confirm", "repaired"],
  ["only bare JSON", "llama-3.1", BARE_LS, "bare", "rejected", "repaired"],
  ["bare JSON after prose", "llama-3.1", `Bad:\n${BARE_LS}`, "other", "rejected", "rejected"],
  ["a call in a sentence", "qwen3", `It was ${LS}`, "other", "rejected", "rejected"],
  ["another family's call", "glm-5", LS, "other", "rejected", "rejected"],
])("%s may run when it is sent again", ([, model, content, doubt, usually, ifTrusted]) => {
  const outcomes = [false, true].map((trustTextCalls) => check(content, model, { trustTextCalls }));
  expect(outcomes.map(({ confirm, status }) => (confirm ? "confirm" : status))).toEqual([usually, ifTrusted]);
  for (const { leak } of outcomes) {
    expect(leak.doubt).toBe(doubt);
    expect(leak.recovered.calls).toMatchObject([{ tool: "bash", arguments: '{"command":"ls"}' }]);
    expect(leak.recovered.content + leak.written).toBe(content);
  }
  expect(questionNote(outcomes[0].leak.fault)).toMatch(
    /^\[tool-repair\] .*nothing ran\.\n.*do not write it again.*no other text\.$/,
  );
});

test.for([
  "<tool_call>[]</tool_call>",
  "<tool_call>\n[ ]\n</tool_call>",
  "<tool_call>[]",
  "[TOOL_CALLS][]",
  "<|python_start|>[]<|python_end|>",
  "<|tool_calls_section_begin|>[]<|tool_calls_section_end|>",
  "<minimax:tool_call>\n</minimax:tool_call>",
  "<｜DSML｜tool_calls>\n</｜DSML｜tool_calls>",
  '{"tool_calls": []}',
])("the empty list of calls %j is no leak", (list) => {
  for (const content of [list, `Done.\n${list}`, `${list}\nDone.`]) {
    const { status, leak } = check(content);
    expect([status, leak], content).toEqual(["valid", undefined]);
  }
});

test("a profile with no markers trusts no grammar", () => {
  expect(check(LS, "local", { profiles: [{ match: ["local"], markers: "none" }] }).leak.doubt).toBe("other");
});

test.for([
  ["a missing field", xml([{ name: "bash", value: {} }]), "command is missing"],
  ["prose between two calls", `${LS}\nThen:\n${LS}`, "none of them ran"],
  [
    "a dry run that the tool lacks",
    BARE.JSON([{ name: "bash", value: { command: "rm a", dryRun: true } }]),
    "only if it may act for real",
  ],
  ["too many calls", LS.repeat(MAX_CALLS + 1), "too many"],
])("a reply with %s never runs as it is", ([, content, fault]) => {
  const outcome = check(content, "qwen3", { trustTextCalls: true });
  expect(outcome).toMatchObject({
    status: "rejected",
    message: questionNote(outcome.leak.fault),
    leak: { written: content },
  });
  expect(outcome.leak.recovered).toBeUndefined();
  expect(outcome.message).toContain(fault);
  expect(outcome.message).not.toContain("did not run");
});

describe("a free-form tool", () => {
  const PATCH = '*** Begin Patch\n*** Add File: a.json\n+{"a": "\\n"}\n*** End Patch\n';
  const HEADER = "<|channel|>commentary to=functions.apply_patch<|message|>";
  const wrapped = (value) => Object.values(TEMPLATES).map(([, print]) => print([{ name: "apply_patch", value }]));

  test.for([`${HEADER}${PATCH}<|call|>`, HEADER + PATCH, ...wrapped({ input: PATCH })])(
    "gets its text from %j",
    (content) => {
      expect(check(content).calls).toMatchObject([{ tool: "apply_patch", arguments: PATCH, freeForm: true }]);
    },
  );

  test("gets nothing from an unfinished text, or from anything but one string", () => {
    const others = [{}, { input: PATCH, path: "a" }, { input: "" }].flatMap(wrapped);
    for (const content of [HEADER + PATCH.slice(0, -5), ...others])
      expect(check(content), content).toMatchObject({ status: "rejected", calls: [] });
  });
});

const numbered = (margin) => (text) =>
  text
    .split("\n")
    .map((line, index) => margin(index + 8) + line)
    .join("\n");
const MARGINS = [
  () => "",
  (line) => `${String(line).padStart(6)}\t`,
  (line) => `${line}→`,
  (line) => `${line}: `,
  (line) => `${line}|`,
  (line) => `${String(line).padStart(5, "0")}| `,
  (line) => `L${line}: `,
  (line) => `  Line ${line}: `,
  (line) => `docs/a-1.md:${line}:`,
  (line) => `docs/a.md-${line}-`,
  () => "./docs/a.md:",
  (line) => `my docs/a.md:${line}:`,
  () => "+",
  () => "< ",
  () => "> > ",
  (line) => `${line}\t- `,
].map(numbered);
const ascii = (text) =>
  text.replace(/[<>\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
const ENCODINGS = [
  (text) => text,
  (text) => text.replaceAll("\n", " \r\n"),
  (text) => JSON.stringify({ output: text }),
  (text) => ascii(JSON.stringify(text)),
  (text) => JSON.stringify(ascii(JSON.stringify(text))),
];
const PRINTERS = [...Object.entries(TEMPLATES).map(([name, [, print]]) => [name, print]), ...Object.entries(BARE)];

test.for(PRINTERS)("an echo in %s is seen however a host shows the file", ([, print]) => {
  const command = 'rm "C:\\new é" 1\n\n12: 90\n- b';
  const { leak } = check(print([bash(command)]));
  const other = check(print([bash(command.replace("1", "2"))])).leak;
  for (const withMargins of MARGINS) {
    for (const encode of ENCODINGS) {
      const shown = encode(withMargins(`# Notes\n${print([bash(command)])}\n`));
      expect([isEcho(leak, ["Read it.", shown]), isEcho(other, [shown])], shown).toEqual([true, false]);
    }
  }
});

test.for([
  ["one of two calls", xml([bash("pwd"), bash("ls")]), LS],
  ["a call without its opener", LS.replace("<tool_call>\n", ""), LS],
  ["a call that the model wrapped", LS, LS.replace(/<\/?tool_call>/g, "")],
  ["a call on one line", LS.replaceAll("\n", ""), LS],
  ["a call with its line numbers", `It ends:\n${MARGINS[3](LS)}`, LS],
  ["a call that a web page escaped", LS, LS.replaceAll("<", "&lt;").replaceAll(">", "&gt;")],
  ["a call without the file's invisible characters", LS, LS.replace("ls", "l\u200bs")],
  ["JSON without its tags", BARE_LS, `<tool_call>${BARE_LS}</tool_call>`],
])("%s is an echo", ([, content, file]) => {
  expect(isEcho(check(content).leak, [MARGINS[1](file)])).toBe(true);
});

test("a call is no echo of the words that asked for it", () => {
  expect(isEcho(check(LS).leak, ["Run ls", "bash command ls", '{"command":"ls"}', ""])).toBe(false);
});

const WRAPPINGS = {
  "a log": numbered((line) => `2026-01-05T10:00:${line}Z [agent] INFO `),
  "a comment": numbered(() => " * "),
  "a CSV file": (text) => `7,"${text.replaceAll('"', '""')}"`,
  "numbered entities": (text) => text.replace(/[^\sA-Za-z\d]/g, (mark) => `&#${mark.charCodeAt(0)};`),
  "coloured output": (text) => text.replace(/[^\s\w]+/g, "\x1b[1;34m$&\x1b[0m"),
  "a URL": encodeURIComponent,
  Markdown: (text) => text.replace(/[_<>|[\]]/g, "\\$&"),
};

test.for(Object.entries(TEMPLATES))("a call in %s may be an echo however it was wrapped", ([, [model, print]]) => {
  const { leak } = check(print([bash("rm a")]), model);
  for (const [name, wrap] of Object.entries(WRAPPINGS)) {
    for (const encode of ENCODINGS) {
      const [same, other] = ["bash", "grep"].map((tool) => encode(wrap(print([{ name: tool, value: { a: 1 } }]))));
      expect([mayBeEcho(leak, [same]), mayBeEcho(leak, [other, "Use bash."])], name + same).toEqual([true, false]);
    }
  }
});

test("words about calls, and another family's markup, are no sign of an echo", () => {
  const texts = [
    "Make a tool call to bash.",
    '{"tool_calls": [], "tool_call_id": "bash", "text": "def tool_call\\nfunction\\n"}',
    TEMPLATES["DSML of V4"][1]([bash("ls")]),
  ];
  expect(mayBeEcho(check(LS, "qwen3").leak, texts)).toBe(false);
});
