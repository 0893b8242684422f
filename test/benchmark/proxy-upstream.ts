// A model that answers at once, in a process of its own. It reads a request to its end, and never parses it.
const TEXT_PIECES = 50;
const PIECE_INTERVAL_MS = 20;

export const STREAMS = 1000;
const allOpen = Promise.withResolvers();
let opened = 0;

const event = (delta, finish = null) =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: finish }] })}\n\n`;

/** Text and a faulty call that both carry the stream's mark. With no mark, it is one piece of text. */
async function* reply(mark) {
  if (!mark) return yield `${event({ content: "first" })}${event({}, "stop")}data: [DONE]\n\n`;
  // No stream ends before the last has begun, so all of them are open at once.
  if (++opened === STREAMS) allOpen.resolve();
  yield event({ role: "assistant" });
  await allOpen.promise;
  for (let piece = 0; piece < TEXT_PIECES; piece++) {
    yield event({ content: `${mark}.${piece} ` });
    await Bun.sleep(PIECE_INTERVAL_MS);
  }
  yield event({ tool_calls: [{ index: 0, id: `call_${mark}`, function: { name: "tool_0" } }] });
  for (const piece of ['{"label":', `"${mark}"`, ',"tags":', '"a"}']) {
    yield event({ tool_calls: [{ index: 0, function: { arguments: piece } }] });
    await Bun.sleep(PIECE_INTERVAL_MS);
  }
  yield `${event({}, "tool_calls")}data: [DONE]\n\n`;
}

export function expectedFor(mark) {
  const text = Array.from({ length: TEXT_PIECES }, (_, piece) => `${mark}.${piece} `).join("");
  return { text, call: `{"label":"${mark}","tags":["a"]}` };
}

if (import.meta.main) {
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      await request.bytes();
      return new Response(reply(request.headers.get("x-mark")), { headers: { "content-type": "text/event-stream" } });
    },
  });
  console.log(server.url.origin);
}
