import { RecentMap } from "../util/recent-map.ts";
import type { Sources } from "./checker.ts";
import { Session } from "./session.ts";

const KEPT_SESSIONS = 200;

/** The sessions of a process that stays. One that was dropped for being idle is opened again when it comes back. */
export class Sessions {
  private readonly open = new RecentMap<string, Session>(KEPT_SESSIONS);

  constructor(private readonly sources: Omit<Sources, "host">) {}

  get(host: Sources["host"], id: string | undefined): Session {
    const key = JSON.stringify([host?.name, id]);
    const session = this.open.get(key) ?? new Session({ ...this.sources, host }, id);
    this.open.set(key, session);
    return session;
  }
}
