import { holdMessageCalls } from "../../protocols/stream/anthropic-messages.ts";
import { rewriteEvents, type Settle } from "../../protocols/stream/event-stream.ts";
import { holdChatCalls } from "../../protocols/stream/openai-chat.ts";
import { schemasOfTools } from "../../schemas/tool-lists.ts";
import { dig, tryParse } from "../../util/values.ts";

export type Fetch = (input: string | URL | Request, init?: RequestInit) => Promise<Response>;

/** Marks the model requests among all that OpenCode fetches. It is taken off before the request leaves. */
export const SESSION_HEADER = "x-tool-repair-session";

/** Told a request's session and schemas; says how to settle the calls in its response. */
export type OnRequest = (session: string, schemas: Map<string, unknown>) => Settle;

export function intercept(inner: Fetch, onRequest: OnRequest): Fetch {
  const outer: Fetch = async (input, init) => {
    const headers = new Headers(init?.headers ?? (input instanceof Request ? input.headers : undefined));
    const session = headers.get(SESSION_HEADER);
    if (session === null) return inner(input, init);
    headers.delete(SESSION_HEADER);
    const body = init?.body ?? (input instanceof Request ? await input.clone().text() : undefined);
    const schemas = new Map(typeof body === "string" ? schemasOfTools(dig(tryParse(body), "tools")) : []);
    // A plain object, as the AI SDK sends: a provider's own `fetch` may spread it.
    const response = await inner(input, { ...init, headers: Object.fromEntries(headers) });
    if (schemas.size === 0) return response;

    const settle = onRequest(session, schemas);
    if (!response.ok || !response.body || !response.headers.get("content-type")?.includes("text/event-stream"))
      return response;
    const stream = response.body.pipeThrough(rewriteEvents([holdChatCalls(settle), holdMessageCalls(settle)]));
    const responseHeaders = new Headers(response.headers);
    responseHeaders.delete("content-length");
    responseHeaders.delete("content-encoding");
    return new Response(stream, { status: response.status, statusText: response.statusText, headers: responseHeaders });
  };
  // Bun's `fetch` has properties of its own.
  return Object.assign(outer, inner);
}
