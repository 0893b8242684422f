// Takes in a request for a model's reply: follows its conversation, and gives what is sent on and how its reply is read.

import { type Format, instructionsIn } from "../../formats/format.ts";
import type { RetryContext } from "../../formats/http-retry.ts";
import type { EventData } from "../../formats/json.ts";
import { editJson, type JsonEdit } from "../../formats/json.ts";
import { editsForStrictProviders, type ModelRequest, readRequest, textsIn } from "../../formats/request.ts";
import { newTurn, type Turn } from "../../session/turn.ts";
import { KeptBody } from "./bodies.ts";
import type { Position } from "./conversations.ts";
import { decidingIn, filing, type Listener, type Pipeline } from "./deciders.ts";
import { unlistedToolsIn } from "./proxied-host.ts";
import {
  asUserMessage,
  editsForStored,
  markId,
  resultsOfAddedCalls,
  type Shown,
  type StoredResponse,
  textsUpTo,
} from "./stored-responses.ts";
import { type Digest, isModels, isPrompt } from "./turns.ts";
import type { Incoming } from "./upstream.ts";

/** A stream lasts long, so this holds nothing of the parsed history. */
export interface Prepared {
  /** The body to send, where it is not the client's own. */
  changed: Buffer | undefined;
  /** Missing where the model cannot answer with a call, and its reply is left alone. */
  asking: Omit<RetryContext, "send"> | undefined;
  /** It names a response that this proxy does not know. */
  isOutOfSight: boolean;
}

const SESSION_HEADERS = ["x-claude-code-session-id", "session-id", "session_id", "x-session-id", "x-session-affinity"];

function withNote(content: unknown, note: string | undefined, textType: string): unknown {
  if (note === undefined) return content;
  if (Array.isArray(content)) return [...content, { type: textType, text: note }];
  return typeof content === "string" && content !== "" ? `${content}\n\n${note}` : note;
}

function editsOf(body: EventData, request: ModelRequest, position: Position, stored?: StoredResponse): JsonEdit[] {
  const { history, format, hasHiddenHistory } = request;
  const added = hasHiddenHistory ? resultsOfAddedCalls(history, stored) : undefined;
  const noted = history.flatMap((entry, at) => {
    if (entry.kind !== "result") return [];
    const note = position.conversation.notes.get(position.digests[at] as Digest);
    const content = withNote(entry.content, note, format.textType);
    if (added?.has(entry)) return asUserMessage(entry, content);
    return note === undefined ? [] : entry.withContent(content);
  });
  return [...noted, ...editsForStored(body, history, stored)];
}

/** What a later request will not show again. A client that sends its whole history each time needs none of it kept. */
function shownUpTo({ history, continues }: ModelRequest, body: EventData, stored: StoredResponse | undefined): Shown {
  const isKnown = continues === undefined ? !history.some(isModels) : stored !== undefined;
  // The provider keeps developer messages in `input`, but not the request's `instructions`.
  return { texts: isKnown ? [...textsIn(history), ...instructionsIn(body.input)] : undefined, earlier: stored?.shown };
}

function readingOf(
  kept: KeptBody,
  format: Format,
  earlier: Shown | undefined,
  isPartial: boolean,
): Pick<RetryContext, "body"> & Pick<Turn, "history"> {
  return {
    body: () => kept.text(),
    history() {
      const { history, instructions } = format.read(JSON.parse(kept.text()));
      const messages = [...((earlier && textsUpTo(earlier)) ?? []), ...textsIn(history)];
      return { messages, instructions: instructions(), isPartial };
    },
  };
}

function isHidden({ history, continues }: ModelRequest, { conversation }: Position, stored?: StoredResponse): boolean {
  if (continues !== undefined && !(stored && textsUpTo(stored.shown))) return true;
  return history.some((entry) => entry.kind === "reference" && !conversation.itemIds.has(entry.id));
}

/** `bytes` is the decompressed body, and `body` its parsed form. */
export async function prepare(
  { headers, isRemote, isBusy }: Incoming,
  [bytes, text, body]: [Buffer, string, EventData],
  format: Format,
  pipeline: Pipeline,
): Promise<Prepared> {
  const { settings, proxied, conversations } = pipeline;
  const request = readRequest(format, body);
  const { history, continues, model, tools, limits, wantsStream, hasChoices, isStored, codecFor } = request;
  const name = SESSION_HEADERS.map((header) => headers.get(header)).find(Boolean) ?? undefined;
  const stored = pipeline.stored.get(continues);
  const earlier = continues === undefined ? undefined : { id: continues, step: stored?.step };
  const base = newTurn({ settings, origin: { model, servedBy: pipeline.upstream.hostname } });
  const position = await conversations.enter(history, { name, isRemote, earlier }, base);
  const { conversation, key } = position;

  const isObserving = settings.mode === "observe";
  const edits = [...(isObserving ? [] : editsForStrictProviders(history)), ...editsOf(body, request, position, stored)];
  const changed = edits.length > 0 ? Buffer.from(editJson(text, edits)) : undefined;
  const isOutOfSight = continues !== undefined && !stored;
  if (tools.length === 0 || limits.allowedTools?.length === 0) return { changed, asking: undefined, isOutOfSight };

  const prompts = position.earlierPrompts + history.filter((_entry, at) => isPrompt(history, at)).length;
  const step = { conversation: position.id, followed: conversation.followed, prompts, issued: [], decided: 0 };
  const shown = isStored ? shownUpTo(request, body, stored) : undefined;
  const conversationName = body.conversation ? continues : undefined;
  const { onIssued, ...settling } = filing({ key, step, shown, conversation, conversationName }, pipeline);
  const reading = readingOf(
    new KeptBody(changed ?? bytes, isBusy),
    format,
    stored?.shown,
    isHidden(request, position, stored),
  );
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
    history: reading.history,
  };
  const deciding = decidingIn(conversation.session, turn, {
    showNotice: pipeline.showNotice,
    onIssued,
    // Hosts lose a call whose id they have seen before. Any other client gets the provider's ids as they are.
    takenIds: pastIds(request.pastCallIds, proxied !== undefined && !isObserving),
    ...(isStored && { markId }),
  });
  const asking = {
    ...deciding,
    ...settling,
    body: reading.body,
    request: { format, wantsStream, hasChoices, codecFor },
  };
  return { changed, asking, isOutOfSight };
}

/** Their number goes into the ids that are made up for Kimi. */
function pastIds(ids: readonly string[], areTaken: boolean): NonNullable<Listener["takenIds"]> {
  const taken = new Set(areTaken ? ids : []);
  return { size: ids.length, has: taken.has.bind(taken) };
}
