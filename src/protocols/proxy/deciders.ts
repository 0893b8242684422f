import type { Settings } from "../../config/settings.ts";
import type { CallDecision } from "../../session/decision.ts";
import type { HostTools } from "../../session/host-tools.ts";
import type { Sessions } from "../../session/sessions.ts";
import type { Deciders } from "../stream/parts.ts";
import type { RequestFacts } from "./model-request.ts";
import type { Notes } from "./notes.ts";
import type { ProxiedHost } from "./proxied-host.ts";
import { disguise } from "./stopped-call.ts";
import { decideInside, decideWrapped, type Wrapper } from "./wrapped-call.ts";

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
  const turn = { settings, model: request.model, tools: [...request.tools, ...request.unlistedTools] };

  function isListed(tool: string): boolean {
    return request.tools.some(({ name }) => name === tool);
  }

  function wrapperFor(callId?: string): Wrapper {
    return {
      tool: proxied?.wrapperTool ?? "",
      mustUnwrap: (tool) => isListed(tool) && (settings.mode === "assist" || settings.mode === "rewrite"),
      decide: (call) => session.decideCall({ ...call, callId }, turn),
    };
  }

  return {
    // Hosts lose a call whose id they have seen before. Any other client gets the provider's ids as they are.
    ...(proxied && settings.mode !== "observe" && { takenIds: new Set(request.pastCallIds) }),
    async decideCall(call) {
      fromProvider.add(call.callId);
      const wrapper = wrapperFor(call.callId);
      const decision = await (isListed(wrapper.tool) ? decideWrapped(call, wrapper) : wrapper.decide(call));
      return disguiseIfBlocked(decision);
    },
    async decideReply(reply) {
      const decision = await session.decideReply(reply, turn);
      const calls: CallDecision[] = [];
      for (const call of decision.calls) calls.push(disguiseIfBlocked(await decideInside(call, wrapperFor())));
      if (decision.notice) showNotice(decision.notice);
      return { ...decision, calls };
    },
    onCall(id, decision) {
      const repeats = request.pastCallIds.filter((past) => past === id).length;
      notes.set({ session: request.session, id, repeats }, { ...decision, isAdded: !fromProvider.has(id) });
      if (decision.notice) showNotice(decision.notice);
    },
    callForBlockedReply: (guidance) => disguise({ guidance }),
  };
}
