import { RecentMap } from "../util/recent-map.ts";

/** The things that are counted in a session, each for a subject such as one call or one field. */
export type Counted = "blocked" | "guided" | "noted" | "asked";

/** No decision tells more times than this apart. */
export const HIGHEST_COUNT = 2;

export interface Memory {
  /** Counts this time, and gives the number of times before it, up to `HIGHEST_COUNT`. */
  count(what: Counted, subject: string): number;
  forget(what: Counted, subject: string): void;
}

const KEPT_SUBJECTS = 1000;

/** Lasts as long as the process. */
export class ProcessMemory implements Memory {
  private readonly counts = new RecentMap<string, number>(KEPT_SUBJECTS);

  count(what: Counted, subject: string): number {
    const key = this.keyOf(what, subject);
    const before = this.counts.get(key) ?? 0;
    this.counts.set(key, Math.min(before + 1, HIGHEST_COUNT));
    return before;
  }

  forget(what: Counted, subject: string): void {
    if (this.counts.size > 0) this.counts.delete(this.keyOf(what, subject));
  }

  /** A subject can be a whole call, so only its hash is kept. */
  private keyOf(what: Counted, subject: string): string {
    return what + process.getBuiltinModule("node:crypto").hash("sha256", subject);
  }
}
