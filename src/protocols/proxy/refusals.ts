import { MAX_BODY_BYTES, MAX_BODY_MIB } from "./bodies.ts";
import { type Incoming, LOOPBACK_NAMES, nameOf, type Outgoing } from "./upstream.ts";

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

export function unreachable(upstream: URL, error: unknown): Refusal {
  // Only the code: the error's own message can hold the URL with its query.
  const cause = (error as NodeJS.ErrnoException).code ?? "the connection failed";
  return { status: 502, type: "api_error", message: `cannot reach ${nameOf(upstream)} (${cause})` };
}

/** Why a request is not served, as far as its headers tell. */
export function refusalOf(headers: Headers): Refusal | undefined {
  // A page on a name that its owner points at loopback has that name here.
  const host = headers.get("host")?.toLowerCase().replace(/:\d+$/, "") ?? "";
  if (!LOOPBACK_NAMES.includes(host))
    return { status: 403, type: "permission_error", message: "the Host header must be 127.0.0.1 or localhost" };
  // Browsers send one of these, and a page cannot remove them. Node sends `sec-fetch-mode`, so that tells nothing.
  if (headers.has("origin") || headers.has("sec-fetch-site"))
    return { status: 403, type: "permission_error", message: "requests from web pages are refused" };
  // Codex tries a WebSocket first, and takes this status as the sign to use HTTP.
  if (/websocket/i.test(headers.get("upgrade") ?? ""))
    return { status: 426, type: "invalid_request_error", message: "WebSockets are not served; use HTTP" };
  return Number(headers.get("content-length")) > MAX_BODY_BYTES ? TOO_LARGE : undefined;
}

/** The refusal in the format of the API that the client speaks. */
export function answerWith(refusal: Refusal, { target, headers }: Pick<Incoming, "target" | "headers">): Outgoing {
  const error = { type: refusal.type, message: `tool-repair proxy: ${refusal.message}` };
  const isAnthropic = headers.has("anthropic-version") || /\/messages(\/count_tokens)?$/.test(target.pathname);
  const body = isAnthropic ? { type: "error", error } : { error: { ...error, param: null, code: null } };
  return {
    status: refusal.status,
    headers: new Headers({ "content-type": "application/json" }),
    body: Buffer.from(JSON.stringify(body)),
  };
}
