// Web pages may use the proxy only from the origins that the user names with `--allow-origin`.
import type { Outgoing, RequestHead } from "./upstream.ts";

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

/** A browser asks this before it sends a key or JSON. The upstream may know nothing of the page, so we answer. */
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
