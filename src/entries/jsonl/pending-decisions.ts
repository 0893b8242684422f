import type { CallDecision } from "../../session/decision.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { contentText } from "../../util/values.ts";
import type { ResidentEngine } from "./resident-engine.ts";

/** A call that is abandoned before it runs is never taken out. */
const CAPACITY = 1000;

type Pending = Omit<CallDecision, "tool" | "arguments">;

const keyOf = (session: string | undefined, callId: string): string => `${session}\n${callId}`;

/** Carries a decision from the model's stream to the tool's run. Call ids are unique only within a session. */
export class PendingDecisions {
  private readonly decisions = new RecentMap<string, Pending>(CAPACITY);

  constructor(
    private readonly host: string,
    private readonly engine: Pick<ResidentEngine, "afterCall">,
  ) {}

  /** Replaces the decision on an earlier call with the same id. The call's arguments are not kept. */
  set(session: string | undefined, callId: string, { tool: _tool, arguments: _text, ...decision }: CallDecision): void {
    this.decisions.set(keyOf(session, callId), decision);
  }

  get(session: string | undefined, callId: string): Pending | undefined {
    return this.decisions.get(keyOf(session, callId));
  }

  /** Takes the call out and reports its result. Gives the note to add to that, or for a blocked call the reason. */
  async finish(
    session: string | undefined,
    callId: string,
    content: unknown,
    failed: boolean,
  ): Promise<string | undefined> {
    const { ticket, awaitsResult, note } = this.get(session, callId) ?? {};
    this.decisions.delete(keyOf(session, callId));
    if (ticket === undefined) return note;
    const answer = this.engine.afterCall({ host: this.host, session, ticket, result: contentText(content), failed });
    // Lines are answered in order, so the engine has this one before it is asked about the next call.
    return awaitsResult ? answer : undefined;
  }
}
