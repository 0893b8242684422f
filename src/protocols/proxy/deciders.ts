// Joins the stream layer to a conversation's session, for the replies to one request.
import { randomUUID } from "node:crypto";
import type { CallDecision } from "../../session/decision.ts";
import type { StoredSession } from "../../session/stored-session.ts";
import type { Turn } from "../../session/turn.ts";
import type { Asking } from "../formats/ask-again.ts";
import type { Deciders, Served } from "../stream/parts.ts";

/** What a request gives beside its turn. */
export interface Listener extends Pick<Deciders, "takenIds" | "markId"> {
  showNotice(notice: string, isOnCall?: boolean): void;
  /** Told of each call that goes out. */
  onIssued(id: string, decision: CallDecision): void;
}

export function recordError(session: StoredSession, turn: Turn, step: string, name: string): void {
  session.recorder.addEvent({ event: "error", step, name }, { ...turn, provider: turn.servedBy }, turn.settings);
  session.recorder.flush();
}

export function decidingIn(
  session: StoredSession,
  request: Turn,
  { showNotice, onIssued, ...ids }: Listener,
): Pick<Asking, "decidersFor" | "onRetry"> {
  const requestId = randomUUID();
  const served = ({ servedBy = request.servedBy, servedModel }: Served): Served => ({ servedBy, servedModel });
  return {
    decidersFor(canAsk) {
      const turn = { ...request, requestId, replyId: randomUUID(), abilities: { ...request.abilities, canAsk } };
      return {
        ...ids,
        model: request.model,
        async beforeCall({ servedBy, servedModel, ...call }) {
          const decision = await session.beforeCall(call, { ...turn, ...served({ servedBy, servedModel }) });
          await session.save();
          return decision;
        },
        async onReply(reply) {
          const decision = await session.onReply(reply, { ...turn, ...served(reply) });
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
      const origin = { model: request.model ?? by.servedModel, provider: served(by).servedBy };
      session.recorder.addEvent({ event: "retry", ...tokens }, origin, request.settings);
      session.recorder.flush();
    },
  };
}
