// What the calls of one reply will have done to files. An entry that sees the reply decides them all before they run.
import { RecentMap } from "../../util/recent-map.ts";
import type { Store } from "../store.ts";
import type { Turn } from "../turn.ts";

/** A file as it will be once the earlier calls have run, or `undefined` if that is not known. */
export type PredictedText = () => string | undefined;

export interface PendingFiles {
  replyId: string | undefined;
  texts: Map<string, PredictedText>;
  mayChangeAnyFile: boolean;
}

const KEPT_AGENTS = 16;
/** Each agent's latest reply. It holds files' text, so it lies beside the session's store and not in it. */
const latest = new WeakMap<Store, RecentMap<string | undefined, PendingFiles>>();

export function pendingFilesOf({ agent, replyId, stage }: Turn, store: Store): PendingFiles {
  const none: PendingFiles = { replyId, texts: new Map(), mayChangeAnyFile: false };
  // A hook is asked about a call just before it runs.
  if (replyId === undefined || stage !== undefined) return none;
  const byAgent = latest.get(store) ?? new RecentMap(KEPT_AGENTS);
  const last = byAgent.get(agent);
  if (last?.replyId === replyId) return last;
  latest.set(store, byAgent.set(agent, none));
  return none;
}
