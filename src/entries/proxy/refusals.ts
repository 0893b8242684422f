import { MAX_BODY_BYTES, MAX_BODY_MIB } from "./bodies.ts";
import { isLoopback, nameOf, type Outgoing, type RequestHead } from "./upstream.ts";

/** An answer that the proxy gives in place of the upstream. */
export interface Refusal {
  status: number;
  /** Anthropic's word for it. OpenAI's clients take any. */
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

/** Over plain HTTP, only this tells of a page whose name now leads to the proxy, and which reads from that name. */
function isFromOwnPage(headers: Headers): boolean {
  return URL.parse(headers.get("referer") ?? "")?.host === headers.get("host");
}

/** Why a request is not served, as far as its headers tell. */
export function refusalOf(headers: Headers, isShared: boolean, isAllowedPage: boolean): Refusal | undefined {
  // A page on a name that its owner points at loopback has that name here. A shared proxy can have any name.
  if (!isShared && !isLoopback(hostIn(headers)))
    return { status: 403, type: "permission_error", message: "the Host header must be 127.0.0.1 or localhost" };
  // Browsers send one of these, and a page cannot remove them. Node sends `sec-fetch-mode`, so that tells nothing.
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
