// A retry of ours that brought no reply: whether to send it again, and what to tell the client.
import { dig, textOf } from "../util/values.ts";
import type { StreamError } from "./format.ts";

export interface Failure {
  /** What happened, in our own words. */
  reason: string;
  /** The provider's own error: the event or body that reported it, or what a model of the AI SDK threw or streamed. */
  error?: unknown;
  /** Set if the server answered with an error status. `body` is decompressed. */
  status?: number | undefined;
  headers?: Headers;
  body?: Uint8Array;
  /** An SDK would back off and send this request again. */
  isTemporary?: boolean;
}

export const REASONS = {
  status: (status: number): string => `the server answered with status ${status}`,
  incomplete: "the server's reply broke off",
  connection: "the connection to the server failed",
  other: "the request failed",
};

export function isTemporaryStatus(status: number): boolean {
  return status >= 500 || [408, 409, 429].includes(status);
}

/** The AI SDK's own waits. OpenAI's and Anthropic's SDKs also try twice more, but sooner. */
const BACK_OFF_MILLISECONDS = [2000, 4000];
/** None of these SDKs waits for longer, whatever the server asks. */
const LONGEST_WAIT_MILLISECONDS = 60_000;

/** The wait that a response asks for. `retry-after` is a number of seconds or a date. */
function requestedWait(headers: Headers | undefined): number | undefined {
  const [exact, after] = [headers?.get("retry-after-ms") ?? "", headers?.get("retry-after") ?? ""];
  return [Number(exact || NaN), Number(after || NaN) * 1000, Date.parse(after) - Date.now()].find((wait) => wait >= 0);
}

/** The milliseconds to wait before a failed request is sent again, or `undefined` if it is not to be. */
export function backOffAfter({ isTemporary, headers }: Failure, timesResent: number): number | undefined {
  if (!isTemporary || timesResent >= BACK_OFF_MILLISECONDS.length) return undefined;
  const wait = requestedWait(headers) ?? (BACK_OFF_MILLISECONDS[timesResent] as number);
  return wait <= LONGEST_WAIT_MILLISECONDS ? wait : undefined;
}

/** A gateway may answer with a whole page of HTML. */
const LONGEST_BODY_QUOTED = 2000;

/** The provider's error object or text, wherever its API puts that. */
function errorOf({ error }: Failure): unknown {
  return dig(error, "error") ?? dig(error, "response", "error") ?? error;
}

/** The provider's words, or ours if it has given none. */
export function messageOf(failure: Failure): string {
  const error = errorOf(failure);
  const body = new TextDecoder().decode(failure.body?.subarray(0, LONGEST_BODY_QUOTED));
  return textOf(error) ?? textOf(dig(error, "message")) ?? textOf(body) ?? failure.reason;
}

/**
 * The failure as an error event, for a client whose stream has begun. Returns `undefined` if the provider has said
 * nothing. A lasting error, such as a full context, keeps its type and its words. A temporary one gets the only form
 * from which Claude Code and Qwen Code both go on at once after some text:
 * - Its type is `api_error`. Claude Code gives up on a `rate_limit_error`, and Qwen Code waits for a minute.
 * - Its status is in the message. Qwen Code gives up on a `code` of 500.
 * - The message is JSON with a `request_id`, which Qwen Code takes as the sign of an error that is worth another try.
 */
export function streamErrorOf(failure: Failure, responseId: unknown): StreamError | undefined {
  const { status } = failure;
  if (status === undefined && failure.error === undefined) return undefined;
  const [error, message] = [errorOf(failure), messageOf(failure)];
  const code = /^\D/.exec(textOf(dig(error, "code")) ?? "")?.input;
  if (status !== undefined && !isTemporaryStatus(status))
    return { type: textOf(dig(error, "type")) ?? "invalid_request_error", code, status, message };
  const described = JSON.stringify({ status, message, request_id: textOf(responseId) ?? "unknown" });
  return { type: "api_error", code, status, message: described };
}
