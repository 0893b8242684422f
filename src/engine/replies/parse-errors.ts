// The errors with which a model's server reports that it could not parse the model's call. Plugins bundle this file.
import { dig, isRecord, listOf, textOf, tryParse } from "../../util/values.ts";
import type { ParseError } from "../types.ts";

interface KnownError {
  /** The error's `code` or `type` is one of these. */
  codes?: readonly string[];
  /** Or its message starts like this. The groups `rawCall`, `position` and `fault` fill the fields of those names. */
  wording: RegExp;
  mayBeAboutHistory?: true;
}

/**
 * The first row that fits counts. Some hosts keep only an error's message, so a row with codes has a wording too. Only
 * llama.cpp's first row is tested on a real server's bytes; the others rest on source code and bug reports.
 */
const KNOWN_ERRORS: readonly KnownError[] = [
  // Groq, which also checks a call against its schema. The raw call is in the field `failed_generation`.
  {
    codes: ["tool_use_failed"],
    wording: /Failed to call a function\. |[Tt]ool call validation failed: (?<fault>.{1,400})/,
  },
  // llama.cpp. Later releases leave the raw call out.
  { wording: /Failed to parse input at pos (?<position>\d+)(?:: (?<rawCall>.*))?/s },
  { wording: /does not match the expected peg-[\w-]+ format/ },
  { wording: /Failed to parse tool call arguments as JSON/, mayBeAboutHistory: true },
  // Ollama. The first quotes the arguments but not the tool's name, so no call can be made of it.
  { wording: /error parsing tool call: / },
  { wording: /XML syntax error on line \d+|expected element type <function> but have / },
  // SGLang
  { codes: ["malformed_tool_call", "incomplete_tool_call"], wording: /(?:Malformed|Incomplete) \w+ tool call: / },
];

/** Gateways put a few words before a server's message. An error that merely quotes a wording has a quote before it. */
const GATEWAY_PREFIX = /^[^"'`{[\n]{0,200}$/;

/** The only statuses that these errors come with. The body of any other is not read. */
export const PARSE_ERROR_STATUSES: readonly unknown[] = [400, 500];

/** Finds the error object in a response's body, in a stream's event, or in a host's text such as `400: {...}`. */
function errorObjectIn(reported: unknown): Record<string, unknown> {
  const value = typeof reported === "string" ? (tryParse(reported.replace(/^\d{3}:? /, "")) ?? reported) : reported;
  const error = dig(value, "error") ?? dig(value, "response", "error") ?? value;
  return isRecord(error) ? error : { message: error };
}

/** Returns `undefined` for any error that is not about the model's call. */
export function readParseError(reported: unknown): ParseError | undefined {
  const { code, type, message, failed_generation: generated } = errorObjectIn(reported);
  const text = textOf(message) ?? "";
  for (const { codes = [], wording, mayBeAboutHistory } of KNOWN_ERRORS) {
    const match = wording.exec(text);
    const hasWording = match && GATEWAY_PREFIX.test(text.slice(0, match.index));
    if (!hasWording && !codes.some((each) => each === code || each === type)) continue;
    const { rawCall, position, fault } = match?.groups ?? {};
    return { rawCall: textOf(generated) ?? rawCall, position: Number(position) || undefined, fault, mayBeAboutHistory };
  }
  return undefined;
}

/**
 * `streamed` holds the arguments of the calls that came before the error. If one of them is whole, the error quotes
 * only a later call. Running that alone would do half of what was meant, so it is left out.
 */
export function quotedAfter(error: ParseError, streamed: readonly string[]): ParseError {
  return streamed.length > 1 || streamed.some((text) => isRecord(tryParse(text)))
    ? { ...error, rawCall: undefined }
    : error;
}

/**
 * Once output has begun, Ollama's `/v1` turns any error, a crash too, into a chat chunk with nothing in it, and closes
 * the stream with no finish reason and no `[DONE]`. This tells whether a stream's last event is such a chunk.
 */
export function isEmptyChunk(event: unknown): boolean {
  const [choice] = listOf(dig(event, "choices"));
  const delta = dig(choice, "delta");
  if (!isRecord(delta) || dig(choice, "finish_reason") || dig(event, "usage")) return false;
  return Object.entries(delta).every(([field, value]) => field === "role" || !value);
}
