import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { checkReply } from "../../../src/engine/check-reply.ts";
import { repairReply } from "../../../src/index.ts";
import { registryFor } from "../../../src/state/config/profiles.ts";
import { DEFAULT_SETTINGS } from "../../../src/state/config/settings.ts";
import { ROOT, readLines } from "../../support/sandbox.ts";
import { anyOf, boolean, closed, integer, object, string, strings } from "../tables.ts";
import { TEMPLATES } from "./templates.ts";

const valuesOf = (outcome) =>
  outcome.calls.map(({ tool, arguments: text }) => ({ name: tool, value: JSON.parse(text) }));

const cases = ["replies", "field"].flatMap((file) => readLines(join(ROOT, `test/cases/${file}.jsonl`)));

test.for(cases.filter((each) => "content" in each))("$id is $expect", (reply) => {
  const outcome = repairReply(reply);
  expect(outcome.status).toBe(reply.expect);
  expect(valuesOf(outcome)).toEqual(reply.calls ?? []);
  if (reply.confirm) expect(outcome.confirm).toBe(true);
  expect(repairReply({ ...reply, config: { disabledRules: ["leaked-call"] } }).status).toBe("valid");

  // A Stop hook has no list of the tools on offer, so it can only ask again.
  const known = reply.tools.map(({ name }) => name);
  const registry = registryFor(DEFAULT_SETTINGS, reply.model, {}, { known, validatorsOf: () => undefined });
  expect(checkReply(reply, registry).status).toBe(reply.expect === "valid" ? "valid" : "rejected");
});

const tools = [
  { name: "bash", schema: closed({ command: string, timeout: integer, tags: strings, quiet: boolean }, ["command"]) },
  { name: "set", schema: object({ value: anyOf(string, integer), size: anyOf({ enum: ["auto"] }, integer) }) },
  { name: "status" },
];
const check = (content, more = {}) => repairReply({ content, tools, model: "qwen3", ...more });
const xml = (name, value) => TEMPLATES["Qwen XML"][1]([{ name, value }]);
const tagged = (json) => `<tool_call>\n${json}\n</tool_call>`;
const LS = xml("bash", { command: "ls" });

test.for([
  ["a name in another case", xml("Bash", { command: "ls" }), '{"command":"ls"}'],
  ["a number where text is wanted", xml("bash", { command: "007" }), '{"command":"007"}'],
  [
    "every digit",
    xml("bash", { command: "a", timeout: "9007199254740993" }),
    '{"command":"a","timeout":9007199254740993}',
  ],
  ["one item for a list", xml("bash", { command: "a", tags: "b" }), '{"command":"a","tags":["b"]}'],
  ["a value that only one branch takes", xml("set", { size: 3 }), '{"size":3}'],
  ["a tool with no schema", xml("status", {}), "{}"],
  ["Windows line ends", LS.replaceAll("\n", "\r\n"), '{"command":"ls"}'],
  ["the token that ends the turn", `${LS}<|im_end|>`, '{"command":"ls"}'],
  [
    "a call after a fenced one",
    `~~~\n${xml("bash", { command: "rm a" })}\n~~~\nwould be wrong.\n${LS}`,
    '{"command":"ls"}',
  ],
  ["a call after a mention", `I use <tool_call> tags.\n${LS}`, '{"command":"ls"}'],
  ["a call after a mention of its closer", `It ends in </tool_call>, always.\n${LS}`, '{"command":"ls"}'],
  ["a call after a mention of an element", `It needs a <pre> element.\n${LS}`, '{"command":"ls"}'],
  ["a call after a quoted element", `Fixing "<pre>" and the <script>\n${LS}`, '{"command":"ls"}'],
  ["a call after an element in code", `Use \`<pre>\` or \`<!--\`.\n${LS}`, '{"command":"ls"}'],
  ["a call after JSON that is none", `{"name": "app", "version": 2}\n${LS}`, '{"command":"ls"}'],
  ["only the call after one that ends the reasoning", `<think>${xml("status", {})}</think>${LS}`, '{"command":"ls"}'],
  ["a call after talk of fences", `Use \`\`\` for code.\n${LS}`, '{"command":"ls"}'],
  ["a call after quoted HTML", `> <br>\n\n${LS}`, '{"command":"ls"}'],
  ["a call after a stray backtick", `It is \`odd.\n${LS}`, '{"command":"ls"}'],
  [
    "a closing tag in a value",
    xml("bash", { command: "echo '</tool_call>' ok" }),
    `{"command":"echo '</tool_call>' ok"}`,
  ],
  [
    "a closing tag in a JSON string",
    tagged('{"name":"bash","arguments":{"command":"a </tool_call> b"}}'),
    '{"command":"a </tool_call> b"}',
  ],
  ["a stray closer after a call", `${LS}\n</function_invocation>`, '{"command":"ls"}'],
  ["a call with neither opener nor closer", "<function=status>\n</function>", "{}"],
  ["a call in doubled wrappers", tagged(LS), '{"command":"ls"}'],
  ["JSON in doubled wrappers", tagged(tagged('{"name":"status"}')), "{}"],
  ["whole JSON with no closer", '<tool_call>\n{"name":"status"}\n', "{}"],
  ["whole JSON with only the token that ends the turn", '<tool_call>{"name":"status"}<|im_end|>', "{}"],
  ["a last value with no closer", LS.replace("</parameter>\n", ""), '{"command":"ls"}'],
  ["arguments before the name", tagged('{"arguments":{"command":"ls"},"name":"bash"}'), '{"command":"ls"}'],
  ["arguments in a string", tagged('{"name":"bash","arguments":"{\\"command\\":\\"ls\\"}"}'), '{"command":"ls"}'],
  ["a slip of syntax", tagged(`{"name": "bash", "arguments": {'command': 'ls',}}`), '{"command":"ls"}'],
])("recovers %s", ([, content, text]) => {
  expect(check(content).calls.map((call) => call.arguments)).toEqual([text]);
});

test.for([
  ["an unknown tool", xml("deploy", {})],
  ["a missing field", xml("bash", {})],
  ["one bad call of two", `${LS}\n${xml("bash", { timeout: "soon" })}`],
  ["a damaged call before a whole one", `<tool_call>\n<function=bash>\ncd a\n</function>\n</tool_call>\n${LS}`],
  ["a whole call before a damaged one", `${LS}\n<name>bash\n<parameter=command>\nls\n</parameter>\n</function>`],
  ["a call after one that lost its opener", `{"arguments": {}}\n</tool_call>\n${LS}`],
  ["a call after a bare one", `{"name": "status", "arguments": {}}\n${LS}`],
  ["two grammars in a row", `${TEMPLATES["MiniMax M2"][1]([{ name: "status", value: {} }])}\n${LS}`],
  ["a second call that only began", `${LS}\n<tool_c`],
  ["a value that may be text or a number", xml("set", { value: 3 })],
  ["an undeclared value of unknown type", xml("set", { other: 3 })],
  ["a key given twice", LS.replace("</function>", "<parameter=command>\nrm a\n</parameter>\n</function>")],
  ["a value that swallows the next field", xml("bash", { command: "ls\n<parameter=timeout>\n5" })],
  ["an unclosed value that may end in a line break", LS.replace("</parameter>", "")],
  ["an unclosed value that ends in a damaged tag", LS.replace("</parameter>", "</param>")],
  ["an unclosed value that holds another call", `${LS.replace("</parameter>\n", "")}\n${xml("status", {})}`],
  ["an unclosed value with only the call's closer", "<function=bash>\n<parameter=command>\nls\n</function>"],
  ["a surplus closer of a value", LS.replace("</function>", "</function>\n</parameter>\n</function>")],
  ["JSON with no closer that lacks a brace", '<tool_call>{"name":"bash","arguments":{"command":"ls"}'],
  ["a call and its made-up result", `${LS}\n<tool_response>\na.txt\n</tool_response>\nThere is one file.`],
  ["a call and its made-up output in a fence", `${LS}\n\`\`\`\na.txt\n\`\`\``],
  ["an element named after the tool", "I will list them.\n\n<bash>\n<command>ls</command>\n</bash>"],
  ["unknown tags around JSON", '[TOOL_REQUEST]{"name": "bash", "arguments": {"command": "ls"}}[END_TOOL_REQUEST]'],
  ["unknown tokens around a Python list", '<|tool_call_start|>[bash(command="ls")]<|tool_call_end|>'],
  ["an unknown tag that names the tool", '<use_tool name="bash">ls</use_tool>'],
  ["a value that holds its own closing tag", xml("bash", { command: "a </parameter> b" })],
  [
    "a whole block in a value that is cut off",
    `<tool_call>\n<function=bash>\n<parameter=command>\n${tagged('{"name":"status"}')}`,
  ],
  ["a key beside the arguments", tagged('{"name":"status","arguments":{},"force":true}')],
  ["JSON that lacks a brace", tagged('{"name":"bash","arguments":{"command":"ls"}')],
  ["a block whose opener is in unclosed inline code", `Like \`${LS}`],
  ["a block whose opener is in a block quote", `> ${LS}`],
  ["a tag where a number is wanted", xml("bash", { command: "ls", timeout: "<tool_call>" })],
  ["only the end of a block", "ls\n</parameter>\n</function>\n</tool_call>"],
  ["a block after a stray backtick", 'It is `odd.<tool_call>{"name":"status"}</tool_call>'],
  [
    "Claude's grammar",
    '<function_calls>\n<invoke name="bash">\n<parameter name="command">ls</parameter>\n</invoke>\n</function_calls>',
  ],
  ["Llama's grammar", '<function=bash>{"command":"ls"}</function>'],
  ["Mistral's grammar", '[TOOL_CALLS]bash[ARGS]{"command":"ls"}'],
  ["gpt-oss's grammar", '<|channel|>commentary to=functions.bash <|constrain|>json<|message|>{"command":"ls"}<|call|>'],
  ["bare JSON after prose", 'Listing.\n{\n  "name": "bash",\n  "parameters": {"command": "ls"}\n}\n'],
  ["a bare list of calls", '[{"type":"function","function":{"name":"bash","arguments":"{}"}}]'],
])("asks again for %s", ([, content]) => {
  const outcome = check(content);
  expect(outcome).toMatchObject({ status: "rejected", calls: [], content });
  expect(outcome.message).toMatch(/^\[tool-repair\] [^<|]*real tool call[^<|]*$/);
});

test.for([
  "[see(below)]",
  "It prints call:foo{a}",
  "[plot(x=1)]",
  '[{"name": "bash"}, {"name": "status"}]',
  "Usage: run [OPTIONS] [ARGS]",
  "<p>Done.</p>\n<s>old</s>",
  '{"name": "Ada", "arguments": {"for": 2}}',
  '{"name": "bash", "version": "5.2"}',
  '{"name": "bash", "arguments": ["-c", "ls"]}',
  '{"name": "bash", "parameters": {"type": "object", "properties": {}}}',
  '```json\n{"name": "bash", "arguments": {"command": "ls"}}\n```',
  "Qwen wraps a call in <tool_call>...</tool_call>",
  "Qwen opens a call with <tool_call>",
  "Qwen wraps a call in <tool_call> and </tool_call>",
  "Qwen wraps a call in <tool_call></tool_call>",
  "<tool_call> opens a call, which ends with </tool_call>",
  "It starts with <function=bash><parameter=command> and then the value follows.",
  "<tool_call>\n<function=NAME>\n<parameter=KEY>\n...\n</function>\n</tool_call>\nThat is the shape.",
  "<function>\n<parameter>x</parameter>\n</function>",
  "All tests pass.\n</tool_call>",
  `${LS}\nLet me know if I should run it.`,
  `${xml("deploy", {})}\nThat is the shape.`,
  '<callout type="note">bash</callout>',
  "<status>green</status>",
  "<|use_tool|>deploy<|done|>",
  "```\n<|use_tool|>bash<|done|>",
  "<tool_call> is what comes before bash, and then </tool_call>",
  "Mistral starts with [TOOL_CALLS] and then {}",
])("leaves the answer %j", (content) => {
  expect(check(content)).toEqual({ status: "valid", calls: [], content });
});

test("reasoning counts only when the reply has no text", () => {
  const reasoning = `Look first.\n${LS}`;
  expect(check("\n", { reasoning })).toMatchObject({
    status: "repaired",
    confirm: true,
    content: "\n",
    reasoning: "Look first.\n",
  });
  expect(check(null, { reasoning }).status).toBe("repaired");
  expect(check("Done.", { reasoning }).status).toBe("valid");
});

test("the rule can be disabled for one model, and is off when no tool is offered", () => {
  const config = { profiles: [{ match: ["coder"], disabledRules: ["leaked-call"] }] };
  expect(check(LS, { config, model: "qwen3-coder" }).status).toBe("valid");
  expect(check(LS, { config }).status).toBe("repaired");
  expect(check(LS, { tools: [] }).status).toBe("valid");
});

test("a rejection names the tool, and says what else is wrong", () => {
  expect(check(xml("Bash", {}))).toMatchObject({
    tool: "bash",
    message: expect.stringContaining("command is missing"),
  });
  expect(check(LS.slice(0, -30)).message).toContain("cut off");
  for (const closed of [LS.replace("</parameter>", ""), "<function=bash>\n<parameter=command>\nls\n</function>"])
    expect(check(closed).message).not.toContain("cut off");
  expect(check('{"name": "bash", "arguments": {"comm', { cutOff: true })).toMatchObject({
    status: "rejected",
    tool: "bash",
  });
  expect(check(xml("deploy", {})).tool).toBeUndefined();
});

test("the time limit of an earlier check does not count against a reply", () => {
  const tags = Array.from({ length: 2000 }, String);
  const content = tagged(JSON.stringify({ name: "bash", arguments: { command: "ls", tags } }));
  expect(check(content).status).toBe("repaired");
  vi.setSystemTime(Date.now() + 60_000);
  onTestFinished(() => vi.useRealTimers());
  expect(check(content).status).toBe("repaired");
});
