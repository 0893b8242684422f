// Words the failure of a retry for a client whose stream has begun, and which can therefore get no HTTP status.
import { dig, textOf } from "../util/values.ts";
import { WHOLE_BODY } from "./byte-stream.ts";
import type { StreamError } from "./format.ts";
import { describeFailure, type Failure } from "./retry.ts";

/** A gateway may answer with a whole page of HTML. */
const LONGEST_BODY_QUOTED = 2000;
/** Clients send a request again after these, and after any status from 500 up. */
const TEMPORARY_STATUSES = [408, 409, 429];

/** The provider's error object or text, wherever its API puts that. */
function errorOf({ error }: Failure): unknown {
  return dig(error, "error") ?? dig(error, "response", "error") ?? error;
}

export function providerWordsOf(failure: Failure): string | undefined {
  const error = errorOf(failure);
  const body = failure.kind === "status" ? failure.response?.body.subarray(0, LONGEST_BODY_QUOTED) : undefined;
  return textOf(error) ?? textOf(dig(error, "message")) ?? textOf(body && WHOLE_BODY.dataOf(body));
}

/**
 * Returns `undefined` if the provider has said nothing. A lasting error, such as a full context, keeps its type and its
 * words. A temporary one gets the only form from which Claude Code and Qwen Code both go on at once after some text:
 * - Its type is `api_error`. Claude Code gives up on a `rate_limit_error`, and Qwen Code waits for a minute.
 * - Its status is in the message. Qwen Code gives up on a `code` of 500.
 * - The message is JSON with a `request_id`, which Qwen Code takes as the sign of an error that is worth another try.
 */
export function streamErrorOf(failure: Failure, responseId: unknown): StreamError | undefined {
  const status = failure.kind === "status" ? failure.status : undefined;
  if (status === undefined && failure.error === undefined) return undefined;
  const error = errorOf(failure);
  const message = providerWordsOf(failure) ?? describeFailure(failure);
  const code = /^\D/.exec(textOf(dig(error, "code")) ?? "")?.input;
  if (status !== undefined && status < 500 && !TEMPORARY_STATUSES.includes(status))
    return { type: textOf(dig(error, "type")) ?? "invalid_request_error", code, status, message };
  const described = JSON.stringify({ status, message, request_id: textOf(responseId) ?? "unknown" });
  return { type: "api_error", code, status, message: described };
}
