import { type Format, instructionsIn } from "../../formats/format.ts";
import type { RetryContext } from "../../formats/http-retry.ts";
import { type EventData, editJson, type JsonEdit } from "../../formats/json.ts";
import { editsForStrictProviders, type ModelRequest, readRequest, textsIn } from "../../formats/request.ts";
import { rulesOf } from "../../session/modes.ts";
import { newTurn, type Turn } from "../../session/turn.ts";
import { KeptBody } from "./bodies.ts";
import type { Position } from "./conversations.ts";
import { type Hash, isAssistant, isPrompt } from "./history.ts";
import type { Pipeline } from "./pipeline.ts";
import { unlistedToolsIn } from "./proxied-host.ts";
import { createRetryContext } from "./retry-context.ts";
import {
  asUserMessage,
  editsForStored,
  resultsOfAddedCalls,
  type SeenTexts,
  type StoredResponse,
  textsUpTo,
} from "./stored-responses.ts";
import type { Incoming } from "./upstream.ts";

export interface PreparedRequest {
  /** The body to send, where it is not the client's own. */
  changed: Buffer | undefined;
  /** Missing if the model cannot make a call. Its reply is then not checked. */
  retryContext: Omit<RetryContext, "send"> | undefined;
  /** The request names a stored response that this proxy has not seen. */
  namesUnknownResponse: boolean;
  /** Our record of the last response in the stored `conversation` that the request adds to. */
  addsTo: StoredResponse | undefined;
}

const SESSION_HEADERS = ["x-claude-code-session-id", "session-id", "session_id", "x-session-id", "x-session-affinity"];

function withNote(content: unknown, note: string | undefined, textType: string): unknown {
  if (note === undefined) return content;
  if (Array.isArray(content)) return [...content, { type: textType, text: note }];
  return typeof content === "string" && content !== "" ? `${content}\n\n${note}` : note;
}

/** Adds our notes to the results, and fits the request to a response that the provider has stored. */
function editsOf(body: EventData, request: ModelRequest, position: Position, stored?: StoredResponse): JsonEdit[] {
  const { history, format, hasHiddenHistory } = request;
  const added = hasHiddenHistory ? resultsOfAddedCalls(history, stored) : undefined;
  const noted = history.flatMap((entry, at) => {
    if (entry.kind !== "result") return [];
    const note = position.conversation.notes.get(position.hashes[at] as Hash);
    const content = withNote(entry.content, note, format.textType);
    if (added?.has(entry)) return asUserMessage(entry, content);
    return note === undefined ? [] : entry.withContent(content);
  });
  return [...noted, ...editsForStored(body, history, stored)];
}

/** The texts that later requests will only refer to. None are kept for a client that always sends everything. */
function seenTextsOf(
  { history, continues }: ModelRequest,
  body: EventData,
  stored: StoredResponse | undefined,
): SeenTexts {
  const isKnown = continues === undefined ? !history.some(isAssistant) : stored !== undefined;
  // The provider keeps developer messages in `input`, but not the request's `instructions`.
  return { texts: isKnown ? [...textsIn(history), ...instructionsIn(body.input)] : undefined, earlier: stored?.seen };
}

function hasUnseenHistory(
  { history, continues }: ModelRequest,
  { conversation }: Position,
  stored?: StoredResponse,
): boolean {
  if (continues !== undefined && !(stored && textsUpTo(stored.seen))) return true;
  return history.some((entry) => entry.kind === "reference" && !conversation.itemIds.has(entry.id));
}

/** `bytes` is the decompressed body, and `body` its parsed form. */
export async function prepare(
  { headers, isRemote, isBusy }: Incoming,
  [bytes, text, body]: [Buffer, string, EventData],
  format: Format,
  pipeline: Pipeline,
): Promise<PreparedRequest> {
  const { settings, proxied, conversations } = pipeline;
  const request = readRequest(format, body);
  const { history, continues, model, tools, limits, wantsStream, hasChoices, isStored, codecFor } = request;
  const name = SESSION_HEADERS.map((header) => headers.get(header)).find(Boolean) ?? undefined;
  const stored = pipeline.stored.get(continues);
  const earlier = continues === undefined ? undefined : { id: continues, saved: stored?.saved };
  const base = newTurn({ settings, origin: { model, servedBy: pipeline.upstream.hostname } });
  const position = await conversations.locate(history, { name, isRemote, earlier }, base);
  const { conversation } = position;

  const { correctsFormat } = rulesOf(settings);
  const corrections = correctsFormat ? editsForStrictProviders(history) : [];
  const edits = [...corrections, ...editsOf(body, request, position, stored)];
  const changed = edits.length > 0 ? Buffer.from(editJson(text, edits)) : undefined;
  const prepared = {
    changed,
    namesUnknownResponse: continues !== undefined && !stored,
    addsTo: body.conversation ? stored : undefined,
  };
  if (tools.length === 0 || limits.allowedTools?.length === 0) return { ...prepared, retryContext: undefined };

  const prompts = position.earlierPrompts + history.filter((_entry, at) => isPrompt(history, at)).length;
  const turn: Turn = {
    ...base,
    ids: { prompt: String(prompts) },
    tools: {
      offered: tools,
      unlisted: unlistedToolsIn(request, proxied),
      lookUp: conversation.session.lookUpStored,
      runBy: pipeline.isUnknownClient && !request.hasHiddenTools ? "unknown-client" : undefined,
    },
    limits,
  };
  const retryContext = createRetryContext(pipeline, {
    request: { format, wantsStream, hasChoices, codecFor },
    body: new KeptBody(changed ?? bytes, isBusy),
    turn,
    place: { id: position.id, key: position.key, conversation },
    prompts,
    pastCallCount: request.pastCallIds.length,
    // Known hosts drop a call whose id they have seen before. Any other client gets the provider's ids as they are.
    takenIds: new Set(proxied && correctsFormat ? request.pastCallIds : []),
    earlierTexts: stored?.seen,
    hasUnseenHistory: hasUnseenHistory(request, position, stored),
    storedAs: isStored
      ? { seen: seenTextsOf(request, body, stored), conversationName: body.conversation ? continues : undefined }
      : undefined,
  });
  return { ...prepared, retryContext };
}
