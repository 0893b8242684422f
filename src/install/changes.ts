// Changes a set of files completely or not at all. Each new file is written beside its target, then moved into place.
import {
  chmodSync,
  constants,
  copyFileSync,
  existsSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { lock } from "proper-lockfile";
import { causeOf, listFolder, PRIVATE_FILE } from "../util/files.ts";
import { decodeText } from "../util/input.ts";
import { onInterrupt } from "../util/process.ts";
import { unlessThrown } from "../util/values.ts";
import { bytesOf, copyOwner, followLinks, makeFoldersFor, removeIfEmpty } from "./user-files.ts";

export interface Change {
  path: string;
  /** `undefined` removes the file. Text is written through a symlink, so the link is kept. */
  content: string | Uint8Array | { copyOf: string } | undefined;
  /** The file's content when the change was planned, or `null` for no file. Without it the change cannot be undone. */
  before?: Buffer | null;
  /** The permissions of a new file. An existing file keeps its own. */
  mode?: number;
  /** Where a copy of `before` is saved first. */
  backup?: string | undefined;
}

export function changeTo(path: string, content: string | undefined, before = bytesOf(path)): Change {
  return { path, content, before };
}

/** A file changed after the plan was made. Nothing was written, so the work can be planned again. */
class EditedMeanwhile extends Error {}

interface Staged extends Change {
  temporary: string;
  /** Overwrite the file, since moving another over it would lose its owner or its hard links. */
  inPlace: boolean;
}

const STAGING_SUFFIX = /\.tool-repair-(\d+)\.tmp$/;
const TRIES_IN_USE = 40;
const PAUSE_MILLISECONDS = 50;
const PLANNING_ATTEMPTS = 3;
/** A lock that has not been renewed for this long was left by a process that was killed. */
const STALE_LOCK_MILLISECONDS = 10_000;
const LONGEST_WAIT_MILLISECONDS = 120_000;

const stagingPath = (path: string): string => join(dirname(path), `.${basename(path)}.tool-repair-${process.pid}.tmp`);

/** Windows refuses to replace or remove what another program has open, even if only for a moment. */
function isInUse(error: unknown): boolean {
  const { code = "" } = error as NodeJS.ErrnoException;
  return process.platform === "win32" && ["EPERM", "EACCES", "EBUSY"].includes(code);
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

/** Removes the temporary files of earlier commands that were killed, and old binaries that were still running then. */
function removeAbandoned(folder: string): void {
  for (const name of listFolder(folder)) {
    const pid = STAGING_SUFFIX.exec(name)?.[1];
    if (pid && !isRunning(Number(pid))) unlessThrown(() => rmSync(join(folder, name)));
  }
}

/** Writes the new content beside the file. Each folder and file is listed before it is made, for the clean-up. */
function stage(change: Change, created: string[], temporaries: string[]): Staged {
  const { content, mode = PRIVATE_FILE } = change;
  const path = typeof content === "string" ? followLinks(change.path) : change.path;
  const temporary = stagingPath(path);
  removeAbandoned(dirname(path));
  if (content === undefined) return { ...change, path, temporary, inPlace: false };

  makeFoldersFor(path, created);
  temporaries.push(temporary);
  if (typeof content === "object" && "copyOf" in content) {
    copyFileSync(content.copyOf, temporary, constants.COPYFILE_FICLONE);
    copyOwner(dirname(path), temporary);
    chmodSync(temporary, mode);
    return { ...change, path, temporary, inPlace: false };
  }
  writeFileSync(temporary, content, { mode: PRIVATE_FILE });
  const old = statSync(path, { throwIfNoEntry: false });
  const keepsOwner = copyOwner(old ? path : dirname(path), temporary);
  chmodSync(temporary, old ? old.mode & 0o7777 : mode);
  return { ...change, path, temporary, inPlace: old !== undefined && (!keepsOwner || old.nlink > 1) };
}

/** On Windows, retries until no other program has the file open. A running binary is moved aside instead. */
function retryWhileInUse(path: string, change: () => void): void {
  for (let tries = 1; ; tries++) {
    try {
      change();
      return;
    } catch (error) {
      if (!isInUse(error) || tries === TRIES_IN_USE) throw error;
      if (path.endsWith(".exe")) unlessThrown(() => renameSync(path, stagingPath(`${path}.old`)));
      Bun.sleepSync(PAUSE_MILLISECONDS);
    }
  }
}

function commit({ path, content, before, temporary, inPlace }: Staged): void {
  const now = before === undefined ? undefined : bytesOf(path);
  if (now !== before && !(now && before?.equals(now)))
    throw new EditedMeanwhile(`${path} is being edited by another program, so nothing was changed`);
  retryWhileInUse(path, () => {
    if (content === undefined) rmSync(path, { force: true });
    else if (inPlace) writeFileSync(path, readFileSync(temporary));
    else renameSync(temporary, path);
  });
}

function undo({ path, before }: Staged): void {
  if (before === null) rmSync(path, { force: true });
  else if (before) writeFileSync(path, before, { mode: PRIVATE_FILE });
}

function cannotWrite(path: string, error: unknown): Error {
  return new Error(`cannot write ${path}: ${causeOf(error)}. Nothing was changed`);
}

function namingPathOnError<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof EditedMeanwhile) throw error;
    throw cannotWrite(path, error);
  }
}

/** Puts each backup before its change, and the changes that cannot be undone last. */
function inSafeOrder(changes: readonly Change[]): Change[] {
  const all = changes.flatMap((change): Change[] =>
    change.backup && change.before ? [{ path: change.backup, content: change.before, before: null }, change] : [change],
  );
  return [...all.filter(({ before }) => before !== undefined), ...all.filter(({ before }) => before === undefined)];
}

/** Stages every file, then moves them into place in order. A signal that comes before the moves cancels them. */
export async function applyChanges(changes: readonly Change[]): Promise<void> {
  const [created, temporaries]: [string[], string[]] = [[], []];
  const committed: Staged[] = [];
  let interrupt: string | undefined;
  const stopListening = onInterrupt((signal) => {
    interrupt = signal;
  });
  try {
    const staged = inSafeOrder(changes).map((change) =>
      namingPathOnError(change.path, () => stage(change, created, temporaries)),
    );
    // Signal handlers run only between turns of the event loop.
    await nextTurn();
    if (interrupt) throw new Error(`interrupted by ${interrupt}. Nothing was changed`);
    for (const change of staged) {
      namingPathOnError(change.path, () => commit(change));
      committed.unshift(change);
    }
  } catch (error) {
    for (const change of committed) undo(change);
    throw error;
  } finally {
    for (const temporary of temporaries.filter(existsSync)) rmSync(temporary);
    removeIfEmpty(created);
    stopListening();
  }
}

/** Plans and applies changes, and plans again if another program edited a file in between. */
export async function planAndApply<T extends { changes: readonly Change[] }>(plan: () => T[]): Promise<T[]> {
  for (let attempt = 1; ; attempt++) {
    const planned = plan();
    try {
      await applyChanges(planned.flatMap(({ changes }) => changes));
      return planned;
    } catch (error) {
      if (!(error instanceof EditedMeanwhile) || attempt === PLANNING_ATTEMPTS) throw error;
    }
  }
}

/** The library's own `retries` would also wait out the whole time on a folder that cannot be written. */
async function waitForLock(path: string, created: string[]): Promise<() => Promise<void>> {
  let collisions = 0;
  for (const giveUp = Date.now() + LONGEST_WAIT_MILLISECONDS; Date.now() < giveUp; await sleep(PAUSE_MILLISECONDS)) {
    try {
      makeFoldersFor(path, created);
      // Losing the lock is not fatal, since each file is still compared just before it is replaced.
      return await lock(path, { realpath: false, stale: STALE_LOCK_MILLISECONDS, onCompromised: () => {} });
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === "ELOCKED") continue;
      // The last holder may just be removing its lock, or a folder that it made and then did not need.
      const mayBeCollision = code === "ENOENT" || isInUse(error);
      if (!mayBeCollision || ++collisions === TRIES_IN_USE) throw cannotWrite(path, error);
    }
  }
  throw new Error(`another command holds ${path}.lock, so nothing was changed. If none is running, delete that folder`);
}

/** Runs `work` while holding `PATH.lock`, so that commands take turns. Hooks and plugins only read, and never wait. */
export async function withLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  const created: string[] = [];
  try {
    const release = await waitForLock(path, created);
    return await work().finally(() => release().catch(() => {}));
  } finally {
    removeIfEmpty(created);
  }
}

/** Edits one of the user's text files under a lock, and saves it as UTF-8. Returns whether it changed. */
export async function editFile(path: string, edit: (text: string) => string): Promise<boolean> {
  const plan = (): { changes: Change[] }[] => {
    const before = bytesOf(path);
    try {
      const text = before ? decodeText(before) : "";
      const content = edit(text);
      return content === text ? [] : [{ changes: [changeTo(path, content, before)] }];
    } catch (error) {
      throw new Error(`${path} is left untouched: ${(error as Error).message}`);
    }
  };
  // An edit that changes nothing needs no lock, and so no permission to write.
  if (plan().length === 0) return false;
  return (await withLock(followLinks(path), () => planAndApply(plan))).length > 0;
}
