// Connects the retry loop to a conversation's session, for the replies to one request.
import { randomUUID } from "node:crypto";
import { recordsIn } from "../../formats/format.ts";
import type { RetryContext } from "../../formats/http-retry.ts";
import { hasUnparsableCall } from "../../formats/parse-errors.ts";
import type { RelayCallbacks, Served } from "../../formats/parts.ts";
import { textsIn } from "../../formats/request.ts";
import { correctsFinish } from "../../session/modes.ts";
import type { Turn } from "../../session/turn.ts";
import type { KeptBody } from "./bodies.ts";
import type { Position, SavedReply } from "./conversations.ts";
import { hashOfCall } from "./history.ts";
import { type Pipeline, recordError } from "./pipeline.ts";
import { markId, type SeenTexts, textsUpTo } from "./stored-responses.ts";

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

export function createRetryContext(pipeline: Pipeline, open: OpenRequest): Omit<RetryContext, "send"> {
  const { settings, showNotice } = pipeline;
  const { turn, place, prompts, pastCallCount, takenIds, storedAs } = open;
  const { session, lastResultHash, itemIds } = place.conversation;
  const requestId = randomUUID();
  const saved: SavedReply = { conversation: place.id, lastResultHash, prompts, sentCalls: [], decisionsHash: 0 };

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
        // Text that looks like a call is withheld while the model is asked about it.
        return decision.action === "blocked" && decision.outcome.leak ? { ...decision, content: "" } : decision;
      },
      async onRunaway(served) {
        // A provider may not add the request's input to a stored conversation until the response is complete.
        const { note, notice } = await session.onRunaway(turnFor(served), storedAs?.conversationName === undefined);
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
    body: () => open.body.text(),
    callbacksFor,
    onRetry(tokens, { servedBy = turn.origin.servedBy, servedModel }) {
      const origin = { model: turn.origin.model ?? servedModel, provider: servedBy };
      session.recorder.addEvent({ event: "retry", ...tokens }, origin, settings);
      session.recorder.flush();
    },
    // Saves the reply, so that the next request can be matched to this conversation.
    onFinished(attempts, failure) {
      pipeline.conversations.add(place.key, saved);
      if (failure && !settings.quiet) showNotice(`tool-repair could not ask again: ${failure.reason}`);
      if (!storedAs) return;
      pipeline.stored.add(attempts, saved, storedAs.seen, storedAs.conversationName);
      for (const { reply } of attempts) for (const { id } of recordsIn(reply.output)) itemIds.add(id);
    },
  };
}
