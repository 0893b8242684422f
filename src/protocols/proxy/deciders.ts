import type { Settings } from "../../config/settings.ts";
import type { CallDecision } from "../../session/decision.ts";
import type { Sessions } from "../../session/stored-session.ts";
import { type HostTools, STREAM_ABILITIES } from "../../session/turn.ts";
import type { Deciders } from "../stream/parts.ts";
import type { RequestFacts } from "./model-request.ts";
import type { Notes } from "./notes.ts";
import type { ProxiedHost } from "./proxied-host.ts";
import { disguise } from "./stopped-call.ts";

/** What all requests of one proxy share. */
export interface Pipeline {
  settings: Settings;
  host: HostTools;
  proxied: ProxiedHost | undefined;
  sessions: Sessions;
  notes: Notes;
  showNotice(notice: string): void;
}

function disguiseIfBlocked(decision: CallDecision): CallDecision {
  const { action, note } = decision;
  return action === "blocked" && note ? { ...decision, ...disguise({ guidance: note, sent: decision }) } : decision;
}

/** Joins the stream layer to the session, for the reply to one request. */
export function decidersFor(request: RequestFacts, pipeline: Pipeline): Deciders {
  const { settings, host, proxied, sessions, notes, showNotice } = pipeline;
  const session = sessions.get(host, request.session);
  const fromProvider = new Set<string>();
  const { model, tools, unlistedTools } = request;
  const turn = { settings, abilities: { ...STREAM_ABILITIES, reportsResults: false }, model, tools, unlistedTools };

  return {
    model,
    // Hosts lose a call whose id they have seen before. Any other client gets the provider's ids as they are.
    ...(proxied && settings.mode !== "observe" && { takenIds: new Set(request.pastCallIds) }),
    async beforeCall(call) {
      fromProvider.add(call.callId);
      const decision = await session.beforeCall(call, turn);
      await session.save();
      return disguiseIfBlocked(decision);
    },
    async onReply(reply) {
      const decision = await session.onReply(reply, turn);
      await session.save();
      if (decision.notice) showNotice(decision.notice);
      return { ...decision, calls: decision.calls.map(disguiseIfBlocked) };
    },
    onCall(id, decision) {
      const repeats = request.pastCallIds.filter((past) => past === id).length;
      notes.set({ session: request.session, id, repeats }, { ...decision, isAdded: !fromProvider.has(id) });
      if (decision.notice) showNotice(decision.notice);
    },
    callForBlockedReply: (guidance) => disguise({ guidance }),
  };
}
