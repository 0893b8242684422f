// Copies of one call, in the entries other than the proxy.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, stepCountIs, streamText, tool, wrapLanguageModel } from "ai";
import { expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { PluginClient } from "../../src/entries/jsonl/plugin-client.ts";
import { toolRepairMiddleware } from "../../src/entries/library/ai-sdk/index.ts";
import { chatStreamCodec } from "../../src/formats/chat/codec.ts";
import { createSession } from "../../src/index.ts";
import { chatStream, chunk, piece, relayed } from "../formats/support.ts";
import { startScriptedModel } from "../real-hosts/support/scripted-model.ts";
import { createSandbox, toLines } from "../support/sandbox.ts";

const schema = z.object({ key: z.string() });
const DOWN = '{"key":"down"}';
const presses = (count) => Array.from({ length: count }, (_, at) => ({ id: `c${at}`, name: "press", arguments: DOWN }));

test.each([
  ["generateText", generateText],
  ["streamText", (settings) => streamText(settings).consumeStream()],
])("in %s ten copies run once, the result says so, and the same reply again runs whole", async (_name, run) => {
  const server = await startScriptedModel({ turns: [presses(10), presses(10)], strict: true });
  onTestFinished(server.stop);
  const provider = createOpenAICompatible({ name: "local", baseURL: server.url });
  const model = wrapLanguageModel({ model: provider("qwen3"), middleware: toolRepairMiddleware() });
  let ran = 0;
  const tools = { press: tool({ inputSchema: schema, execute: () => `press ${++ran}` }) };
  await run({ model, tools, prompt: "Go.", stopWhen: stepCountIs(5), maxRetries: 0 });
  expect(ran).toBe(11);
  expect(server.requests[1].history.at(-1).text).toMatch(/^press 1\n\n.*10 times, and it ran once/);
});

test("an own loop is told to run only the first, unless the copies are few or come again", async () => {
  const session = createSession({ tools: [{ name: "press", schema }] });
  const running = async (count, request) =>
    (await session.onReply({ calls: presses(count) }, request)).calls.filter(({ action }) => action === "passed")
      .length;
  expect([await running(3), await running(3, { singleCall: true }), await running(12)]).toEqual([3, 1, 12]);
  session.onUserMessage("Another task.");
  expect(await running(12)).toBe(1);
});

test("a plugin blocks the later copies, and lets them run when the model sends them again", async () => {
  const sandbox = createSandbox();
  const ask = async (line) => JSON.parse((await sandbox.cli(["repair"], { input: toLines([line]) })).stdout);
  const client = new PluginClient({ ask }, "pi", "s");
  const tools = [{ name: "press", schema: { type: "object" } }];
  const stream = chatStream([
    ...[0, 1, 2].map((at) => chunk(piece(at, `c${at}`, DOWN, "press"))),
    chunk({}, "tool_calls"),
  ]);
  async function reasons(replyId) {
    const context = () => ({ tools, replyId, singleCall: true, defaultMode: "assist" });
    const callbacks = client.callbacksFor({ context, showNotice() {} });
    expect(await relayed(stream, chatStreamCodec(), callbacks)).toBe(stream);
    return ["c0", "c1", "c2"].map((id) => client.blockReason(id));
  }
  const blocked = expect.stringContaining("It is a copy of an earlier call");
  expect(await reasons("first")).toEqual([undefined, blocked, blocked]);
  expect(await reasons("first")).toEqual([undefined, blocked, blocked]);
  expect(await reasons("second")).toEqual([undefined, undefined, undefined]);
});
