// A set of changes to files is made whole or not at all.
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
import { setImmediate as nextTurn } from "node:timers/promises";
import { listFolder, PRIVATE_FILE } from "../util/files.ts";
import { onInterrupt } from "../util/interrupts.ts";
import { causeOf } from "../util/read.ts";
import { unlessThrown } from "../util/values.ts";
import { behindLinks, bytesOf, copyOwner, isInUse, makeFoldersFor, removeIfEmpty } from "./user-files.ts";

export interface Change {
  path: string;
  /** Text is written through a symlink, which stays one. `undefined` removes the file. */
  content: string | Uint8Array | { copyOf: string } | undefined;
  /** What the file held when the change was worked out, and `null` if there was none. It is put back on a failure. */
  before?: Buffer | null;
  /** For a new file. One that exists keeps its own. */
  mode?: number;
}

/** Nothing was changed, and the same work can be planned again. */
class EditedMeanwhile extends Error {}

interface Staged extends Change {
  temporary: string;
  /** Moving another file over it would lose its owner or its hard links. */
  inPlace: boolean;
}

const STAGING_SUFFIX = /\.tool-repair-(\d+)\.tmp$/;
const TRIES_IN_USE = 40;
const PAUSE_MILLISECONDS = 50;

const stagingPath = (path: string): string => join(dirname(path), `.${basename(path)}.tool-repair-${process.pid}.tmp`);

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

/** A process that was killed outright could not remove what it had staged, nor can any remove a program that runs. */
function removeAbandoned(folder: string): void {
  for (const name of listFolder(folder)) {
    const pid = STAGING_SUFFIX.exec(name)?.[1];
    if (pid && !isRunning(Number(pid))) unlessThrown(() => rmSync(join(folder, name)));
  }
}

/** Writes the new content beside the file. Each folder and file is listed before it is made, for the clean-up. */
function stage(change: Change, created: string[], temporaries: string[]): Staged {
  const { content, mode = PRIVATE_FILE } = change;
  const path = typeof content === "string" ? behindLinks(change.path) : change.path;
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

/** On Windows, waits for a reader to close the file. A program that a host is running can at least be moved aside. */
function whenFree(path: string, change: () => void): void {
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
  whenFree(path, () => {
    if (content === undefined) rmSync(path, { force: true });
    else if (inPlace) writeFileSync(path, readFileSync(temporary));
    else renameSync(temporary, path);
  });
}

function undo({ path, before }: Staged): void {
  if (before === null) rmSync(path, { force: true });
  else if (before) writeFileSync(path, before, { mode: PRIVATE_FILE });
}

function naming<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof EditedMeanwhile) throw error;
    throw new Error(`cannot write ${path}: ${causeOf(error)}. Nothing was changed`);
  }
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
    const staged = changes.map((change) => naming(change.path, () => stage(change, created, temporaries)));
    // Signal handlers run only between turns of the event loop.
    await nextTurn();
    if (interrupt) throw new Error(`interrupted by ${interrupt}. Nothing was changed`);
    for (const change of staged) {
      naming(change.path, () => commit(change));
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

const ATTEMPTS = 3;

/** Plans and applies changes, and plans again if a file was edited in between. */
export async function planAndApply<T extends { changes: readonly Change[] }>(plan: () => T): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    const planned = plan();
    try {
      await applyChanges(planned.changes);
      return planned;
    } catch (error) {
      if (!(error instanceof EditedMeanwhile) || attempt === ATTEMPTS) throw error;
    }
  }
}
