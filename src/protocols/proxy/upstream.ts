/** A client's request, read whole. */
export interface Incoming {
  method: string;
  /** The path and query. Dot segments are already resolved, so it cannot climb out of the upstream's path. */
  target: Pick<URL, "pathname" | "search">;
  headers: Headers;
  body: Buffer<ArrayBuffer>;
  /** Aborted when the client hangs up. */
  signal: AbortSignal;
}

/** A reply on its way to the client. */
export interface Outgoing {
  status: number;
  statusText?: string;
  headers: Headers;
  body: AsyncIterable<Uint8Array> | Uint8Array | null;
}

export interface UpstreamReply extends Outgoing {
  body: ReadableStream<Uint8Array> | null;
}

/** These describe one connection, so a proxy does not hand them on (RFC 9110, section 7.6.1). */
const HOP_BY_HOP = [
  "connection",
  "keep-alive",
  "proxy-authenticate",
  "proxy-authorization",
  "proxy-connection",
  "te",
  "trailer",
  "transfer-encoding",
  "upgrade",
];

export const LOOPBACK_NAMES = ["127.0.0.1", "localhost", "[::1]"];

export function parseUpstream(text: string): URL {
  const url = URL.parse(text);
  // The text is not repeated, since it may hold a key.
  if (url?.protocol !== "http:" && url?.protocol !== "https:")
    throw new Error("--upstream must be a URL that starts with http:// or https://");
  if (url.username || url.password)
    throw new Error("--upstream must not hold a user name or password; the agent sends its own key");
  return url;
}

/** The upstream as it may be shown: a query can hold a key. */
export function nameOf(upstream: URL): string {
  return upstream.origin + upstream.pathname.replace(/\/+$/, "");
}

function endToEnd(headers: Headers, ...alsoDropped: string[]): Headers {
  const named = headers.get("connection")?.match(/[\w-]+/g) ?? [];
  const copy = new Headers(headers);
  for (const name of [...HOP_BY_HOP, ...named, ...alsoDropped]) copy.delete(name);
  return copy;
}

function replyOf({ status, statusText, headers, body }: Response): UpstreamReply {
  return { status, statusText, headers: endToEnd(headers), body };
}

/** Not `async`, which would keep our copy of the body for as long as the model thinks. */
export function forward(upstream: URL, { method, target, headers, body, signal }: Incoming): Promise<UpstreamReply> {
  const query = upstream.search && target.search ? `&${target.search.slice(1)}` : target.search;
  return fetch(nameOf(upstream) + target.pathname + upstream.search + query, {
    method,
    headers: endToEnd(headers, "host", "expect"),
    body: body.length > 0 ? body : null,
    signal,
    // Following one would carry the key to a server that the user did not name.
    redirect: "manual",
    decompress: false,
    // A model may think for longer than any limit of ours, and the client has its own.
    timeout: false,
    // A company's proxy, named in the environment, cannot reach this machine's loopback.
    ...(LOOPBACK_NAMES.includes(upstream.hostname) && { proxy: false }),
  }).then(replyOf);
}
