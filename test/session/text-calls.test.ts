// Which calls sent as text run, given the conversation and the question that the model was asked.
import { describe, expect, test } from "vitest";
import { createSession, repairToolCallStream } from "../../src/index.ts";
import { APIS, startConversation } from "../entries/proxy/support.ts";
import { createSandbox } from "../support/sandbox.ts";
import { MODEL, startEngine } from "./agents.ts";

const text = { type: "string" };
const TOOLS = [
  { name: "bash", schema: { type: "object", properties: { command: text }, required: ["command"] } },
  { name: "write", schema: { type: "object", properties: { path: text } } },
  { name: "read", schema: { type: "object", properties: { path: text } } },
];
const leak = (name, args) => `<tool_call>\n${JSON.stringify({ name, arguments: args })}\n</tool_call>`;
const [REMOVE, LIST] = ["rm a", "ls"].map((command) => leak("bash", { command }));
const [READ, WRITE] = ["read", "write"].map((name) => leak(name, { path: "a" }));
const FAULTY = leak("bash", {});
const SHOWN = `Waiting for your approval of:\n${REMOVE}`;
const BARE = JSON.stringify({ name: "bash", arguments: { command: "rm a" } });
const LOGGED = '10:02 INFO &#60;tool_call&#62;{"arguments": {"command": "rm a"}, "name": "bash"}';
const thinking = (reasoning) => ({ content: "", reasoning });
const WORDS = { rewritten: "runs", blocked: "sent back", passed: "text" };

async function play(replies, context) {
  const ask = startEngine(createSandbox(), { model: MODEL, tools: TOOLS, promptId: "p", ...context });
  const results = [];
  for (const [at, reply] of replies.entries()) {
    const { action } = await ask({ replyId: `${at}`, ...(typeof reply === "string" ? { content: reply } : reply) });
    results.push(WORDS[action]);
  }
  return results;
}

test.for([
  ["the same call alone", [SHOWN, REMOVE], "runs"],
  ["the same call after reasoning", [SHOWN, `<think>Yes.</think>\n${REMOVE}`], "runs"],
  ["the same call in the reasoning", [thinking(`So.\n${REMOVE}`), thinking(`Again.\n${REMOVE}`)], "runs"],
  ["the same bare JSON", [BARE, BARE], "runs"],
  ["the same calls without the prose between them", [`${LIST}\nThen:\n${REMOVE}`, `${LIST}\n${REMOVE}`], "runs"],
  ["the same call without its made-up result", [`${REMOVE}\nIt is gone.`, REMOVE], "runs"],
  ["a refusal that quotes the call", [SHOWN, `No. I did not mean to run ${REMOVE}`], "text"],
  ["a refusal in the reasoning", [SHOWN, thinking(`I did not mean to run ${REMOVE}`)], "text"],
  ["a second showing", [SHOWN, SHOWN], "text"],
  ["a second showing before a stray closer", [SHOWN, `It would be:\n</think>\n${REMOVE}`], "text"],
  ["another call", [SHOWN, LIST], "text"],
  ["one more call", [SHOWN, `${REMOVE}\n${LIST}`], "text"],
  ["only the last of two calls", [`${LIST}\nThen:\n${REMOVE}`, REMOVE], "text"],
  ["another call after a stall", [SHOWN, "", LIST], "text"],
  ["another call that only reads", [SHOWN, READ], "runs"],
  ["a damaged call", [SHOWN, FAULTY], "text"],
  ["the correction of a lone call", [FAULTY, LIST], "runs"],
  ["the correction of a tool's name", [leak("shell_exec_v2", {}), LIST], "runs"],
  ["a correction after prose", [FAULTY, SHOWN], "sent back"],
  ["a call of another tool in place of a correction", [FAULTY, WRITE], "text"],
  ["the correction of a call that was only shown", [`It would be:\n${FAULTY}`, REMOVE], "text"],
])("the answer to a question is %s", async ([, replies, last]) => {
  expect(await play(replies)).toEqual([...replies.slice(1).map(() => "sent back"), last]);
});

test("with trustTextCalls, another call in the answer runs", async () => {
  expect(await play([`It was ${REMOVE}`, LIST], { config: { trustTextCalls: true } })).toEqual(["sent back", "runs"]);
});

test.for([
  ["a result holds it in another form", { history: [LOGGED] }, "sent back"],
  ["a result holds only another tool's call", { history: [WRITE, "Use bash."] }, "runs"],
  ["the system prompt holds it", { instructions: [`Example:\n${REMOVE}`] }, "text"],
  ["the system prompt holds another call of the tool", { instructions: [`Example:\n${LIST}`] }, "runs"],
  ["it continues a prefill", { prefilled: true }, "sent back"],
])("a reply is only a call, and %s", async ([, context, result]) => {
  expect(await play([REMOVE], context)).toEqual([result]);
});

test("a possible echo runs if it only reads, or once it is confirmed", async () => {
  const history = [LOGGED, leak("read", { path: "b" })];
  expect(await play([READ, REMOVE, REMOVE], { history })).toEqual(["runs", "sent back", "runs"]);
});

test("the continuation of a prefill is no stall", async () => {
  expect(await play(["", "Next:"], { prefilled: true })).toEqual(["text", "text"]);
});

describe.for(Object.keys(APIS))("behind the proxy, in %s", (api) => {
  const EXAMPLE = leak("record", { label: "example" });
  const FIELDS = { messages: "system", responses: "instructions" };

  test("an example in the instructions is text, and other calls run", async () => {
    const turns = [EXAMPLE, EXAMPLE, leak("record", { label: "own" })].map((each) => ({ text: each }));
    const talk = await startConversation(api, turns);
    const prompt = `Write calls like this:\n${EXAMPLE}`;
    const fromField = FIELDS[api] ? await talk.ask({ [FIELDS[api]]: prompt }) : undefined;
    if (api !== "messages") talk.history.unshift({ role: api === "ollama" ? "system" : "developer", content: prompt });
    const more = api === "messages" ? { system: [{ type: "text", text: prompt }] } : {};
    const replies = [fromField ?? (await talk.ask()), await talk.ask(more), await talk.ask(more)];
    expect(replies.map(({ calls }) => calls.length)).toEqual([0, 0, 1]);
    expect(talk.requests).toHaveLength(3);
  });

  test("the continuation of a prefill is not nudged", async () => {
    const talk = await startConversation(api, [{ text: " the steps:" }, { text: "Nudged." }]);
    talk.history.push({ role: "assistant", content: "Here are" });
    expect([(await talk.ask()).text, talk.requests.length]).toEqual([" the steps:", 1]);
  });
});

test("a program's own loop gives its instructions and its prefill", async () => {
  const session = createSession({ tools: TOOLS, model: MODEL, instructions: [`Example: ${REMOVE}`] });
  expect((await session.onReply({ content: REMOVE })).action).toBe("passed");
  expect((await session.onReply({ content: "" }, { prefilled: true })).action).toBe("passed");
  expect((await session.onReply({ content: LIST })).action).toBe("rewritten");
});

test.for([
  ["alone", REMOVE, {}, 1],
  ["after prose", SHOWN, {}, 0],
  ["that a result may have held", REMOVE, { messages: [{ role: "user", content: LOGGED }] }, 0],
  ["that the system prompt holds", REMOVE, { system: REMOVE }, 0],
])("the library's stream, which cannot ask, gets a call %s", async ([, content, request, count]) => {
  const chunks = [
    { type: "text-delta", index: 0, text: content },
    { type: "finish", reason: { kind: "stop" } },
  ];
  const options = { tools: TOOLS, model: MODEL, ...request };
  const out = await Array.fromAsync(repairToolCallStream(ReadableStream.from(chunks), options));
  expect(out.filter(({ block }) => block?.type === "tool-call")).toHaveLength(count);
  expect(out.map((chunk) => chunk.text ?? "").join("")).toBe(count === 0 ? content : "");
});
