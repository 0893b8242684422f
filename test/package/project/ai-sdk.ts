// A user's program. It is compiled and run outside the checkout, with each version of the AI SDK.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, stepCountIs, streamText, tool, wrapLanguageModel } from "ai";
import { createSession } from "tool-repair";
import { repairToolCall, toolRepairMiddleware } from "tool-repair/ai-sdk";
import { z } from "zod";

declare const process: { argv: string[] };

const ran: string[] = [];
const inputSchema = z.object({ files: z.array(z.string()) });
const tools = { stage: tool({ inputSchema, execute: async ({ files }) => ran.push(...files) }) };
const bare = createOpenAICompatible({ name: "local", baseURL: process.argv[2] })("qwen3");
const model = wrapLanguageModel({ model: bare, middleware: toolRepairMiddleware() });
const settings = { tools, prompt: "Go.", stopWhen: stepCountIs(9) };
const repair = repairToolCall({ onOutcome: (outcome, call) => ran.push(`${call?.name} ${outcome.status}`) });

const generated = await generateText({ model, ...settings });
const streamed = await streamText({ model, ...settings }).text;
await generateText({ model: bare, ...settings, experimental_repairToolCall: repair });
await streamText({ model: bare, ...settings, experimental_repairToolCall: repairToolCall() }).text;
// Our option must not cost the tools their types.
const { staticToolCalls } = await generateText({
  model: bare,
  tools,
  prompt: "Go.",
  experimental_repairToolCall: repair,
});
const files: string[][] = staticToolCalls.map(({ input }) => input.files);
const session = createSession({ tools: [{ name: "stage", description: "Stages.", inputSchema }] });
const { input } = await session.beforeCall({ name: "stage", input: { files: "own" } });
console.log(JSON.stringify({ ran, texts: [generated.text, streamed], files, input }));

// @ts-expect-error Fails only if the declarations were found.
export const mistyped = () => toolRepairMiddleware({ config: { mode: "allow" } });
