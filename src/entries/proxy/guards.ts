// Which requests the proxy refuses, and how it answers them. Web pages may use it only from the origins that the user
// names with `--allow-origin`.
import { MAX_BODY_BYTES, MAX_BODY_MIB } from "./bodies.ts";
import { isLoopback, nameOf, type Outgoing, type RequestHead } from "./upstream.ts";

/** An answer that the proxy gives in place of the upstream. */
export interface Refusal {
  status: number;
  /** Anthropic's name for the error. OpenAI's clients accept any. */
  type: string;
  message: string;
}

export const TOO_LARGE: Refusal = {
  status: 413,
  type: "request_too_large",
  message: `the request is larger than ${MAX_BODY_MIB} MiB`,
};

export const MAX_OPEN_REQUESTS = 4096;

export const TOO_MANY: Refusal = {
  status: 503,
  type: "overloaded_error",
  message: `${MAX_OPEN_REQUESTS} requests are open already`,
};

export function unreachable(upstream: URL, error: unknown): Refusal {
  // Only the code: the error's own message can hold the URL with its query.
  const cause = (error as NodeJS.ErrnoException).code ?? "the connection failed";
  return { status: 502, type: "api_error", message: `cannot reach ${nameOf(upstream)} (${cause})` };
}

export function hostIn(headers: Headers): string {
  return headers.get("host")?.replace(/:\d+$/, "") ?? "";
}

/** Detects DNS rebinding over plain HTTP, where a page's GET request to its own host carries only a `referer`. */
function isFromOwnPage(headers: Headers): boolean {
  return URL.parse(headers.get("referer") ?? "")?.host === headers.get("host");
}

/** Why a request is not served, as far as its headers tell. */
export function refusalOf(headers: Headers, isShared: boolean, isAllowedPage: boolean): Refusal | undefined {
  // Against DNS rebinding, the Host must be loopback. A proxy that other machines share can have any name.
  if (!isShared && !isLoopback(hostIn(headers)))
    return { status: 403, type: "permission_error", message: "the Host header must be 127.0.0.1 or localhost" };
  // Browsers send one of these headers, and a page cannot remove them. `sec-fetch-mode` is no sign: Node sends it too.
  if (!isAllowedPage && (headers.has("origin") || headers.has("sec-fetch-site") || isFromOwnPage(headers)))
    return {
      status: 403,
      type: "permission_error",
      message: "requests from web pages are refused; see --allow-origin",
    };
  // Codex tries a WebSocket first, and takes this status as the sign to use HTTP.
  if (/websocket/i.test(headers.get("upgrade") ?? ""))
    return { status: 426, type: "invalid_request_error", message: "WebSockets are not served; use HTTP" };
  return Number(headers.get("content-length")) > MAX_BODY_BYTES ? TOO_LARGE : undefined;
}

/** The refusal in the format of the API that the client speaks. */
export function answerWith(refusal: Refusal, { target, headers }: Pick<RequestHead, "target" | "headers">): Outgoing {
  const error = { type: refusal.type, message: `tool-repair proxy: ${refusal.message}` };
  const isAnthropic = headers.has("anthropic-version") || /\/messages(\/count_tokens)?$/.test(target.pathname);
  if (isAnthropic) return jsonAnswer(refusal.status, { type: "error", error });
  const isOllama = target.pathname.startsWith("/api/");
  return jsonAnswer(refusal.status, { error: isOllama ? error.message : { ...error, param: null, code: null } });
}

export function jsonAnswer(status: number, body: object): Outgoing {
  const headers = new Headers({ "content-type": "application/json" });
  return { status, headers, body: Buffer.from(JSON.stringify(body)) };
}

/** An origin as browsers send it, such as `http://localhost:3000` or `chrome-extension://ID`. */
export function parseOrigin(text: string): string {
  const url = URL.parse(text);
  const isOrigin = url?.host && !url.host.includes("*") && /^\/?$/.test(url.pathname + url.search + url.hash);
  if (!isOrigin) throw new Error("--allow-origin takes one page's origin, such as http://localhost:3000, with no path");
  return `${url.protocol}//${url.host}`;
}

/** The request's origin, if it is an allowed one. */
export function allowedOriginOf(headers: Headers, allowed: readonly string[]): string | undefined {
  return allowed.find((origin) => origin === headers.get("origin"));
}

/** Answers a CORS preflight request here, since the upstream may not allow the page's origin. */
export function answerPreflight({ method, headers }: Pick<RequestHead, "method" | "headers">): Outgoing | undefined {
  const askedMethod = headers.get("access-control-request-method");
  if (method !== "OPTIONS" || askedMethod === null) return undefined;
  const granted = new Headers({
    "access-control-allow-methods": askedMethod,
    "access-control-allow-headers": headers.get("access-control-request-headers") ?? "",
    "access-control-allow-private-network": "true",
  });
  return { status: 204, headers: granted, body: new Uint8Array() };
}

/** Lets a page of this origin read the response. */
export function shareWith(origin: string, headers: Headers): void {
  headers.set("access-control-allow-origin", origin);
  headers.set("access-control-expose-headers", "*");
  headers.append("vary", "origin");
}
