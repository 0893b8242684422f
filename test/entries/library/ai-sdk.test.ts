// The real AI SDK and its OpenAI-compatible provider, against the scripted model.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import {
  convertToModelMessages,
  generateText,
  Output,
  readUIMessageStream,
  stepCountIs,
  streamText,
  tool,
  wrapLanguageModel,
} from "ai";
import { convertArrayToReadableStream, MockLanguageModelV3 } from "ai/test";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import * as z from "zod";
import { repairToolCall, toolRepairMiddleware } from "../../../src/entries/library/ai-sdk/index.ts";
import { startScriptedModel } from "../../real-hosts/support/scripted-model.ts";

const LEAK = '<tool_call>\n{"name": "stage", "arguments": {"files": ["a"]}}\n</tool_call>';
const call = (text, name = "stage", id = "c1") => ({ id, name, arguments: text });
const GOOD = call('{"files":["a"]}');
const CUT_OFF = { calls: [call('{"files":["a')], cutOff: true };
const BUSY = { status: 429, headers: { "retry-after-ms": "1" } };
const RAN = [{ files: ["a"] }];
const lastHeard = (request) => request.history.at(-1).text;

async function streamed(settings) {
  const errors = [];
  const result = streamText({ ...settings, onError: ({ error }) => errors.push(error) });
  const parts = await Array.fromAsync(result.fullStream);
  if (errors.length > 0) throw errors[0];
  return { parts, text: await result.text, steps: await result.steps, finishReason: await result.finishReason };
}

async function play(run, turns, { middleware = toolRepairMiddleware(), fetch, ...settings } = {}) {
  const server = await startScriptedModel({ turns, text: "", strict: true });
  onTestFinished(server.stop);
  const provider = createOpenAICompatible({ name: "local", baseURL: server.url, includeUsage: true, fetch });
  const ran = [];
  const inputSchema = z.object({ files: z.array(z.string()), depth: z.coerce.boolean().optional() });
  const tools = { stage: tool({ inputSchema, execute: (input) => ran.push(input) && { staged: true } }) };
  const model = wrapLanguageModel({ model: provider("qwen3"), middleware });
  const result = await run({ model, tools, prompt: "Go.", stopWhen: stepCountIs(20), maxRetries: 0, ...settings });
  const { text, steps, finishReason, parts } = result;
  return { text, steps, finishReason, parts, ran, requests: server.requests };
}

describe.each([
  ["generateText", generateText],
  ["streamText", streamed],
])("%s", (_name, run) => {
  test("a conversation with no fault is the same as without us", async () => {
    const turns = [
      { reasoning: "Hm.", text: "First <b>this</b>.", calls: [GOOD] },
      { text: `Like \`${LEAK.replaceAll("\n", "")}\`.` },
    ];
    const [bare, wrapped] = [await play(run, turns, { middleware: [] }), await play(run, turns)];
    const seen = ({ requests, steps }) => [
      requests.map(({ messages }) => messages),
      steps.map(({ content }) => content),
    ];
    expect(seen(wrapped)).toEqual(seen(bare));
    expect(wrapped.ran).toEqual(RAN);
  });

  test("a name and arguments are repaired, and the model is told once", async () => {
    const outcomes = [];
    const middleware = toolRepairMiddleware({ onOutcome: ({ status }, sent) => outcomes.push([status, sent.name]) });
    const sloppy = [call("{files: 'a'}", "Stage")];
    const { ran, requests } = await play(run, [sloppy, sloppy], { middleware });
    expect(ran).toEqual([...RAN, ...RAN]);
    expect(outcomes).toEqual([
      ["repaired", "Stage"],
      ["repaired", "Stage"],
    ]);
    const results = requests[2].history.filter(({ kind }) => kind === "result").map(({ text }) => text);
    expect(results).toEqual([expect.stringMatching(/^\{"staged":true\}\n\n\[tool-repair\] /), '{"staged":true}']);
    expect(requests[2].messages.slice(0, 3)).toEqual(requests[1].messages);
  });

  test("calls that share an id each get their own", async () => {
    const { ran, steps } = await play(run, [[GOOD, call('{"files":"b"}')]]);
    expect(ran).toEqual([...RAN, { files: ["b"] }]);
    expect(new Set(steps[0].toolCalls.map(({ toolCallId }) => toolCallId)).size).toBe(2);
  });

  test("a value that the tool's own schema coerces is not stopped", async () => {
    const { ran, requests } = await play(run, [[call('{"files":["a"],"depth":"deep"}')]]);
    expect([ran, requests.length]).toEqual([[{ files: ["a"], depth: true }], 2]);
  });

  test("a call that the SDK refuses gets our note beside its error", async () => {
    expect(lastHeard((await play(run, [[call("{}")]])).requests[1])).toMatch(/Invalid input.*\[tool-repair\].*files/s);
  });

  test.each([
    [{ text: LEAK }, 1],
    [{ reasoning: `I will.\n${LEAK}` }, 2],
  ])("the leak %j runs on try %i", async (turn, tries) => {
    const { ran, steps, requests } = await play(run, Array(tries).fill({ ...turn, pieceSize: 3 }));
    expect([ran, steps[0].text, steps[0].finishReason, requests.length]).toEqual([RAN, "", "tool-calls", tries + 1]);
  });

  test("the continuation of a prefill is not nudged", async () => {
    const messages = [
      { role: "user", content: "Go." },
      { role: "assistant", content: "Here are" },
    ];
    const { text, requests } = await play(run, [{ text: " the steps:" }], { prompt: undefined, messages });
    expect([text, requests.length]).toEqual([" the steps:", 1]);
  });

  test("a leak after prose is asked about, and runs only if it comes again", async () => {
    const leak = { text: `Like this.\n${LEAK}`, pieceSize: 5 };
    const meant = await play(run, [leak, { text: LEAK }]);
    expect([meant.ran, meant.steps[0].text.trim()]).toEqual([RAN, "Like this."]);
    expect(meant.requests[1].history.slice(1)).toMatchObject([
      { text: leak.text },
      { kind: "heard", text: expect.stringContaining("[tool-repair]") },
    ]);
    const shown = await play(run, [leak, { text: "Only an example." }]);
    expect([shown.ran, shown.text]).toEqual([[], `${leak.text}\n\nOnly an example.`]);
  });

  test.each([
    ["an echo", { prompt: `Repeat: ${LEAK}` }],
    ["an echo of the system prompt", { system: `Example: ${LEAK}` }],
    ["a call that toolChoice forbids", { toolChoice: "none" }],
    ["a leak in observe", { middleware: toolRepairMiddleware({ config: { mode: "observe" } }) }],
  ])("%s stays text", async (_what, settings) => {
    const { ran, text, requests } = await play(run, [{ text: LEAK }], settings);
    expect([ran, text, requests.length]).toEqual([[], LEAK, 1]);
  });

  test("structured output is not taken for a call", async () => {
    const json = '{"name": "stage", "arguments": {"files": ["a"]}}';
    const { ran, text, requests } = await play(run, [{ text: json }], { output: Output.json() });
    expect([ran, text, requests.length]).toEqual([[], json, 1]);
  });

  test("prose is never put before structured output: the SDK refuses the call itself", async () => {
    const turns = [{ text: "Staging.", calls: [call('{"files":["a')] }, { text: '{"ok":false}' }];
    const { ran, text } = await play(run, turns, { output: Output.json() });
    expect([ran, text]).toEqual([[], '{"ok":false}']);
  });

  test("an echo of a tool's result stays text", async () => {
    const tools = { stage: tool({ inputSchema: z.object({ files: z.array(z.string()) }), execute: () => ({ LEAK }) }) };
    const { text, requests } = await play(run, [[GOOD], { text: LEAK }], { tools });
    expect([text, requests.length]).toEqual([LEAK, 2]);
  });

  test("a tool that is not on offer is asked about within the step", async () => {
    const { ran, requests } = await play(run, [[call("{}", "deploy")], [GOOD]], { stopWhen: stepCountIs(1) });
    expect([ran, lastHeard(requests[1])]).toEqual([RAN, expect.stringContaining("deploy did not run")]);
  });

  test("a stall is nudged within its step, with no empty message, and the output is counted twice", async () => {
    const { ran, steps, requests } = await play(run, [{ reasoning: "Hm." }, [GOOD]]);
    expect([ran, steps.length]).toEqual([RAN, 2]);
    expect(steps[0].usage).toMatchObject({ inputTokens: 1, outputTokens: 2 });
    expect(requests[1].messages[1]).toMatchObject({
      role: "assistant",
      content: "(no reply)",
      reasoning_content: "Hm.",
    });
  });

  test("a second stall ends the step, and there are five nudges between two user messages", async () => {
    expect((await play(run, [{ text: "Now:" }, { text: "" }, [GOOD]])).requests).toHaveLength(2);
    const turns = Array.from({ length: 8 }, (_, at) => [{ text: "" }, [call(`{"files":["${at}"]}`)]]).flat();
    expect((await play(run, turns)).ran).toHaveLength(5);
  });

  test("the third equal result gets a note", async () => {
    const { requests } = await play(run, [[GOOD], [GOOD], [GOOD]]);
    expect(requests.slice(1).map((request) => lastHeard(request).includes("3 times"))).toEqual([false, false, true]);
  });

  test("a call that a gateway closed at the token limit is sent back", async () => {
    const { ran, requests } = await play(run, [{ calls: [call('{"files":["ha"]}')], cutOff: true }, [GOOD]]);
    expect(ran).toEqual(RAN);
    expect(lastHeard(requests[1])).toContain("token limit");
  });

  test("no call of a reply goes out if one is stopped, and the model is told of each", async () => {
    const both = { calls: [call('{"files":["first"]}', "stage", "c0"), ...CUT_OFF.calls], cutOff: true };
    const { ran, steps, parts = [], requests } = await play(run, [both, [GOOD]]);
    expect([ran, steps[0].toolCalls.length]).toEqual([RAN, 1]);
    expect(JSON.stringify(parts.filter(({ type }) => type.startsWith("tool")))).not.toContain("c0");
    expect(requests[1].history.slice(2)).toMatchObject([
      { id: "c0" },
      { id: "c1", arguments: "{}" },
      { id: "c0", text: expect.stringContaining("none of them ran") },
      { id: "c1", text: expect.stringContaining("stage did not run") },
    ]);
  });

  test("after two tries the step ends as text", async () => {
    const { ran, text, finishReason, requests } = await play(run, Array(5).fill([call('{"files":["a')]));
    expect([ran, requests.length, finishReason]).toEqual([[], 3, "stop"]);
    expect(text).toMatch(/^\[tool-repair\] No call of this reply ran/);
  });

  test("if a nudge fails the first reply stands, and if a stopped call's retry fails the SDK gets the error", async () => {
    expect((await play(run, [{ text: "Here:" }, BUSY])).text).toBe("Here:");
    await expect(play(run, [CUT_OFF, BUSY, BUSY, BUSY])).rejects.toMatchObject({ statusCode: 429 });
    await expect(play(run, [CUT_OFF, { status: 400 }])).rejects.toMatchObject({ statusCode: 400 });
  });

  test("a task that gets over a 429 and a 500 without us does so with us", async () => {
    const turns = [CUT_OFF, BUSY, { ...BUSY, status: 500 }, [GOOD]];
    const bare = [{ calls: [call('{"files":["a')] }, ...turns.slice(1)];
    expect((await play(run, bare, { maxRetries: 2, middleware: [] })).ran).toEqual(RAN);
    expect((await play(run, turns, { maxRetries: 2 })).ran).toEqual(RAN);
  });

  test("a reply that ends at the caller's own small limit is not nudged", async () => {
    const turns = [{ reasoning: "Hm.", cutOff: true }];
    expect((await play(run, turns, { maxOutputTokens: 200 })).requests).toHaveLength(1);
    expect((await play(run, turns, { maxOutputTokens: 32_000 })).requests).toHaveLength(2);
  });

  test("a name that strict providers refuse is not sent back", async () => {
    const { ran, requests } = await play(run, [[call("{}", "deploy it now")], [GOOD]]);
    expect([ran, requests[1].messages[1].tool_calls[0].function.name]).toEqual([RAN, "deploy_it_now"]);
  });

  test.each(["text", "reasoning"])("%s that runs away is not sent back", async (field) => {
    const runaway = { [field]: "Let me check that again. ".repeat(1000), pieceSize: 500, cutOff: true };
    const { ran, text, steps, requests } = await play(run, [runaway, [GOOD]]);
    expect([ran, text]).toEqual([RAN, "Done."]);
    expect(JSON.stringify(requests[1].messages).length).toBeLessThan(500);
    if (run === streamed) expect(steps[0].content[0].text.length).toBeLessThan(11_000);
  });

  test("an abort during our own request ends the run", async () => {
    const controller = new AbortController();
    const abort = () => {
      controller.abort();
      return [GOOD];
    };
    const played = play(run, [CUT_OFF, abort], { abortSignal: controller.signal });
    await expect(played).rejects.toThrow(/abort/i);
  });

  test("conversations that share the middleware share no block and no note", async () => {
    const middleware = toolRepairMiddleware();
    const dryRun = [call('{"files":["a"],"dry_run":true}')];
    const scripts = [[dryRun], [dryRun], [dryRun, dryRun], [[call('{"files":"a"}')]], [[GOOD]]];
    const played = await Promise.all(scripts.map((turns) => play(run, turns, { middleware })));
    expect(played.map(({ ran }) => ran.length)).toEqual([0, 0, 1, 1, 1]);
    expect(played.slice(3).map(({ requests }) => lastHeard(requests[1]).includes("[tool-repair]"))).toEqual([
      true,
      false,
    ]);
  });

  test("a call that the provider runs is untouched, and its reply is no stall", async () => {
    const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
    const ids = { toolCallId: "p", toolName: "Stage", providerExecuted: true, dynamic: true };
    const content = [
      { type: "tool-call", ...ids, input: '{"files":"a"}' },
      { type: "tool-result", ...ids, result: "ok" },
    ];
    const finish = { finishReason: { unified: "stop" }, usage };
    const inner = new MockLanguageModelV3({
      doGenerate: async () => ({ content, ...finish, warnings: [] }),
      doStream: async () => ({ stream: convertArrayToReadableStream([...content, { type: "finish", ...finish }]) }),
    });
    const { steps } = await play(run, [], {
      model: wrapLanguageModel({ model: inner, middleware: toolRepairMiddleware() }),
    });
    expect(steps[0].toolCalls).toMatchObject([{ toolName: "Stage", input: { files: "a" } }]);
    expect(inner.doGenerateCalls.length + inner.doStreamCalls.length).toBe(1);
  });

  test("a reply that is sent back keeps the provider's own call, its result and the reasoning's signature", async () => {
    const ids = { toolCallId: "p", toolName: "search", providerExecuted: true, dynamic: true };
    const providerMetadata = { any: { signature: "s" } };
    const calls = [
      { type: "tool-call", ...ids, input: "{}" },
      { type: "tool-result", ...ids, result: "found" },
      { type: "tool-call", toolCallId: "c", toolName: "stage", input: '{"files":["a' },
    ];
    const thought = [
      { type: "reasoning-start", id: "r" },
      { type: "reasoning-delta", id: "r", delta: "Hm." },
      { type: "reasoning-end", id: "r", providerMetadata },
    ];
    const prompts = [];
    const finish = { finishReason: { unified: "stop" }, usage: { inputTokens: {}, outputTokens: {} } };
    const reply = ({ prompt }, first) => (prompts.push(prompt) === 1 ? [...first, ...calls] : calls.slice(0, 2));
    const inner = new MockLanguageModelV3({
      doGenerate: async (params) => ({
        content: reply(params, [{ type: "reasoning", text: "Hm.", providerMetadata }]),
        ...finish,
        warnings: [],
      }),
      doStream: async (params) => ({
        stream: convertArrayToReadableStream([...reply(params, thought), { type: "finish", ...finish }]),
      }),
    });
    await play(run, [], { model: wrapLanguageModel({ model: inner, middleware: toolRepairMiddleware() }) });
    expect(prompts[1].slice(1).map(({ content }) => content)).toMatchObject([
      [
        { text: "Hm.", providerOptions: providerMetadata },
        { providerExecuted: true },
        { output: { value: "found" } },
        { toolCallId: "c" },
      ],
      [{ toolCallId: "c", output: { type: "error-text" } }],
    ]);
  });

  test("repairToolCall repairs what it safely can, and leaves the rest to the SDK", async () => {
    const turns = [[call("{files: 'a'}", "Stage")], [call('{"files":["a')], [call("{}", "deploy")]];
    const { ran, steps } = await play(run, turns, { middleware: [], experimental_repairToolCall: repairToolCall() });
    expect(ran).toEqual(RAN);
    expect(steps.slice(1, 3).map(({ toolCalls }) => toolCalls[0].error.name)).toEqual([
      "AI_InvalidToolInputError",
      "AI_NoSuchToolError",
    ]);
  });
});

test("an abort ends the wait before a retry is sent again", async () => {
  const controller = new AbortController();
  let requests = 0;
  const busyOnSecond = (...args) => {
    if (++requests !== 2) return fetch(...args);
    setTimeout(() => controller.abort(), 20);
    return new Response("{}", { status: 429, headers: { "retry-after": "60" } });
  };
  const played = play(streamed, [CUT_OFF], { fetch: busyOnSecond, abortSignal: controller.signal });
  await expect(played).rejects.toThrow(/abort/i);
  expect(requests).toBe(2);
});

test("a streamed reply to our own request that breaks off leaves no trace", async () => {
  expect((await play(streamed, [{ text: "Here:" }, { text: "Half", drop: true }])).text).toBe("Here:");
});

test("text goes out while the model still writes, and cancelling reaches the model's stream", async () => {
  const cancel = vi.fn();
  const stream = new ReadableStream({
    start: (controller) => controller.enqueue({ type: "text-delta", id: "t", delta: "Hello there" }),
    cancel,
  });
  const model = wrapLanguageModel({
    model: new MockLanguageModelV3({ doStream: { stream } }),
    middleware: toolRepairMiddleware(),
  });
  const reader = (
    await model.doStream({ prompt: [], tools: [{ type: "function", name: "stage", inputSchema: {} }] })
  ).stream.getReader();
  expect((await reader.read()).value.delta).toBe("Hello there");
  await reader.cancel();
  expect(cancel).toHaveBeenCalledOnce();
});

test("a retry keeps the SDK's timer between chunks quiet only for as long as the model writes", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const finish = { type: "finish", finishReason: { unified: "stop" }, usage: { inputTokens: {}, outputTokens: {} } };
  let retry;
  const streams = [convertArrayToReadableStream([finish]), new ReadableStream({ start: (each) => (retry = each) })];
  const model = wrapLanguageModel({
    model: new MockLanguageModelV3({ doStream: async () => ({ stream: streams.shift() }) }),
    middleware: toolRepairMiddleware(),
  });
  const { stream } = await model.doStream({ prompt: [], tools: [{ type: "function", name: "a", inputSchema: {} }] });
  const types = [];
  const reading = stream.pipeTo(new WritableStream({ write: ({ type }) => void types.push(type) }));

  await vi.advanceTimersByTimeAsync(5000);
  expect(types).toEqual([]);
  retry.enqueue({ type: "text-delta", id: "t", delta: "Done." });
  await vi.advanceTimersByTimeAsync(5000);
  expect(types).toEqual(["raw"]);
  retry.enqueue(finish);
  retry.close();
  await reading;
  expect(types).toEqual(["raw", "text-delta", "finish"]);
});

test("a chat's UI sees only whole, repaired calls, and its stored messages carry the note", async () => {
  let message;
  const asChat = async (settings) => {
    const stream = streamText(settings).toUIMessageStream();
    message = (await Array.fromAsync(readUIMessageStream({ stream, terminateOnError: true }))).at(-1);
    return {};
  };
  await play(asChat, [{ ...CUT_OFF, text: "First." }, [call("{files: 'a'}", "Stage")]], { stopWhen: stepCountIs(1) });
  expect(message.parts.slice(1)).toMatchObject([
    { type: "text", text: "First.", state: "done" },
    { type: "tool-stage", input: RAN[0], state: "output-available" },
  ]);
  const stored = await convertToModelMessages(JSON.parse(JSON.stringify([message])));
  const { requests } = await play(generateText, [], { prompt: [{ role: "user", content: "Go." }, ...stored] });
  expect(lastHeard(requests[0])).toContain("[tool-repair]");
});
