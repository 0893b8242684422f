// The proxy's HTTP server: it admits a request, reads its body, and writes the pipeline's response.

import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { meansDisabled } from "../../state/config/environment.ts";
import { filesUnder } from "../../state/files.ts";
import { printable } from "../../util/terminal.ts";
import { own } from "../../util/values.ts";
import { VERSION } from "../../version.ts";
import { collectGarbageIfDue, MAX_BODY_BYTES, readUpToLimit, waitForOwnTick } from "./bodies.ts";
import {
  allowedOriginOf,
  answerPreflight,
  answerWith,
  hostIn,
  jsonAnswer,
  MAX_OPEN_REQUESTS,
  refusalOf,
  shareWith,
  TOO_LARGE,
  TOO_MANY,
  unreachable,
} from "./guards.ts";
import { createPipeline, type PipelineOptions } from "./pipeline.ts";
import {
  forward,
  headersOf,
  type Incoming,
  isLoopback,
  type Outgoing,
  type RequestHead,
  type UpstreamResponse,
} from "./upstream.ts";

interface ProxyOptions extends Omit<PipelineOptions, "forward" | "files"> {
  address: string;
  /** 0 takes a free one. */
  port: number;
  allowedOrigins: readonly string[];
  /** The folder whose files a local client's session may open. */
  workspace: string | undefined;
}

export interface ProxyServer {
  url: string;
  /** Other machines can reach it. */
  isShared: boolean;
  wasUsed(): boolean;
}

export const DEFAULT_ADDRESS = "127.0.0.1";
const BUSY_ABOVE_REQUESTS = 32;
const HEALTH = "/tool-repair/health";
/** A reverse proxy on this machine adds one of these for a client that is not. */
const FORWARDING_HEADERS = ["forwarded", "x-forwarded-for", "x-real-ip", "via"];

interface ServerState extends ProxyOptions {
  exchange(request: Incoming): Promise<Outgoing>;
  isShared: boolean;
  openRequests: number;
  wasUsed: boolean;
}

/** A closure inside `answer` would keep the request's body in memory until the model responds. */
function orBadGateway(reply: Promise<Outgoing>, upstream: URL, head: RequestHead): Promise<Outgoing> {
  return reply.catch((error) => answerWith(unreachable(upstream, error), head));
}

async function answer(
  message: IncomingMessage,
  headers: Headers,
  signal: AbortSignal,
  options: ServerState,
): Promise<Outgoing> {
  const path = message.url ?? "/";
  // A client that takes us for a forward proxy sends a whole URL, of which only the path counts.
  const target = new URL(path.startsWith("/") ? `http://localhost${path}` : path, "http://localhost");
  const isAllowedPage = allowedOriginOf(headers, options.allowedOrigins) !== undefined;
  const isLocal = isLoopback(message.socket.remoteAddress ?? "") && isLoopback(hostIn(headers));
  const isRemote = !isLocal || isAllowedPage || FORWARDING_HEADERS.some((name) => headers.has(name));
  const head = {
    method: message.method ?? "GET",
    target,
    headers,
    signal,
    isRemote,
    isBusy: options.openRequests > BUSY_ABOVE_REQUESTS,
  };
  const refusal = refusalOf(headers, options.isShared, isAllowedPage);
  const preflight = !refusal && isAllowedPage && answerPreflight(head);
  if (preflight) return preflight;
  if (!refusal && target.pathname === HEALTH) return jsonAnswer(200, { status: "ok", version: VERSION });
  options.wasUsed = true;
  if (refusal || options.openRequests > MAX_OPEN_REQUESTS) return answerWith(refusal ?? TOO_MANY, head);
  if (head.isBusy) await waitForOwnTick();
  const chunks = message[Symbol.asyncIterator]();
  const body = await readUpToLimit(chunks);
  if (body.length > MAX_BODY_BYTES) {
    // Some clients read no answer until they have sent everything.
    while (!(await chunks.next()).done);
    return answerWith(TOO_LARGE, head);
  }
  const reply = options.exchange({ ...head, body });
  if (head.isBusy) collectGarbageIfDue(body.length);
  return orBadGateway(reply, options.upstream, head);
}

async function serve(message: IncomingMessage, response: ServerResponse, options: ServerState): Promise<void> {
  const hangUp = new AbortController();
  const { signal } = hangUp;
  response.once("close", () => response.writableEnded || hangUp.abort());
  try {
    const requestHeaders = headersOf(message);
    const { status, statusText, headers, body } = await answer(message, requestHeaders, signal, options);
    const origin = allowedOriginOf(requestHeaders, options.allowedOrigins);
    if (origin) shareWith(origin, headers);
    response.setHeaders(headers).writeHead(status, statusText);
    if (body instanceof Uint8Array) return void response.end(body);
    response.flushHeaders();
    for await (const chunk of body) if (!response.write(chunk)) await once(response, "drain", { signal });
    response.end();
  } catch {
    // The socket is closed so that a broken response does not look complete. The error is not printed, since it can
    // hold a URL or a header.
    hangUp.abort();
    response.socket?.end();
  }
}

const LISTEN_FAULTS: Readonly<Record<string, string>> = {
  EADDRINUSE: "it is in use",
  EADDRNOTAVAIL: "this machine has no such address",
  EACCES: "permission denied",
};

/** It is built on `node:http` because `Bun.serve` adds headers, and prints the upstream's URL when a stream breaks. */
export async function startProxy(options: ProxyOptions): Promise<ProxyServer> {
  const { upstream, address, port, workspace } = options;
  const isEverywhere = address === "0.0.0.0" || address === "::";
  const host = isEverywhere ? "127.0.0.1" : address.includes(":") ? `[${address}]` : address;
  const ownNames = [host, ...(isLoopback(host) ? ["localhost"] : []), ...(isEverywhere ? ["0.0.0.0", "[::1]"] : [])];
  if (ownNames.includes(upstream.hostname) && upstream.port === String(port))
    throw new Error("--upstream is the proxy's own address; give another --port");
  // Any local program can send a history that claims to have read a file, so only files in the workspace are opened.
  const files = workspace === undefined ? null : filesUnder(workspace);
  const passOn = (request: Incoming): Promise<UpstreamResponse> => forward(upstream, request);
  const isDisabled = meansDisabled(process.env.TOOL_REPAIR_DISABLE);
  const exchange = isDisabled ? passOn : createPipeline({ ...options, files, forward: passOn });
  const state = { ...options, exchange, isShared: !isLoopback(address), openRequests: 0, wasUsed: false };
  // Idle connections are never closed here, since a client might reuse one at that very moment.
  const server = createServer({ keepAliveTimeout: 0 }, async (message, response) => {
    state.openRequests++;
    await serve(message, response, state);
    state.openRequests--;
  });
  try {
    await once(server.listen({ port, host: address, backlog: MAX_OPEN_REQUESTS }), "listening");
  } catch (error) {
    const { code = "" } = error as NodeJS.ErrnoException;
    const where = address === DEFAULT_ADDRESS ? "" : ` of ${printable(address)}`;
    throw new Error(`cannot listen on port ${port}${where}: ${own(LISTEN_FAULTS, code) ?? code}`);
  }
  const url = `http://${host}:${(server.address() as AddressInfo).port}`;
  return { url, isShared: state.isShared, wasUsed: () => state.wasUsed };
}
