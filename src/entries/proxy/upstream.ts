// Sends requests to the upstream, the server that the proxy stands in front of.
import { once } from "node:events";
import { type AgentOptions, type ClientRequest, Agent as HttpAgent, type IncomingMessage, request } from "node:http";
import { Agent as HttpsAgent, request as requestOverTls } from "node:https";
import { Readable } from "node:stream";

export interface RequestHead {
  method: string;
  /** The path and query. Dot segments are already resolved, so it cannot climb out of the upstream's path. */
  target: Pick<URL, "pathname" | "search">;
  headers: Headers;
  /** Aborted when the client hangs up. */
  signal: AbortSignal;
  /** The client is, or may be, on another machine. */
  isRemote: boolean;
  /** Many other requests are open, so saving memory matters more than saving time. */
  isBusy: boolean;
}

/** A client's request, read whole. */
export interface Incoming extends RequestHead {
  body: Buffer;
}

/** A response on its way to the client. */
export interface Outgoing {
  status: number;
  statusText?: string;
  headers: Headers;
  body: AsyncIterable<Uint8Array> | Uint8Array;
}

export interface UpstreamResponse extends Outgoing {
  body: ReadableStream<Uint8Array>;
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

/** Takes a name or an address, as a URL or a socket gives it. */
export function isLoopback(host: string): boolean {
  return /^(localhost|\[?::1\]?|(::ffff:)?127(\.\d{1,3}){3})$/i.test(host);
}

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

export function headersOf({ rawHeaders }: IncomingMessage): Headers {
  const headers = new Headers();
  for (let at = 0; at < rawHeaders.length; at += 2) headers.append(rawHeaders[at] ?? "", rawHeaders[at + 1] ?? "");
  return headers;
}

/** The routes that servers have beside `/v1`, and not under it: Ollama's own API, then those of llama.cpp. */
const BESIDE_V1 =
  /^\/(api\/|(props|slots|tokenize|detokenize|apply-template|completion|embedding|infill|lora-adapters|health|metrics|models\/(un)?load)(\/|$))/;

function urlOf(upstream: URL, { pathname, search }: RequestHead["target"]): string {
  // The client's base URL may end in `/v1` as well as ours.
  const isBesideV1 = upstream.pathname !== "/" && (/^\/v1(\/|$)/.test(pathname) || BESIDE_V1.test(pathname));
  const base = isBesideV1 ? nameOf(upstream).replace(/\/v1$/, "") : nameOf(upstream);
  return base + pathname + upstream.search + (upstream.search && search ? `&${search.slice(1)}` : search);
}

const STALE_WITHIN_MILLISECONDS = 1000;
const agents = new Map<URL, HttpAgent>();

/** A container's hosts file may give `localhost` only one of its addresses. */
const BOTH_LOOPBACKS: AgentOptions = {
  autoSelectFamily: true,
  lookup: (_name, _options, done) =>
    done(null, [
      { address: "127.0.0.1", family: 4 },
      { address: "::1", family: 6 },
    ]),
};

function agentFor(upstream: URL): HttpAgent {
  // A company's proxy, named in the environment, cannot reach this machine's loopback.
  const options = { keepAlive: true, ...(isLoopback(upstream.hostname) ? BOTH_LOOPBACKS : { proxyEnv: process.env }) };
  const agent = agents.get(upstream) ?? new (upstream.protocol === "https:" ? HttpsAgent : HttpAgent)(options);
  agents.set(upstream, agent);
  return agent;
}

/**
 * After the response has begun, errors surface in its body. An inline closure would keep the request's body in memory.
 */
function ignore(): void {}

/** Resends the request if the upstream closed an idle connection just as we reused it, and so never read it. */
async function responseTo(
  sent: ClientRequest,
  resend: (() => Promise<UpstreamResponse>) | undefined,
): Promise<UpstreamResponse> {
  const sentAt = Date.now();
  try {
    const [message] = (await once(sent.on("error", ignore), "response")) as [IncomingMessage];
    const { statusCode: status = 502, statusMessage: statusText = "" } = message;
    const body = Readable.toWeb(message) as unknown as ReadableStream<Uint8Array>;
    return { status, statusText, headers: endToEnd(headersOf(message)), body };
  } catch (error) {
    const wasClosed = ["ECONNRESET", "EPIPE"].includes(String((error as NodeJS.ErrnoException).code));
    if (wasClosed && resend && Date.now() - sentAt < STALE_WITHIN_MILLISECONDS) return resend();
    throw error;
  }
}

/**
 * It is built on `node:http` because Bun's `fetch` makes all requests past the 256th wait. No redirect is followed,
 * which would carry the key to a server that the user did not name, and there is no time limit but the client's own.
 */
export function forward(upstream: URL, incoming: Incoming): Promise<UpstreamResponse> {
  const { method, target, body, signal } = incoming;
  const headers = Object.fromEntries(endToEnd(incoming.headers, "host", "expect"));
  if (body.length > 0) headers["content-length"] = String(body.length);
  const start = upstream.protocol === "https:" ? requestOverTls : request;
  const sent = start(urlOf(upstream, target), { method, headers, signal, agent: agentFor(upstream) });
  sent.end(body);
  return responseTo(sent, sent.reusedSocket ? forward.bind(undefined, upstream, incoming) : undefined);
}
