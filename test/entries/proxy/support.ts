import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { buffer } from "node:stream/consumers";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { expect, onTestFinished } from "vitest";
import { startScriptedModel } from "../../real-hosts/support/scripted-model.ts";
import { BINARY, createSandbox } from "../../support/sandbox.ts";

/** The real binary, until the test ends. */
export async function startProxy(upstream, flags = [], { sandbox = createSandbox(), env } = {}) {
  const child = spawn(BINARY, ["proxy", "--upstream", upstream, ...flags], { env: { ...sandbox.env, ...env } });
  const printed = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].on("data", (chunk) => (printed[name] += chunk));
  const closed = once(child, "close");
  /** Gives all that it printed. */
  const stop = async () => {
    child.kill();
    const [status] = await closed;
    return { ...printed, status };
  };
  onTestFinished(stop);
  await Promise.race([once(child.stdout, "data"), closed]);
  return { url: printed.stdout.split("\n")[0], sandbox, stop };
}

/** An upstream that keeps each request's bytes, and answers as the test says. */
export async function startUpstream(answer = (response) => response.end("ok")) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming;
    requests.push({ method, url, headers, body: await buffer(incoming) });
    answer(response, requests.at(-1));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, stop };
}

/** Unlike `fetch`, it sends any header and path as given, and unpacks nothing. */
export async function send(url, { body, ...options } = {}) {
  const [response] = await once(request(url, { method: body ? "POST" : "GET", ...options }).end(body), "response");
  const bytes = await buffer(response);
  return { status: response.statusCode, headers: response.headers, bytes, text: bytes.toString() };
}

export const SCHEMA = {
  type: "object",
  properties: { label: { type: "string" }, tags: { type: "array", items: { type: "string" } }, n: { type: "integer" } },
  required: ["label"],
  additionalProperties: false,
};

const openAi = (baseURL) => new OpenAI({ baseURL, apiKey: "dummy", maxRetries: 0 });
const model = "qwen3-coder";
const CHAT_TOOLS = [{ type: "function", function: { name: "record", parameters: SCHEMA } }];

/**
 * Each API through its official client. `ask` gives the reply's text, calls and tokens, and what the client would keep
 * of it. `results` gives the messages that answer its calls.
 */
export const APIS = {
  chat: {
    async ask(url, messages, streamed, more) {
      const { completions } = openAi(url).chat;
      const params = { model, messages, tools: CHAT_TOOLS, ...more };
      const { choices, usage } = await (streamed
        ? completions.stream(params).finalChatCompletion()
        : completions.create(params));
      const { content, tool_calls, reasoning_content } = choices[0].message;
      const calls = (tool_calls ?? []).map(({ id, function: { name, arguments: text } }) => ({ id, name, text }));
      const said = [{ role: "assistant", content, tool_calls, ...(!streamed && { reasoning_content }) }];
      return { text: content ?? "", calls, said, choices, tokens: [usage?.prompt_tokens, usage?.completion_tokens] };
    },
    results: (calls, content) => calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content })),
  },
  messages: {
    async ask(baseURL, messages, streamed, more) {
      const client = new Anthropic({ baseURL, apiKey: "dummy", maxRetries: 0 }).messages;
      const params = { model, messages, max_tokens: 100, tools: [{ name: "record", input_schema: SCHEMA }], ...more };
      const { content, usage } = await (streamed ? client.stream(params).finalMessage() : client.create(params));
      const uses = content.filter(({ type }) => type === "tool_use");
      return {
        text: content.map(({ text }) => text).join(""),
        calls: uses.map(({ id, name, input }) => ({ id, name, text: JSON.stringify(input) })),
        said: [{ role: "assistant", content }],
        tokens: [usage.input_tokens, usage.output_tokens],
      };
    },
    results: (calls, content, failed) => [
      {
        role: "user",
        content: calls.map(({ id }) => ({ type: "tool_result", tool_use_id: id, content, is_error: failed })),
      },
    ],
  },
  responses: {
    async ask(url, input, streamed, more) {
      const { responses } = openAi(url);
      const params = { model, input, tools: [{ type: "function", name: "record", parameters: SCHEMA }], ...more };
      const { id, output, usage } = await (streamed
        ? responses.stream(params).finalResponse()
        : responses.create(params));
      const ofType = (wanted) => output.filter(({ type }) => type === wanted);
      return {
        id,
        text: ofType("message")
          .map(({ content }) => content[0].text)
          .join(""),
        calls: ofType("function_call").map(({ call_id, name, arguments: text }) => ({ id: call_id, name, text })),
        said: output,
        tokens: [usage.input_tokens, usage.output_tokens],
      };
    },
    results: (calls, output) => calls.map(({ id }) => ({ type: "function_call_output", call_id: id, output })),
  },
  /** The real client is Python's, and runs among the real hosts. */
  ollama: {
    async ask(url, messages, stream, more) {
      const body = JSON.stringify({ model, messages, tools: CHAT_TOOLS, ...(!stream && { stream }), ...more });
      const lines = (await send(`${url}/api/chat`, { body })).text
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line));
      expect(lines.map(({ done }) => done)).toEqual(lines.map((_line, at) => at === lines.length - 1));
      const content = lines.map(({ message }) => message.content).join("");
      const sent = lines.flatMap(({ message }) => message.tool_calls ?? []).map((call) => call.function);
      return {
        text: content,
        calls: sent.map(({ name, arguments: value }) => ({ name, text: JSON.stringify(value) })),
        said: [
          { role: "assistant", content, ...(sent[0] && { tool_calls: sent.map((each) => ({ function: each })) }) },
        ],
        tokens: [lines.at(-1).prompt_eval_count, lines.at(-1).eval_count],
      };
    },
    results: (calls, content) => calls.map(({ name }) => ({ role: "tool", tool_name: name, content })),
  },
};

/** Sends one prompt with no client in between, so that the response's own bytes can be read. */
export function post(api, url, stream, more) {
  const messages = [{ role: "user", content: "go" }];
  const [path, fields] = {
    chat: ["/chat/completions", { messages, tools: CHAT_TOOLS }],
    messages: ["/v1/messages", { messages, tools: [{ name: "record", input_schema: SCHEMA }] }],
    responses: ["/responses", { input: messages, tools: [{ type: "function", name: "record", parameters: SCHEMA }] }],
    ollama: ["/api/chat", { messages, tools: CHAT_TOOLS }],
  }[api];
  return send(url + path, { body: JSON.stringify({ model, stream, ...fields, ...more }) });
}

export const WAYS = Object.keys(APIS).flatMap((api) => [true, false].map((streamed) => ({ api, streamed })));

/** A conversation of an official client with a strict scripted model, through the proxy. */
export async function startConversation(api, turns, { streamed = true, flags, ...options } = {}) {
  const scripted = await startScriptedModel({ turns, strict: true });
  onTestFinished(scripted.stop);
  const history = [{ role: "user", content: "go" }];
  const talk = {
    upstream: scripted.url,
    requests: scripted.requests,
    refusals: scripted.refusals,
    history,
    proxy: await startProxy(scripted.url, flags, options),
    ask: (more) => APIS[api].ask(talk.proxy.url, history, streamed, more),
    answer: ({ said, calls }, result, failed = false) =>
      history.push(
        ...said,
        ...(calls.length > 0 ? APIS[api].results(calls, result, failed) : [{ role: "user", content: result }]),
      ),
    /** The history of the model's latest request, after its prompt. */
    seen: () =>
      scripted.requests
        .at(-1)
        .history.slice(1)
        .filter(({ kind, text }) => kind !== "said" || text),
  };
  return talk;
}

/** An error that lasts through the proxy's own back-off in a stream, with no time spent waiting. */
export const lasting = (error, streamed = true) =>
  Array(streamed ? 3 : 1).fill({ ...error, headers: { "retry-after": "0" } });

export const call = (text, name = "record", id = "call_1") => ({ id, name, arguments: text, pieceSize: 5 });
