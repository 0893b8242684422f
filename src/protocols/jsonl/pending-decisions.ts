import type { Decision } from "../../session/decision.ts";

const CAPACITY = 1000;

const keyOf = (session: string | undefined, callId: string): string => `${session}\n${callId}`;

/** Carries a decision from the model's stream to the tool's run. Call ids are unique only within a session. */
export class PendingDecisions {
  private readonly decisions = new Map<string, Decision>();

  /** Replaces the decision on an earlier call with the same id. The call's arguments are not kept. */
  set(session: string | undefined, callId: string, { action, note, failureNote, notice }: Decision): void {
    const key = keyOf(session, callId);
    this.decisions.delete(key);
    this.decisions.set(key, { action, note, failureNote, notice });
    // A call that is abandoned before it runs is never taken out.
    if (this.decisions.size > CAPACITY) this.decisions.delete(this.decisions.keys().next().value as string);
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
