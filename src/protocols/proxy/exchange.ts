// One request and its reply. Wherever a step cannot read them, or fails, they go on as they came.
import { isUtf8 } from "node:buffer";
import { unlessThrown } from "../../util/values.ts";
import { editJson } from "../formats/json-edits.ts";
import { repairJsonBody } from "../stream/json-body.ts";
import { repairEventStream } from "../stream/sse.ts";
import { forNewBody, MAX_BODY_BYTES, readUpToLimit, unpack, unpackStream } from "./bodies.ts";
import { decidersFor, type Pipeline } from "./deciders.ts";
import { historyEdits } from "./history.ts";
import { formatOf, type ModelRequest, type RequestFacts, readRequest } from "./model-request.ts";
import { STOPPED_TOOL } from "./stopped-call.ts";
import { forward, type Incoming, type Outgoing, type UpstreamReply } from "./upstream.ts";

function withHistoryRestored(incoming: Incoming, request: ModelRequest, { notes, proxied }: Pipeline): Incoming {
  const edits = historyEdits(request, notes, proxied);
  if (edits.length === 0) return incoming;
  return { ...incoming, headers: forNewBody(incoming.headers), body: Buffer.from(editJson(request.text, edits)) };
}

async function* joined(start: Uint8Array, rest: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  yield start;
  yield* rest;
}

async function checkWhole(reply: UpstreamReply, request: RequestFacts, pipeline: Pipeline): Promise<Outgoing> {
  const source = (reply.body as ReadableStream<Uint8Array>).values();
  const body = await readUpToLimit(source);
  if (body.length > MAX_BODY_BYTES) return { ...reply, body: joined(body, source) };
  try {
    const bytes = unpack(body, reply.headers);
    const text = bytes && isUtf8(bytes) ? bytes.toString() : "";
    const repaired = await repairJsonBody(text, request.codecs.whole, decidersFor(request, pipeline));
    if (repaired !== text) return { ...reply, headers: forNewBody(reply.headers), body: Buffer.from(repaired) };
  } catch {
    // The original follows.
  }
  return { ...reply, body };
}

function checkStream(reply: UpstreamReply, request: RequestFacts, pipeline: Pipeline): Outgoing {
  const deciders = decidersFor(request, pipeline);
  const events = reply.body && unpackStream(reply.body, reply.headers);
  if (!events) return reply;
  return {
    ...reply,
    headers: forNewBody(reply.headers),
    body: repairEventStream(events, request.codecs.streamed, deciders),
  };
}

/** Some providers label a stream wrongly or not at all, and some answer a request for a stream with plain JSON. */
function isStreamed({ headers }: UpstreamReply, { wantsStream }: RequestFacts): boolean {
  const type = headers.get("content-type") ?? "";
  return /event-stream/i.test(type) || (wantsStream && !/json/i.test(type));
}

async function checkReply(sent: Promise<UpstreamReply>, request: RequestFacts, pipeline: Pipeline): Promise<Outgoing> {
  const reply = await sent;
  if (!request.allowsCalls || reply.status !== 200 || !reply.body) return reply;
  if (!isStreamed(reply, request)) return checkWhole(reply, request, pipeline);
  return unlessThrown(() => checkStream(reply, request, pipeline)) ?? reply;
}

export function exchange(upstream: URL, incoming: Incoming, pipeline: Pipeline): Promise<Outgoing> {
  const format = incoming.method === "POST" ? formatOf(incoming.target.pathname) : undefined;
  const bytes = format && unpack(incoming.body, incoming.headers);
  if (!format || !bytes || !isUtf8(bytes)) return forward(upstream, incoming);

  // Where the history can need no change, the request is read while the provider works on it.
  const early = pipeline.notes.isEmpty && !bytes.includes(STOPPED_TOOL) ? forward(upstream, incoming) : undefined;
  const request = unlessThrown(() => readRequest(format, incoming, bytes.toString(), pipeline.proxied));
  if (!request) return early ?? forward(upstream, incoming);
  const sent =
    early ?? forward(upstream, unlessThrown(() => withHistoryRestored(incoming, request, pipeline)) ?? incoming);
  return checkReply(sent, request.facts, pipeline);
}
