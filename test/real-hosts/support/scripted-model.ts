import { createServer } from "node:http";

/** The prompt that sends a subagent to the `subagent` script. */
export const SUBAGENT_PROMPT = "SUBAGENT-TASK";

// Hosts flush their logs late, and a real model never answers at once.
const REPLY_DELAY_MS = 250;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function pieces(call) {
  const size = call.pieceSize ?? Math.max(call.arguments.length, 1);
  const result = [];
  for (let at = 0; at < call.arguments.length; at += size) result.push(call.arguments.slice(at, at + size));
  return result;
}

function* anthropicEvents(model, text, calls, serial) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  yield {
    type: "message_start",
    message: { id: `msg_${serial}`, type: "message", role: "assistant", model, content: [], usage },
  };
  yield { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } };
  yield { type: "content_block_delta", index: 0, delta: { type: "text_delta", text } };
  yield { type: "content_block_stop", index: 0 };
  for (const [position, call] of calls.entries()) {
    const index = position + 1;
    yield {
      type: "content_block_start",
      index,
      content_block: { type: "tool_use", id: call.id, name: call.name, input: {} },
    };
    for (const piece of pieces(call)) {
      yield { type: "content_block_delta", index, delta: { type: "input_json_delta", partial_json: piece } };
    }
    yield { type: "content_block_stop", index };
  }
  yield { type: "message_delta", delta: { stop_reason: calls.length ? "tool_use" : "end_turn" }, usage };
  yield { type: "message_stop" };
}

function* openAiEvents(model, text, calls, serial) {
  const chunk = (delta, finish = null) => ({
    id: `chat_${serial}`,
    object: "chat.completion.chunk",
    created: 1,
    model,
    choices: [{ index: 0, delta, finish_reason: finish }],
  });
  yield chunk({ role: "assistant", content: text });
  for (const [index, call] of calls.entries()) {
    yield chunk({
      tool_calls: [{ index, id: call.id, type: "function", function: { name: call.name, arguments: "" } }],
    });
    for (const piece of pieces(call)) yield chunk({ tool_calls: [{ index, function: { arguments: piece } }] });
  }
  yield {
    ...chunk({}, calls.length ? "tool_calls" : "stop"),
    usage: { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 },
  };
}

/**
 * Serves Anthropic Messages and OpenAI chat on loopback. A script is a list of turns, and a turn a list of
 * `{id, name, arguments}` with raw argument text.
 */
export async function startScriptedModel({ turns, subagent = [], text = "Working." }) {
  const requests = [];
  const remaining = { main: [...turns], subagent: [...subagent] };
  let serial = 0;
  const server = createServer(async (request, response) => {
    const chunks = [];
    for await (const chunk of request) chunks.push(chunk);
    const path = request.url.split("?")[0];
    const anthropic = path.endsWith("/messages");
    if (!anthropic && !path.endsWith("/chat/completions")) return response.writeHead(404).end("{}");

    const body = JSON.parse(Buffer.concat(chunks).toString());
    let calls = [];
    if (body.tools?.length) {
      const fromUser = body.messages.filter((message) => message.role === "user");
      const opening = fromUser.slice(0, anthropic ? 1 : 3);
      const script = JSON.stringify(opening).includes(SUBAGENT_PROMPT) ? "subagent" : "main";
      requests.push({ ...body, script, headers: request.headers });
      calls = remaining[script].shift() ?? [];
      await sleep(REPLY_DELAY_MS);
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    const events = (anthropic ? anthropicEvents : openAiEvents)(
      body.model,
      calls.length ? text : "Done.",
      calls,
      ++serial,
    );
    for (const event of events)
      response.write(`${anthropic ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    response.end(anthropic ? "" : "data: [DONE]\n\n");
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}
