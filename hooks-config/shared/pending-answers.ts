import type { EngineAnswer } from "./protocol.ts";

const CAPACITY = 1000;

/** Carries the engine's answer from the model's stream to the tool's run. Call ids are unique only within a session. */
export class PendingAnswers {
  private readonly answers = new Map<string, Omit<EngineAnswer, "arguments">>();

  set(session: string | undefined, callId: string, { action, note }: EngineAnswer): void {
    this.answers.set(`${session}\n${callId}`, { action, note });
    // A call that is abandoned before it runs is never taken out.
    if (this.answers.size > CAPACITY) this.answers.delete(this.answers.keys().next().value as string);
  }

  get(session: string | undefined, callId: string): Omit<EngineAnswer, "arguments"> | undefined {
    return this.answers.get(`${session}\n${callId}`);
  }

  take(session: string | undefined, callId: string): Omit<EngineAnswer, "arguments"> | undefined {
    const answer = this.get(session, callId);
    this.answers.delete(`${session}\n${callId}`);
    return answer;
  }
}
