import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { collectGarbageIfDue, MAX_BODY_BYTES, readUpToLimit } from "./bodies.ts";
import { answerWith, refusalOf, TOO_LARGE, unreachable } from "./refusals.ts";
import { type Incoming, LOOPBACK_NAMES, type Outgoing } from "./upstream.ts";

export interface ServerOptions {
  upstream: URL;
  /** 0 takes a free one. */
  port: number;
  /** Gets the upstream's reply. It throws only if there is none. */
  exchange(request: Incoming): Promise<Outgoing>;
}

export interface ProxyServer {
  url: string;
  wasUsed(): boolean;
}

const ADDRESS = "127.0.0.1";

function headersOf({ rawHeaders }: IncomingMessage): Headers {
  const headers = new Headers();
  for (let at = 0; at < rawHeaders.length; at += 2) headers.append(rawHeaders[at] ?? "", rawHeaders[at + 1] ?? "");
  return headers;
}

async function answer(message: IncomingMessage, signal: AbortSignal, options: ServerOptions): Promise<Outgoing> {
  const path = message.url ?? "/";
  // A client that takes us for a forward proxy sends a whole URL, of which only the path counts.
  const target = new URL(path.startsWith("/") ? `http://${ADDRESS}${path}` : path, `http://${ADDRESS}`);
  const head = { method: message.method ?? "GET", target, headers: headersOf(message), signal };
  const refusal = refusalOf(head.headers);
  if (refusal) return answerWith(refusal, head);
  const chunks = message[Symbol.asyncIterator]();
  const body = await readUpToLimit(chunks);
  if (body.length > MAX_BODY_BYTES) {
    // Some clients read no answer until they have sent everything.
    while (!(await chunks.next()).done);
    return answerWith(TOO_LARGE, head);
  }
  const reply = options.exchange({ ...head, body });
  collectGarbageIfDue(body.length);
  return reply.catch((error) => answerWith(unreachable(options.upstream, error), head));
}

async function serve(message: IncomingMessage, response: ServerResponse, options: ServerOptions): Promise<void> {
  const hangUp = new AbortController();
  const { signal } = hangUp;
  response.once("close", () => response.writableEnded || hangUp.abort());
  try {
    const { status, statusText, headers, body } = await answer(message, signal, options);
    response.setHeaders(headers).writeHead(status, statusText);
    if (body === null || body instanceof Uint8Array) return void response.end(body);
    response.flushHeaders();
    for await (const chunk of body) if (!response.write(chunk)) await once(response, "drain", { signal });
    response.end();
  } catch {
    // A reply that broke must not look whole. Nothing is printed, since an error can hold a URL or a header.
    hangUp.abort();
    response.socket?.end();
  }
}

/** It is built on `node:http` because `Bun.serve` adds headers, and prints the upstream's URL when a stream breaks. */
export async function startServer(options: ServerOptions): Promise<ProxyServer> {
  const { upstream, port } = options;
  if (LOOPBACK_NAMES.includes(upstream.hostname) && upstream.port === String(port))
    throw new Error("--upstream is the proxy's own address; give another --port");
  let wasUsed = false;
  // An idle connection is left to the client, which might otherwise reuse one just as it is closed.
  const server = createServer({ keepAliveTimeout: 0 }, (message, response) => {
    wasUsed = true;
    void serve(message, response, options);
  });
  try {
    await once(server.listen(port, ADDRESS), "listening");
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new Error(`cannot listen on port ${port}: ${code === "EADDRINUSE" ? "it is in use" : code}`);
  }
  return { url: `http://${ADDRESS}:${(server.address() as AddressInfo).port}`, wasUsed: () => wasUsed };
}
