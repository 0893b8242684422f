// The AI SDK middleware, with the real OpenAI-compatible provider, against a server that fails to parse calls.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, stepCountIs, streamText, tool, wrapLanguageModel } from "ai";
import { describe, expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { toolRepairMiddleware } from "../../../src/entries/library/ai-sdk/index.ts";
import { NOTES } from "../../real-hosts/support/notes.ts";
import { errorsWithCall, errorsWithoutCall } from "../../real-hosts/support/parse-errors.ts";
import { startScriptedModel } from "../../real-hosts/support/scripted-model.ts";

// Of a streamed error this provider drops `failed_generation`, so there the model has to be asked.
const { "groq-event": groqEvent, ...WITH_CALL } = errorsWithCall("record");
const WITHOUT_CALL = { ...errorsWithoutCall("record"), "groq-event": groqEvent };
const valid = (label) => [{ id: label, name: "record", arguments: JSON.stringify({ label }) }];

async function streamed(settings) {
  const errors = [];
  await streamText({ ...settings, onError: ({ error }) => errors.push(error) }).consumeStream();
  if (errors.length > 0) throw errors[0];
}

describe.each([
  ["generateText", generateText],
  ["streamText", streamed],
])("%s", (_name, run) => {
  async function play(turns, config) {
    const server = await startScriptedModel({ turns, text: "", strict: true });
    onTestFinished(server.stop);
    const provider = createOpenAICompatible({ name: "local", baseURL: server.url });
    const model = wrapLanguageModel({ model: provider("qwen3"), middleware: toolRepairMiddleware({ config }) });
    const ran = [];
    const inputSchema = z.object({ label: z.string(), tags: z.array(z.string()).optional() });
    const tools = { record: tool({ inputSchema, execute: ({ label }) => ran.push(label) }) };
    const settings = { model, tools, prompt: "Go.", stopWhen: stepCountIs(20), maxRetries: 0 };
    const error = await run(settings).then(
      () => undefined,
      (thrown) => thrown,
    );
    return { ran, error, heard: server.requests.map(({ history }) => history.at(-1).text) };
  }

  test("a call that the error holds runs, with no further request", async () => {
    const { ran, error, heard } = await play(Object.values(WITH_CALL));
    expect([ran, error, heard.length]).toEqual([Object.keys(WITH_CALL), undefined, 4]);
  });

  test("after any other parse error the model is told, and asked again", async () => {
    const labels = Object.keys(WITHOUT_CALL).filter((label) => run === streamed || label !== "groq-event");
    const { ran, error, heard } = await play(labels.flatMap((label) => [WITHOUT_CALL[label], valid(label)]));
    expect([ran, error]).toEqual([labels, undefined]);
    expect(heard.filter((text) => NOTES.parseError.test(text))).toHaveLength(labels.length);
  });

  test.each(["peg-status", "peg-event"])("after the last try the caller gets the error: %s", async (label) => {
    const { error, heard } = await play(Array(4).fill(WITHOUT_CALL[label]));
    expect([error.message ?? error, heard.length]).toEqual([expect.stringContaining("peg-native"), 3]);
  });

  test("another error passes, and so does a parse error once the rule is disabled", async () => {
    const plays = [
      await play([{ status: 500 }]),
      await play([WITH_CALL["groq-status"]], { disabledRules: ["parse-error"] }),
    ];
    expect(plays.map(({ error, heard }) => [error.statusCode, heard.length])).toEqual([
      [500, 1],
      [400, 1],
    ]);
  });
});
