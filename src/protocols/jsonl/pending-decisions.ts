import type { Decision } from "../../session/decision.ts";

const CAPACITY = 1000;

/** Carries the engine's answer from the model's stream to the tool's run. Call ids are unique only within a session. */
export class PendingDecisions {
  private readonly answers = new Map<string, Decision>();

  set(session: string | undefined, callId: string, { action, note }: Decision): void {
    this.answers.set(`${session}\n${callId}`, { action, note });
    // A call that is abandoned before it runs is never taken out.
    if (this.answers.size > CAPACITY) this.answers.delete(this.answers.keys().next().value as string);
  }

  get(session: string | undefined, callId: string): Decision | undefined {
    return this.answers.get(`${session}\n${callId}`);
  }

  take(session: string | undefined, callId: string): Decision | undefined {
    const answer = this.get(session, callId);
    this.answers.delete(`${session}\n${callId}`);
    return answer;
  }
}
