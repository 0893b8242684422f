// Prepares a request for the model: finds its conversation, adds our notes, and sets up the checks of its replies.

import { randomUUID } from "node:crypto";
import { instructionsIn } from "../../formats/fields.ts";
import type { Format } from "../../formats/format.ts";
import type { RetryContext } from "../../formats/http-retry.ts";
import { type EventData, editJson, type JsonEdit, recordsIn } from "../../formats/json.ts";
import { hasUnparsableCall } from "../../formats/parse-errors.ts";
import type { RelayCallbacks, Served } from "../../formats/parts.ts";
import { editsForStrictProviders, type ModelRequest, readRequest, textsIn } from "../../formats/request.ts";
import { correctsFinish, rulesOf } from "../../session/modes.ts";
import { type HostTools, newTurn, type Turn } from "../../session/turn.ts";
import type { Settings } from "../../state/config/settings.ts";
import type { StoredSession } from "../stored-session.ts";
import { KeptBody } from "./bodies.ts";
import type { Conversations, Position, ReplyRecord } from "./conversations.ts";
import { type Hash, hashOfCall, isAssistant, isPrompt, unlistedToolsIn } from "./history.ts";
import type { ProxiedHost } from "./proxied-host.ts";
import {
  asUserMessage,
  editsForStored,
  markId,
  resultsOfAddedCalls,
  type SeenTexts,
  type StoredResponse,
  type StoredResponses,
  textsUpTo,
} from "./stored-responses.ts";
import type { Incoming } from "./upstream.ts";

/** The settings and state that all requests of one proxy share. */
export interface ProxyState {
  upstream: URL;
  settings: Settings;
  host: HostTools | undefined;
  proxied: ProxiedHost | undefined;
  showNotice(notice: string, isOnCall?: boolean): void;
  conversations: Conversations;
  stored: StoredResponses;
}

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
  proxy: ProxyState,
): Promise<PreparedRequest> {
  const { settings, proxied, conversations } = proxy;
  const request = readRequest(format, body);
  const { history, continues, model, tools, limits, wantsStream, hasChoices, isStored, codecFor } = request;
  const name = SESSION_HEADERS.map((header) => headers.get(header)).find(Boolean) ?? undefined;
  const stored = proxy.stored.get(continues);
  const earlier = continues === undefined ? undefined : { id: continues, saved: stored?.saved };
  const base = newTurn({ settings, origin: { model, servedBy: proxy.upstream.hostname } });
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
      runBy: !proxy.host && !request.hasHiddenTools ? "unknown-client" : undefined,
    },
    limits,
  };
  const retryContext = createRetryContext(proxy, {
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

/** What stays in memory for as long as a reply streams. It must hold nothing of the parsed history, which is large. */
interface OpenRequest {
  request: RetryContext["request"];
  body: KeptBody;
  turn: Turn;
  place: Pick<Position, "id" | "key" | "conversation">;
  /** The number of the user's prompts so far. */
  prompts: number;
  pastCallCount: number;
  /** The ids that a new call may not reuse. */
  takenIds: ReadonlySet<string>;
  /** The texts of the stored response that the request continues. */
  earlierTexts: SeenTexts | undefined;
  hasUnseenHistory: boolean;
  /** Set if the provider will store the response. */
  storedAs: { seen: SeenTexts; conversationName: string | undefined } | undefined;
}

/** The session seldom needs the history, so it is parsed again from the body when it does. */
function historyOf({ request, body, earlierTexts, hasUnseenHistory }: OpenRequest): Turn["history"] {
  return () => {
    const { history, instructions } = request.format.read(JSON.parse(body.text()));
    const messages = [...((earlierTexts && textsUpTo(earlierTexts)) ?? []), ...textsIn(history)];
    return { messages, instructions: instructions(), isPartial: hasUnseenHistory };
  };
}

/** Connects the retry loop to the conversation's session, for the replies to one request. */
function createRetryContext(proxy: ProxyState, open: OpenRequest): Omit<RetryContext, "send"> {
  const { settings, showNotice } = proxy;
  const { turn, place, prompts, pastCallCount, takenIds, storedAs } = open;
  const { session, lastResultHash, itemIds } = place.conversation;
  const requestId = randomUUID();
  const addsToConversation = storedAs?.conversationName !== undefined;
  const saved: ReplyRecord = { conversation: place.id, lastResultHash, prompts, sentCalls: [], decisionsHash: 0 };

  function callbacksFor(canRetry: boolean): RelayCallbacks {
    const ids = { ...turn.ids, request: requestId, reply: randomUUID() };
    const turnFor = ({ servedBy = turn.origin.servedBy, servedModel }: Served): Turn => ({
      ...turn,
      ids,
      origin: { ...turn.origin, servedBy, servedModel },
      history: historyOf(open),
      delivery: { ...turn.delivery, canAsk: () => canRetry },
    });
    return {
      model: turn.origin.model,
      correctsFinish: correctsFinish(turn),
      takenIds: { size: pastCallCount, has: (id) => takenIds.has(id) },
      ...(storedAs && { markId }),
      needsPlainIds: open.request.format.needsPlainIds,
      hasUnparsableCall: () => hasUnparsableCall(open.request.format.read(JSON.parse(open.body.text())).history),
      async beforeCall({ servedBy, servedModel, callId: id, ...call }) {
        const decision = await session.beforeCall({ ...call, id }, turnFor({ servedBy, servedModel }));
        await session.save();
        return decision;
      },
      async onReply(reply) {
        const decision = await session.onReply(reply, turnFor(reply));
        await session.save();
        if (decision.notice) showNotice(decision.notice);
        return decision;
      },
      async onRunaway(served) {
        // A provider may not add the request's input to a stored conversation until the response is complete.
        const { note, notice } = await session.onRunaway(turnFor(served), !addsToConversation);
        await session.save();
        if (notice) showNotice(notice);
        return note;
      },
      onCall(id, decision) {
        const { action, note, notice, ticket, awaitsResult = false, freeForm } = decision;
        if (notice) showNotice(notice, true);
        if (action === "blocked") return;
        if (!freeForm) saved.sentCalls.push({ id, callHash: hashOfCall(decision), ticket, awaitsResult });
        saved.decisionsHash = Bun.hash(`${action} ${note}`, saved.decisionsHash);
      },
      onError: (step, name) => recordError(session, turn, step, name),
    };
  }

  return {
    request: open.request,
    addsToConversation,
    body: () => open.body.text(),
    callbacksFor,
    onRetry(tokens, { servedBy = turn.origin.servedBy, servedModel }) {
      const origin = { model: turn.origin.model ?? servedModel, provider: servedBy };
      session.recorder.addEvent({ event: "retry", ...tokens }, origin, settings);
      session.recorder.flush();
    },
    // Saves the reply, so that the next request can be matched to this conversation.
    onFinished(attempts, failure) {
      proxy.conversations.add(place.key, saved);
      if (failure && !settings.quiet) showNotice(`tool-repair could not ask again: ${failure.reason}`);
      if (!storedAs) return;
      proxy.stored.add(attempts, saved, storedAs.seen, storedAs.conversationName);
      for (const { reply } of attempts) for (const { id } of recordsIn(reply.output)) itemIds.add(id);
    },
  };
}

export function recordError({ recorder }: StoredSession, { origin, settings }: Turn, step: string, name: string): void {
  recorder.addEvent({ event: "error", step, name }, { model: origin.model, provider: origin.servedBy }, settings);
  recorder.flush();
}
