import type { Decision } from "../../session/decision.ts";
import { RecentMap } from "../../util/recent-map.ts";

/** What the model is to be told with a call's result. */
export interface Note extends Decision {
  failureNote?: string | undefined;
  /** The call is not one that the provider made: it was recovered from text, or added to carry guidance. */
  isAdded: boolean;
}

/** Some providers number their calls anew in each reply, so an id alone does not name a call. */
export interface CallKey {
  session: string;
  id: string;
  /** How many earlier calls of the conversation have this id. */
  repeats: number;
}

const KEPT_NOTES = 20_000;

function keyOf({ session, id, repeats }: CallKey): string {
  return `${session} ${repeats} ${id}`;
}

/**
 * The notes on calls. A host does not keep them, so they are added to every later request, always in the same words.
 * They can quote arguments, and so are never written to disk.
 */
export class Notes {
  private readonly notes = new RecentMap<string, Note>(KEPT_NOTES);
  private readonly latest = new RecentMap<string, Note>(KEPT_NOTES);

  get isEmpty(): boolean {
    return this.notes.size === 0;
  }

  set(call: CallKey, { action, note, failureNote, isAdded }: Note): void {
    if (isAdded || note !== undefined || failureNote !== undefined) {
      this.notes.set(keyOf(call), { action, note, failureNote, isAdded });
      this.latest.set(call.id, { action, note, failureNote, isAdded });
    } else {
      // A request that is tried again may get another call under the same id.
      this.notes.delete(keyOf(call));
      this.latest.delete(call.id);
    }
  }

  get(call: CallKey): Note | undefined {
    return this.notes.get(keyOf(call));
  }

  /** For a request that holds a result but not its call, because the provider keeps the history. */
  getById(id: string): Note | undefined {
    return this.latest.get(id);
  }
}
