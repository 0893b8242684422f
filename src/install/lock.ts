// Commands that change the same files take turns. Hooks and plugins only read those files, and never wait.
import { setTimeout as sleep } from "node:timers/promises";
import { check, lock } from "proper-lockfile";
import { causeOf } from "../util/read.ts";
import { isInUse, makeFoldersFor, removeIfEmpty } from "./user-files.ts";

/** A lock that has not been renewed for this long was left by a process that was killed. */
const STALE_MILLISECONDS = 10_000;
const LONGEST_WAIT_MILLISECONDS = 120_000;
const LONGEST_PAUSE_MILLISECONDS = 100;
const MOST_COLLISIONS = 20;

type Release = () => Promise<void>;

function take(path: string, stale: number): Promise<Release> {
  // One who has lost the lock goes on, since each file is still compared just before it is replaced.
  return lock(path, { realpath: false, stale, update: 1000, onCompromised: () => {} });
}

/** Two who clear a stale lock at once could each remove the other's new one, so clearing has a lock of its own. */
async function takeOver(path: string): Promise<Release> {
  const release = await take(`${path}.takeover`, STALE_MILLISECONDS);
  return take(path, STALE_MILLISECONDS).finally(release);
}

async function acquire(path: string, created: string[]): Promise<Release> {
  const giveUp = Date.now() + LONGEST_WAIT_MILLISECONDS;
  let collisions = 0;
  while (Date.now() < giveUp) {
    try {
      makeFoldersFor(path, created);
      return await take(path, Number.POSITIVE_INFINITY).catch(async (error: NodeJS.ErrnoException) => {
        if (error.code !== "ELOCKED" || (await check(path, { realpath: false, stale: STALE_MILLISECONDS })))
          throw error;
        return takeOver(path);
      });
    } catch (error) {
      // The last holder may just be removing its lock, or a folder that it made and then did not need.
      const { code } = error as NodeJS.ErrnoException;
      if (code !== "ELOCKED" && !((code === "ENOENT" || isInUse(error)) && ++collisions < MOST_COLLISIONS))
        throw new Error(`cannot write ${path}: ${causeOf(error)}. Nothing was changed`);
    }
    await sleep(Math.random() * LONGEST_PAUSE_MILLISECONDS);
  }
  throw new Error(`another command holds ${path}.lock, so nothing was changed. If none is running, delete that folder`);
}

/** Runs `work` while holding `PATH.lock`. */
export async function withLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  const created: string[] = [];
  try {
    const release = await acquire(path, created);
    return await work().finally(() => release().catch(() => {}));
  } finally {
    removeIfEmpty(created);
  }
}
