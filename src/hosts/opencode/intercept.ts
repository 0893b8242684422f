import { messagesStreamCodec } from "../../protocols/stream/anthropic-messages.ts";
import type { EventData } from "../../protocols/stream/json-body.ts";
import { chatStreamCodec } from "../../protocols/stream/openai-chat.ts";
import { responsesStreamCodec } from "../../protocols/stream/openai-responses.ts";
import { ResponsesTools } from "../../protocols/stream/openai-responses-tools.ts";
import type { Codec, Deciders } from "../../protocols/stream/parts.ts";
import { repairEventStream } from "../../protocols/stream/sse.ts";
import { schemaOfTool } from "../../schemas/tool-lists.ts";
import type { OfferedTool } from "../../session/turn.ts";
import { dig, listOf, textOf, tryParse } from "../../util/values.ts";
import { type Fetch, INVALID_TOOL } from "./api.ts";

/** Marks the model requests among all that OpenCode fetches. It is taken off before the request leaves. */
export const SESSION_HEADER = "x-tool-repair-session";

export interface RequestListener {
  /** Told the tools that a request offers; says how to decide about its response. */
  decidersFor(tools: OfferedTool[]): Deciders;
}

/** A tool that the provider runs has a name and no schema. */
function offeredIn(definitions: unknown[]): OfferedTool[] {
  return definitions.flatMap((definition) => {
    const [name = textOf(dig(definition, "name")), schema] = schemaOfTool(definition) ?? [];
    return name === undefined ? [] : [{ name, schema }];
  });
}

/** Gateways have paths of their own, so the format is told from how the request writes its tools. */
function readRequest(request: unknown): { tools: OfferedTool[]; codec?: Codec<EventData> } {
  const definitions = listOf(dig(request, "tools"));
  const tools = offeredIn(definitions);
  const anyHas = (key: string): boolean => definitions.some((tool) => dig(tool, key));
  if (anyHas("function")) return { tools, codec: chatStreamCodec() };
  if (anyHas("input_schema")) return { tools, codec: messagesStreamCodec() };
  if (!anyHas("parameters")) return { tools };
  const responsesTools = new ResponsesTools(request);
  return { tools: responsesTools.offered, codec: responsesStreamCodec(responsesTools, INVALID_TOOL) };
}

function withBody(response: Response, body: ReadableStream<Uint8Array>): Response {
  const headers = new Headers(response.headers);
  headers.delete("content-length");
  headers.delete("content-encoding");
  return new Response(body, { status: response.status, statusText: response.statusText, headers });
}

/** Wraps a `fetch`, so that the model's responses in the sessions that `listenerFor` knows pass the stream layer. */
export function intercept(inner: Fetch, listenerFor: (session: string) => RequestListener | undefined): Fetch {
  const outer: Fetch = async (input, init) => {
    const headers = new Headers(init?.headers ?? (input instanceof Request ? input.headers : undefined));
    const listener = listenerFor(headers.get(SESSION_HEADER) ?? "");
    if (!listener) return inner(input, init);
    headers.delete(SESSION_HEADER);
    const body = init?.body ?? (input instanceof Request ? await input.clone().text() : undefined);
    // A plain object, as the AI SDK sends: a provider's own `fetch` may spread it.
    const sending = inner(input, { ...init, headers: Object.fromEntries(headers) });
    // The body can be megabytes, so it is parsed while the model works.
    const { tools, codec } = readRequest(typeof body === "string" ? tryParse(body) : undefined);
    const response = await sending;
    if (tools.length === 0 || !response.ok || !response.body) return response;
    const deciders = listener.decidersFor(tools);
    return codec ? withBody(response, repairEventStream(response.body, codec, deciders)) : response;
  };
  // Bun's `fetch` has properties of its own.
  return Object.assign(outer, inner);
}
