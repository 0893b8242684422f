import type { Decision } from "../../session/decision.ts";
import { RecentMap } from "../../util/recent-map.ts";

/** A call that is abandoned before it runs is never taken out. */
const CAPACITY = 1000;

const keyOf = (session: string | undefined, callId: string): string => `${session}\n${callId}`;

/** Carries a decision from the model's stream to the tool's run. Call ids are unique only within a session. */
export class PendingDecisions {
  private readonly decisions = new RecentMap<string, Decision>(CAPACITY);

  /** Replaces the decision on an earlier call with the same id. The call's arguments are not kept. */
  set(session: string | undefined, callId: string, { action, note, failureNote, notice }: Decision): void {
    this.decisions.set(keyOf(session, callId), { action, note, failureNote, notice });
  }

  get(session: string | undefined, callId: string): Decision | undefined {
    return this.decisions.get(keyOf(session, callId));
  }

  take(session: string | undefined, callId: string): Decision | undefined {
    const decision = this.get(session, callId);
    this.decisions.delete(keyOf(session, callId));
    return decision;
  }
}
