// Joins the stream layer to a conversation's session, for the replies to one request.
import { randomUUID } from "node:crypto";
import { recordsIn } from "../../formats/format.ts";
import type { RetryContext } from "../../formats/http-retry.ts";
import type { RelayCallbacks, Served } from "../../formats/parts.ts";
import { describeFailure } from "../../formats/retry.ts";
import type { CallDecision } from "../../session/decision.ts";
import type { Turn } from "../../session/turn.ts";
import type { Settings } from "../../state/config/settings.ts";
import type { StoredSession } from "../stored-session.ts";
import type { Conversations, Position, Step } from "./conversations.ts";
import type { ProxiedHost } from "./proxied-host.ts";
import type { Shown, StoredResponses } from "./stored-responses.ts";
import { identityDigest } from "./turns.ts";
import type { Incoming, UpstreamResponse } from "./upstream.ts";

/** What all requests of one proxy share. */
export interface Pipeline {
  upstream: URL;
  /** Sends a request to the upstream. */
  forward(request: Incoming): Promise<UpstreamResponse>;
  settings: Settings;
  proxied: ProxiedHost | undefined;
  isUnknownClient: boolean;
  conversations: Conversations;
  stored: StoredResponses;
  showNotice: Listener["showNotice"];
  /** Told the path of a request whose calls are not checked. */
  onUnchecked(path: string): void;
  onError(step: string, error: unknown): void;
}

/** What a request gives beside its turn. */
export interface Listener extends Pick<RelayCallbacks, "takenIds" | "markId"> {
  showNotice(notice: string, isOnCall?: boolean): void;
  /** Told of each call that goes out. */
  onIssued(id: string, decision: CallDecision): void;
}

export function recordError(session: StoredSession, turn: Turn, step: string, name: string): void {
  session.recorder.addEvent(
    { event: "error", step, name },
    { model: turn.origin.model, provider: turn.origin.servedBy },
    turn.settings,
  );
  session.recorder.flush();
}

export function decidingIn(
  session: StoredSession,
  request: Turn,
  { showNotice, onIssued, ...ids }: Listener,
): Pick<RetryContext, "callbacksFor" | "onRetry"> {
  const requestId = randomUUID();
  const served = ({ servedBy = request.origin.servedBy, servedModel }: Served): Served => ({ servedBy, servedModel });
  return {
    callbacksFor(canAsk) {
      const turn: Turn = {
        ...request,
        ids: { ...request.ids, request: requestId, reply: randomUUID() },
        delivery: { ...request.delivery, canAsk: () => canAsk },
      };
      const turnServed = (by: Served): Turn => ({ ...turn, origin: { ...turn.origin, ...served(by) } });
      return {
        ...ids,
        model: request.origin.model,
        async beforeCall({ servedBy, servedModel, callId: id, ...call }) {
          const decision = await session.beforeCall({ ...call, id }, turnServed({ servedBy, servedModel }));
          await session.save();
          return decision;
        },
        async onReply(reply) {
          const decision = await session.onReply(reply, turnServed(reply));
          await session.save();
          if (decision.notice) showNotice(decision.notice);
          return decision.action === "blocked" && decision.outcome.leak ? { ...decision, content: "" } : decision;
        },
        onCall(id, decision) {
          if (decision.action !== "blocked") onIssued(id, decision);
          if (decision.notice) showNotice(decision.notice, true);
        },
        onError: (step, name) => recordError(session, turn, step, name),
      };
    },
    onRetry(tokens, by) {
      const origin = { model: request.origin.model ?? by.servedModel, provider: served(by).servedBy };
      session.recorder.addEvent({ event: "retry", ...tokens }, origin, request.settings);
      session.recorder.flush();
    },
  };
}

interface Filing extends Pick<Position, "key" | "conversation"> {
  step: Step;
  /** Set where the provider keeps the response. */
  shown: Shown | undefined;
  conversationName: string | undefined;
}

/** Files the reply, so that the next request finds its way back to this conversation. */
export function filing(
  filed: Filing,
  pipeline: Pipeline,
): Pick<Listener, "onIssued"> & Pick<RetryContext, "onFinished"> {
  const { key, step, shown, conversation, conversationName } = filed;
  return {
    onIssued(id, decision) {
      const { ticket, awaitsResult = false, action, note, freeForm } = decision;
      if (!freeForm) step.issued.push({ id, identity: identityDigest(decision), ticket, awaitsResult });
      step.decided = Bun.hash(`${action} ${note}`, step.decided);
    },
    onFinished(attempts, failure) {
      pipeline.conversations.add(key, step);
      if (failure && !pipeline.settings.quiet)
        pipeline.showNotice(`tool-repair could not ask again: ${describeFailure(failure)}`);
      if (!shown) return;
      pipeline.stored.add(attempts, step, shown, conversationName);
      for (const { reply } of attempts) for (const { id } of recordsIn(reply.output)) conversation.itemIds.add(id);
    },
  };
}
