import type { Fetch } from "./api.ts";
import type { Conversation } from "./conversation.ts";

/** Marks the model requests among all that OpenCode 1 fetches. It is taken off before the request leaves. */
export const SESSION_HEADER = "x-tool-repair-session";

/** Wraps a `fetch`, so that the model's responses in the sessions that `conversationOf` knows are checked. */
export function intercept(inner: Fetch, conversationOf: (session: string) => Conversation | undefined): Fetch {
  const outer: Fetch = async (input, init) => {
    const headers = new Headers(init?.headers ?? (input instanceof Request ? input.headers : undefined));
    const conversation = conversationOf(headers.get(SESSION_HEADER) ?? "");
    if (!conversation) return inner(input, init);
    headers.delete(SESSION_HEADER);
    const body = init?.body ?? (input instanceof Request ? await input.clone().text() : undefined);
    const [response, check] = await Promise.all([
      // A plain object, as the AI SDK sends: a provider's own `fetch` may spread it.
      inner(input, { ...init, headers: Object.fromEntries(headers) }),
      // The body can be megabytes, so it is parsed while the model works.
      conversation.failingOpen("request", () => conversation.checkerFor(typeof body === "string" ? body : "")),
    ]);
    return check?.(response) ?? response;
  };
  // Bun's `fetch` has properties of its own.
  return Object.assign(outer, inner);
}
