import { join } from "node:path";
import { expect, test } from "vitest";
import { checkReply } from "../../../src/engine/check-reply.ts";
import { repairReply } from "../../../src/index.ts";
import { registryFor } from "../../../src/state/config/profiles.ts";
import { DEFAULT_SETTINGS } from "../../../src/state/config/settings.ts";
import { ROOT, readLines } from "../../support/sandbox.ts";

const check = (content, more = {}) => repairReply({ content, tools: [{ name: "read" }], ...more });

test.for(readLines(join(ROOT, "test/cases/endings.jsonl")))("$id: stalled is $stalled", (reply) => {
  const ordinary = { status: "valid", calls: [], content: reply.content };
  const nudge = { stalled: true, message: expect.stringMatching(/^\[tool-repair\] .*Automatic.*approves nothing.*$/) };
  expect(repairReply(reply)).toMatchObject({ ...ordinary, ...(reply.stalled && nudge) });
  expect("stalled" in repairReply(reply)).toBe(reply.stalled);
  expect(repairReply({ ...reply, config: { disabledRules: ["stall"] } })).toEqual(ordinary);
});

test.for([
  ["<|im_end|>", "empty"],
  ["\n<｜end▁of▁sentence｜>\n", "empty"],
  ["<think>Look at it.</think>\n\n", "reasoning"],
  ["<think>Look at it.", "reasoning"],
  ["Look at it.\n</think>", "reasoning"],
  ["<|channel>thought\nLook.<channel|><turn|>", "reasoning"],
  ["<|channel|>analysis<|message|>Look.<|end|><|start|>assistant<|channel|>final<|message|>", "reasoning"],
  ["<think>a</think>Now the tests:<|im_end|>", "colon"],
  ["</parameter>\n</function>\n</tool_call>", "empty"],
  ["\ufeff\u2060\u00ad\u200d", "empty"],
  ["<think>Look at it.</think>\u200b</tool_call>", "reasoning"],
  ["_Next:_ ", "colon"],
  ["Let me check your config:", "colon"],
  ["Is it the cache?\n\nI will clear it first:", "colon"],
  ["Type errors remain. Fixing the `a?.b` chain:", "colon"],
  ["Now I run test:unit:", "colon"],
  ["Look at app.ts:12:", "colon"],
  ["Steps:\n\n    - first:", "colon"],
])("%j is a stall", ([content, kind]) => {
  const registry = registryFor(DEFAULT_SETTINGS, undefined, {}, { offered: ["read"], validatorsOf: () => undefined });
  expect(checkReply({ content }, registry).stall).toBe(kind);
});

test.for([
  "<think>So:</think>Done.",
  "Reasoning ends at </think>",
  "It is `</think>`",
  "Reasoning is wrapped in <think>.",
  "**Done :white_check_mark:**",
  "完成:+1::tada:",
  "The key is `name:`",
  "Allowed origins:*",
  "Date: ____",
  "Date:__",
  "Name: ____\nHome address:",
  "Password:",
  "The scheme must be https:",
  "Delete it? Reply yes or no:",
  "I need the key. Paste it here:",
  "**Please pick one:**",
  "Waiting for your approval of:",
  "Which branch do you mean:",
  "请输入密码：",
  "👍",
  "It is 5.\n</thinking>",
  "```yaml\njobs:\n```",
])("%j is an answer", (content) => {
  expect(check(content)).toEqual({ status: "valid", calls: [], content });
});

test("a stray closing tag after an answer ends no reasoning where the server has taken that out", () => {
  expect(check("It is 5.\n</think>", { reasoning: "Add them." }).stalled).toBeUndefined();
});

test("a reply that used up the token limit is a stall only if it says nothing", () => {
  const cut = (content) => check(content, { cutOff: true }).message;
  for (const content of [
    "",
    "<think>Wait, what if",
    `So. ${"Let me check the file again. ".repeat(9)}Let m`,
    "!".repeat(400),
  ])
    expect(cut(content)).toMatch(/be brief/);
  const rows = Array.from({ length: 200 }, (_, row) => `| ${row} | passed |\n`).join("");
  for (const content of [rows, "The causes are:", `Title\n${"=".repeat(80)}`]) expect(cut(content)).toBeUndefined();
});

test("a call sent as text is no stall, even where it is not recovered", () => {
  const reasoning = '<tool_call>{"name":"read"}</tool_call>';
  expect(check("<|im_end|>", { reasoning })).toMatchObject({ status: "repaired", reasoning: "" });
  for (const more of [{ cutOff: true }, { config: { disabledRules: ["leaked-call"] } }])
    expect(check("", { reasoning, ...more }).stalled).toBeUndefined();
});
