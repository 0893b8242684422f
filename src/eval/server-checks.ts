// Finds out, in a few requests, whether a server is set up for tool calls.

import { CHAT_EVENTS } from "../formats/byte-stream.ts";
import { openAiChat } from "../formats/chat/format.ts";
import { parseData } from "../formats/json.ts";
import type { Check } from "../install/wiring.ts";
import { canonicalText, tryParse } from "../util/values.ts";
import {
  assistantMessage,
  type ChatResponse,
  type ChatTool,
  type Completion,
  errorIn,
  listOfModels,
  type ModelServer,
  replyIn,
  resultMessage,
} from "./model-server.ts";

/** Two to choose the model, three for the checks, two to compare a prompt's length, and two for refused sampling settings. */
export const MOST_CHECK_REQUESTS = 9;

/** The question does not name the tool, so a model that names it has been shown it. */
const TOOL_NAME = "fetch_locker_code";
const QUESTION = [{ role: "user", content: "What is the code of locker 12? Use your tool to look it up." }];
const TOOLS: ChatTool[] = [
  {
    type: "function",
    function: {
      name: TOOL_NAME,
      description: "Looks up the code that opens a locker.",
      parameters: { type: "object", properties: { locker: { type: "integer" } }, required: ["locker"] },
    },
  },
];
const CODE = "7342";
/** The tool's definition takes several times as many tokens. */
const FEWEST_TOKENS_FOR_TOOL = 10;

function remedyOn(vllm: string, sglang: string, llamaCpp: string, ollama: string): string {
  return [`vLLM: ${vllm}`, `SGLang: ${sglang}`, `llama.cpp: ${llamaCpp}`, `Ollama: ${ollama}`].join("\n");
}

const REMEDIES = {
  tools: remedyOn(
    "add --enable-auto-tool-choice --tool-call-parser NAME, and a --chat-template that has tools.",
    "add --tool-call-parser NAME, and a --chat-template that has tools.",
    "add --jinja, and a --chat-template-file that has tools.",
    "use a model for which `ollama show` lists tools, or add .Tools to its TEMPLATE.",
  ),
  parser: remedyOn(
    "add --enable-auto-tool-choice, and the --tool-call-parser of the model's family.",
    "add the --tool-call-parser of the model's family.",
    "add --jinja, and leave out --skip-chat-parsing.",
    "give the model's Modelfile the RENDERER and PARSER of its family, or a TEMPLATE that has .ToolCalls.",
  ),
  streaming: remedyOn(
    "upgrade, and check that --tool-call-parser and --reasoning-parser are those of the model's family.",
    "upgrade, and check that --tool-call-parser and --reasoning-parser are those of the model's family.",
    "upgrade, and add --jinja.",
    "upgrade to 0.8 or later. On any server, a client can send `stream: false` meanwhile.",
  ),
  results: remedyOn(
    "give a --chat-template that handles the role `tool`.",
    "give a --chat-template that handles the role `tool`.",
    "add --jinja, and a --chat-template-file that handles the role `tool`.",
    "give the model a TEMPLATE that handles the role `tool`.",
  ),
};

function finding(name: keyof typeof REMEDIES, status: Check["status"], detail: string): Check {
  return { name, status, detail, ...(status !== "ok" && { remedy: REMEDIES[name] }) };
}

async function askWithTools(server: ModelServer): Promise<ChatResponse> {
  const response = await server.chat(server.bodyOf(QUESTION, TOOLS));
  return server.dropRefusedSampling(response) ? askWithTools(server) : response;
}

/** For a first request that was refused. Throws unless it was the tools that the server refused. */
async function blameTools(refusal: ChatResponse, server: ModelServer): Promise<Check> {
  const withoutTools = await server.chat(server.bodyOf(QUESTION));
  if (replyIn(withoutTools)) return finding("tools", "fail", `a request with tools is refused (${errorIn(refusal)})`);
  throw new Error(`${server.name}/chat/completions gives no reply of "${server.model}" (${errorIn(withoutTools)})`);
}

async function checkTools(reply: Completion, server: ModelServer): Promise<Check> {
  if (reply.calls.length > 0 || reply.text.includes(TOOL_NAME)) return finding("tools", "ok", "they reach the model");
  const withoutTools = replyIn(await server.chat(server.bodyOf(QUESTION)));
  if (!withoutTools?.inputTokens)
    return finding("tools", "warn", "the model did not name its tool, so the server may have left the tools out");
  return reply.inputTokens - withoutTools.inputTokens < FEWEST_TOKENS_FOR_TOOL
    ? finding("tools", "fail", "they do not reach the model: the prompt is as long without them")
    : finding("tools", "ok", "they are in the model's prompt");
}

/** The tool's name is followed by its argument in every family's markup, and seldom in prose. */
const CALL_AS_TEXT = new RegExp(String.raw`${TOOL_NAME}[^]*\blocker["'<>=:]`);

function checkParser({ calls, text }: Completion): Check {
  if (calls.length > 0) return finding("parser", "ok", "it is on: the model's call came as a call");
  return CALL_AS_TEXT.test(text)
    ? finding("parser", "fail", "it is off, or is not the model's: the model's call came as text")
    : finding("parser", "warn", "cannot tell whether it is on: the model made no call");
}

/** Joins a stream's events by their indexes, as most clients do. */
function joinStream({ status, text }: ChatResponse): Completion | undefined {
  const [splitter, assembly] = [CHAT_EVENTS.splitter(), openAiChat.newAssembler()];
  for (const event of [...splitter.push(Buffer.from(text)), splitter.take()])
    assembly.add(parseData(CHAT_EVENTS.dataOf(event)) ?? {});
  return replyIn({ status, text: JSON.stringify(assembly.whole()) });
}

function describeCalls({ calls }: Completion): string {
  const described = calls.map(({ tool, arguments: text }) => `${tool} ${canonicalText(tryParse(text) ?? text)}`);
  return described.join(", ").slice(0, 200) || "no call";
}

async function checkStreaming(whole: Completion, server: ModelServer): Promise<Check> {
  const response = await server.chat(server.bodyOf(QUESTION, TOOLS, true));
  const streamed = joinStream(response);
  if (!streamed) return finding("streaming", "fail", `a request for a stream gets none (${errorIn(response)})`);
  const [inStream, inWhole] = [describeCalls(streamed), describeCalls(whole)];
  if (inStream === inWhole) return finding("streaming", "ok", "a streamed reply has the same calls as a whole one");
  return finding("streaming", "fail", `a streamed reply has ${inStream}, but a whole one has ${inWhole}`);
}

async function checkResults(reply: Completion, server: ModelServer): Promise<Check> {
  const standIn = { id: "call00001", tool: TOOL_NAME, arguments: '{"locker": 12}' };
  const [calls, message] =
    reply.calls.length > 0 ? [reply.calls, reply.message] : [[standIn], assistantMessage("", [standIn])];
  const sendResult = (result: string): Promise<ChatResponse> =>
    server.chat(server.bodyOf([...QUESTION, message, ...calls.map((call) => resultMessage(call, result))], TOOLS));
  const response = await sendResult(`The code is ${CODE}.`);
  const answer = replyIn(response);
  if (!answer) return finding("results", "fail", `a call's result is refused (${errorIn(response)})`);
  if (answer.text.includes(CODE)) return finding("results", "ok", "a call's result reaches the model");
  const withShorterResult = replyIn(await sendResult("?"));
  if (!withShorterResult?.inputTokens)
    return finding("results", "warn", "a call's result is accepted, but the model's answer did not use it");
  return answer.inputTokens > withShorterResult.inputTokens
    ? finding("results", "ok", "a call's result is in the model's prompt")
    : finding("results", "fail", "a call's result does not reach the model: the prompt is as long with a shorter one");
}

/** Gives each check as it ends. Throws if the server gives no reply at all. */
export async function* checkServer(server: ModelServer): AsyncGenerator<Check> {
  const response = await askWithTools(server);
  const reply = replyIn(response);
  if (!reply) return yield await blameTools(response, server);
  if (!server.isModelListed) {
    const detail = `the server does not list "${server.model}", so another model may have answered`;
    yield { name: "model", status: "warn", detail, remedy: `Give --model one of: ${listOfModels(server.listed)}` };
  }
  yield await checkTools(reply, server);
  yield checkParser(reply);
  yield await checkStreaming(reply, server);
  yield await checkResults(reply, server);
}

/** Every task needs tools and their results, so neither arm could solve one without them. */
export function rulesOutTasks({ name, status }: Check): boolean {
  return status === "fail" && (name === "tools" || name === "results");
}
