import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { anthropicMessages } from "./wire/anthropic-messages.ts";
import { ollamaChat } from "./wire/ollama-chat.ts";
import { openAiChat } from "./wire/openai-chat.ts";
import { openAiResponses } from "./wire/openai-responses.ts";
import { END_OF_CONTENT, Pause, pieces } from "./wire/reply.ts";
import { ResponseStore, refusalOf } from "./wire/strict.ts";

export { chatChunk } from "./wire/openai-chat.ts";

/** The prompt that sends a subagent to the `subagent` script. */
export const SUBAGENT_PROMPT = "SUBAGENT-TASK";

/** Qwen Code starts this agent by itself after some tasks. */
const SIDE_AGENT = "managed memory extraction subagent";

const WIRES = [anthropicMessages, openAiChat, openAiResponses, ollamaChat];

function replyOf(turn, textBesideCalls) {
  const given = Array.isArray(turn) ? { calls: turn, text: turn.length ? textBesideCalls : "Done." } : turn;
  const { calls = [], text = "", reasoning = "", pieceSize } = given;
  return { ...given, calls, text: pieces(text, pieceSize), reasoning: pieces(reasoning, pieceSize) };
}

async function stream(response, wire, reply) {
  response.writeHead(200, { "content-type": wire.contentType ?? "text/event-stream" });
  let position = 0;
  for (const event of reply.events ?? wire.events(reply)) {
    if (event instanceof Pause) await sleep(event.milliseconds);
    else if (event !== END_OF_CONTENT)
      response.write(typeof event === "string" ? event : wire.frame(event, position++));
    else if (reply.failWith)
      return response.end(wire.frame(reply.failWith, position) + ((reply.sendsEnding && wire.ending) || ""));
    else if (reply.drop) {
      // The host must have read the content before the connection goes.
      await sleep(100);
      return response.destroy();
    }
  }
  response.end(wire.ending);
}

/**
 * Serves Anthropic Messages, OpenAI chat and Responses, and Ollama's chat on loopback, streamed or not. Each request
 * that offers tools gets the next turn, and "Done." once they are used up. A turn is one of:
 * - a list of calls, `{id, name, arguments, pieceSize?, pauseMs?}`, with raw argument text;
 * - `{calls?, text?, reasoning?, pieceSize?, cutOff?, drop?}`. Text is a string or a list of pieces, `cutOff` reports
 *   the token limit, and `drop` breaks the connection after the last piece;
 * - `{events}`: the stream's own events, as objects or as raw text;
 * - the same with `failWith`: an event that follows the last piece and ends the stream, or else the body of a 500;
 * - `{status, body?, headers?}`: an error;
 * - a function from the request to one of these.
 * `turns` may be a generator, whose `yield` then gives the request that follows that turn.
 * `readResult` turns a tool's result into plain text, for a host that encodes it.
 * `strict`, the default behind the proxy, refuses what strict providers do, and keeps Responses as OpenAI does.
 */
export async function startScriptedModel({
  turns,
  subagent = [],
  text = "Working.",
  replyDelayMs = 0,
  readResult = (result) => result,
  proxy,
  strict = Boolean(proxy),
}) {
  const requests = [];
  const remaining = { main: turns[Symbol.iterator](), subagent: subagent[Symbol.iterator]() };
  const refusals = [];
  const store = new ResponseStore();
  let serial = 0;

  async function nextTurn(request) {
    if (request.offered.length === 0 || request.history[0]?.text?.includes(SIDE_AGENT)) return [];
    const firstReply = request.history.findIndex(({ kind }) => kind !== "heard");
    const opening = firstReply < 0 ? request.history : request.history.slice(0, firstReply);
    request.script = opening.some((entry) => entry.text.includes(SUBAGENT_PROMPT)) ? "subagent" : "main";
    requests.push(request);
    const turn = remaining[request.script].next(request).value ?? [];
    await sleep(replyDelayMs);
    return typeof turn === "function" ? turn(request) : turn;
  }

  const server = createServer(async (incoming, response) => {
    const receivedAt = performance.now();
    const wire = WIRES.find(({ path }) => incoming.url.split("?")[0].endsWith(path));
    if (!wire || incoming.method !== "POST") return response.writeHead(404).end("{}");
    const fail = (status, message) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify({ error: { message } }));
    const sent = await json(incoming);
    const isStored = strict && wire === openAiResponses && sent.store !== false;
    const { body = sent, unknown } = isStored ? store.expand(sent) : {};
    const refusal = unknown ?? (strict && refusalOf(sent, wire.history(sent), wire.history(body)));
    if (refusal) {
      refusals.push(refusal);
      return fail(400, refusal);
    }
    const { headers } = incoming;
    const history = wire
      .history(body)
      .map((entry) => (entry.kind === "result" ? { ...entry, text: readResult(entry.text) } : entry));
    const request = { ...body, headers, receivedAt, offered: wire.tools(body), history };
    const reply = { ...replyOf(await nextTurn(request), text), serial: ++serial, model: body.model, tools: body.tools };
    const isStreamed = body.stream ?? wire.streamsByDefault;
    response.setHeaders(new Headers(reply.headers));
    const errorBody = reply.body ?? (!isStreamed && reply.failWith);
    if (errorBody)
      return response
        .writeHead(reply.status ?? 500, { "content-type": "application/json" })
        .end(JSON.stringify(errorBody));
    if (reply.status) return fail(reply.status, "the model is overloaded");
    if (isStored) store.add(body, wire.whole(reply));
    if (isStreamed) await stream(response, wire, reply);
    else response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(wire.whole(reply)));
    request.answeredAt = performance.now();
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    /** Each body that offered tools, with its `headers`, and its `offered` tools and `history` in one neutral form. */
    requests,
    /** Why each request was refused that `strict` did not take. */
    refusals,
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}
