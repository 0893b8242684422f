// Handles each request and its response. If a step cannot read them, or fails, they go on as they came. `eval` uses this
// pipeline without a server.

import { isUtf8 } from "node:buffer";
import { PARSE_ERROR_STATUSES } from "../../engine/replies/parse-errors.ts";
import { compileOnce } from "../../engine/schema/compile.ts";
import { type Failure, messageOf } from "../../formats/failure.ts";
import { checkBody, checkStream, isStreamed, type ModelResponse, type RetryContext } from "../../formats/http-retry.ts";
import { editJson } from "../../formats/json.ts";
import { formatAt } from "../../formats/request.ts";
import { openAiResponses } from "../../formats/responses/format.ts";
import { type HostTools, newTurn } from "../../session/turn.ts";
import type { Files } from "../../state/files.ts";
import { MemoryStore, type Store } from "../../state/store.ts";
import type { WriteTelemetry } from "../../state/telemetry/recorder.ts";
import { printable } from "../../util/terminal.ts";
import { dig, isRecord, listOf, tryParse } from "../../util/values.ts";
import { StoredSession } from "../stored-session.ts";
import { decompress, decompressStream, forNewBody, MAX_BODY_BYTES, readUpToLimit } from "./bodies.ts";
import { Conversations } from "./conversations.ts";
import { answerWith } from "./guards.ts";
import { type PreparedRequest, type ProxyState, prepare, recordError } from "./model-request.ts";
import { editsAfterRefusal, StoredResponses } from "./stored-responses.ts";
import type { Incoming, Outgoing, RequestHead, UpstreamResponse } from "./upstream.ts";

export interface PipelineOptions extends Omit<ProxyState, "conversations" | "stored"> {
  /** Sends a request to the upstream. */
  forward(request: Incoming): Promise<UpstreamResponse>;
  /** What a local client's edits are checked against. */
  files: Files | null;
  writeTelemetry?: WriteTelemetry;
}

interface Pipeline extends PipelineOptions, ProxyState {
  /** The paths about which we have said that their calls are not checked. */
  uncheckedPaths: Set<string>;
  onError(step: string, error: unknown): void;
}

/** Used when the user names no host. */
const ANY_HOST: HostTools = { name: "proxy", catalog: "proxy", builtIns: {} };

/** Routes that take a history and give no reply to check. They must see the history that the model sees. */
const SIDE_ROUTE = /\/(count_tokens|input_tokens|compact)\/?$/;
/** Where Gemini, Cohere, Bedrock and OpenAI's old functions have their tools. */
const TOOL_LISTS = [["tools"], ["toolConfig", "tools"], ["functions"]];
/** The provider's error names one call at a time. */
const MAX_CORRECTIONS = 16;
/** A path can hold an id, and so differ in every request. The notices about such paths are limited. */
const MAX_UNCHECKED_PATHS = 10;

/** Returns the function that answers each request. It throws only if the upstream cannot be reached. */
export function createPipeline(options: PipelineOptions): (request: Incoming) => Promise<Outgoing> {
  const { upstream, settings, host = ANY_HOST, proxied, files, writeTelemetry } = options;
  const sessionFor = (id?: string, isRemote = true, store: Store = new MemoryStore()): StoredSession =>
    new StoredSession({ host, validatorsFor: compileOnce, store, writeTelemetry, files: isRemote ? null : files }, id);
  const turn = newTurn({ settings, origin: { servedBy: upstream.hostname } });
  const pipeline: Pipeline = {
    ...options,
    conversations: new Conversations(sessionFor, proxied),
    stored: new StoredResponses(),
    uncheckedPaths: new Set(),
    onError: (step, error) => recordError(sessionFor(), turn, step, error instanceof Error ? error.name : typeof error),
  };
  return (request) => exchange(request, pipeline);
}

/** This function must not await the provider, or the parsed request would stay in memory until the model responds. */
async function exchange(incoming: Incoming, pipeline: Pipeline): Promise<Outgoing> {
  const { body: _body, ...head } = incoming;
  const { pathname } = head.target;
  const format = formatAt(pathname.replace(SIDE_ROUTE, ""));
  const bytes = head.method === "POST" ? decompress(incoming.body, head.headers) : undefined;
  const mayHoldTools = format !== undefined || bytes?.includes('"tools"') || bytes?.includes('"functions"');
  const text = mayHoldTools && bytes && isUtf8(bytes) ? bytes.toString() : "";
  const body = tryParse(text);
  if (!bytes || !isRecord(body)) return pipeline.forward(incoming);
  const uncheckedLists = format ? [["functions"]] : TOOL_LISTS;
  if (uncheckedLists.some((keys) => listOf(dig(body, ...keys)).length > 0)) noticeUnchecked(pathname, pipeline);

  let prepared: PreparedRequest | undefined;
  try {
    prepared = format && (await prepare(incoming, [bytes, text, body], format, pipeline));
  } catch (error) {
    pipeline.onError("request", error);
  }
  const sent = prepared?.changed ? send(prepared.changed, head, pipeline) : pipeline.forward(incoming);
  if (prepared?.namesUnknownResponse)
    return resendUntilAccepted(sent, prepared.changed?.toString() ?? text, head, prepared, pipeline);
  return checkResponse(sent, head, { retryContext: prepared?.retryContext, addsTo: prepared?.addsTo }, pipeline);
}

function noticeUnchecked(path: string, { uncheckedPaths, showNotice }: Pipeline): void {
  if (uncheckedPaths.has(path) || uncheckedPaths.size >= MAX_UNCHECKED_PATHS) return;
  uncheckedPaths.add(path);
  showNotice(printable(`tool-repair: requests to ${path} offer tools in a form that is not checked`));
}

function send(body: Buffer, head: RequestHead, pipeline: Pipeline): Promise<UpstreamResponse> {
  return pipeline.forward({ ...head, headers: forNewBody(head.headers), body });
}

function senderFor(head: RequestHead, pipeline: Pipeline): RetryContext["send"] {
  return async (body, signal): Promise<ModelResponse> => {
    const headers = new Headers(head.headers);
    // With the same key, the provider would return the same reply.
    headers.delete("idempotency-key");
    const response = await send(
      Buffer.from(body),
      { ...head, headers, signal: AbortSignal.any([head.signal, signal]) },
      pipeline,
    );
    return { ...response, body: decompressStream(response.body, response.headers) ?? response.body };
  };
}

async function* concatenated(start: Uint8Array, rest: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  yield start;
  yield* rest;
}

/** The provider's own error response where there is one, so that the client can back off or compact its history. */
function answerWithFailure(failure: Failure, head: RequestHead): Outgoing {
  const { status, headers, body } = failure;
  if (status && headers && body) return { status, headers: forNewBody(headers), body };
  return answerWith({ status: 502, type: "api_error", message: messageOf(failure) }, head);
}

async function checkUnstreamed(
  response: UpstreamResponse,
  retryContext: RetryContext,
  head: RequestHead,
  pipeline: Pipeline,
): Promise<Outgoing> {
  const source = response.body.values();
  const body = await readUpToLimit(source);
  if (body.length > MAX_BODY_BYTES) return { ...response, body: concatenated(body, source) };
  try {
    const bytes = decompress(body, response.headers);
    const checked = bytes && isUtf8(bytes) && (await checkBody(response.status, bytes, retryContext, head.signal));
    if (checked && "reason" in checked) return answerWithFailure(checked, head);
    if (checked) {
      const headers = forNewBody(response.headers);
      if (checked.contentType) headers.set("content-type", checked.contentType);
      return { status: 200, headers, body: checked.body };
    }
  } catch (error) {
    pipeline.onError("reply", error);
  }
  return { ...response, body };
}

async function checkResponse(
  sent: Promise<UpstreamResponse>,
  head: RequestHead,
  { retryContext: context, addsTo }: Partial<PreparedRequest>,
  pipeline: Pipeline,
): Promise<Outgoing> {
  const response = await sent;
  if (SIDE_ROUTE.test(head.target.pathname)) return response;
  // Many requests can continue one response, and each needs the missing results. A conversation keeps them.
  if (addsTo && response.status === 200) addsTo.missingResults = [];
  const mayBeParseError = PARSE_ERROR_STATUSES.includes(response.status);
  if (!context || (response.status !== 200 && !mayBeParseError)) return response;
  const retryContext = { ...context, send: senderFor(head, pipeline) };
  if (mayBeParseError || !isStreamed(response, retryContext.request))
    return checkUnstreamed(response, retryContext, head, pipeline);
  const events = decompressStream(response.body, response.headers);
  return events
    ? { ...response, headers: forNewBody(response.headers), body: checkStream(events, retryContext) }
    : response;
}

/** Corrects and resends a request for as long as the provider's 400 says what is wrong. No model has run by then. */
async function resendUntilAccepted(
  sent: Promise<UpstreamResponse>,
  body: string,
  head: RequestHead,
  { retryContext }: PreparedRequest,
  pipeline: Pipeline,
): Promise<Outgoing> {
  let [response, text] = [await sent, body];
  for (let times = 0; response.status === 400 && times < MAX_CORRECTIONS; times++) {
    const refusal = await readUpToLimit(response.body.values());
    const request = JSON.parse(text);
    const { history } = openAiResponses.read(request);
    const edits = editsAfterRefusal(String(decompress(refusal, response.headers)), request, history);
    if (edits.length === 0) return { ...response, body: refusal };
    text = editJson(text, edits);
    response = await send(Buffer.from(text), head, pipeline);
  }
  return checkResponse(
    Promise.resolve(response),
    head,
    { retryContext: retryContext && { ...retryContext, body: () => text } },
    pipeline,
  );
}
