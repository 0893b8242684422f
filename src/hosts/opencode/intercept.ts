import { messagesStreamCodec } from "../../protocols/stream/anthropic-messages.ts";
import { chatStreamCodec } from "../../protocols/stream/openai-chat.ts";
import type { Deciders } from "../../protocols/stream/parts.ts";
import { repairEventStream } from "../../protocols/stream/sse.ts";
import { schemasOfTools } from "../../schemas/tool-lists.ts";
import { dig, listOf, tryParse } from "../../util/values.ts";

export type Fetch = (input: string | URL | Request, init?: RequestInit) => Promise<Response>;

/** Marks the model requests among all that OpenCode fetches. It is taken off before the request leaves. */
export const SESSION_HEADER = "x-tool-repair-session";

/** Told a request's session and schemas; says how to settle the calls in its response. */
export type OnRequest = (session: string, schemas: Map<string, unknown>) => Deciders;

export function intercept(inner: Fetch, onRequest: OnRequest): Fetch {
  const outer: Fetch = async (input, init) => {
    const headers = new Headers(init?.headers ?? (input instanceof Request ? input.headers : undefined));
    const session = headers.get(SESSION_HEADER);
    if (session === null) return inner(input, init);
    headers.delete(SESSION_HEADER);
    const body = init?.body ?? (input instanceof Request ? await input.clone().text() : undefined);
    const tools = typeof body === "string" ? dig(tryParse(body), "tools") : [];
    const schemas = new Map(schemasOfTools(tools));
    // A plain object, as the AI SDK sends: a provider's own `fetch` may spread it.
    const response = await inner(input, { ...init, headers: Object.fromEntries(headers) });
    if (schemas.size === 0) return response;

    const deciders = onRequest(session, schemas);
    if (!response.ok || !response.body || !response.headers.get("content-type")?.includes("text/event-stream"))
      return response;
    const isMessages = dig(listOf(tools)[0], "input_schema") !== undefined;
    const stream = repairEventStream(response.body, isMessages ? messagesStreamCodec() : chatStreamCodec(), deciders);
    const responseHeaders = new Headers(response.headers);
    responseHeaders.delete("content-length");
    responseHeaders.delete("content-encoding");
    return new Response(stream, { status: response.status, statusText: response.statusText, headers: responseHeaders });
  };
  // Bun's `fetch` has properties of its own.
  return Object.assign(outer, inner);
}
