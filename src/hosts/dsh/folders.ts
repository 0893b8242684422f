// DSH's home, and where it keeps its session logs. A session is in `sessions/<project>/<id>/`. When the log format
// changes, DSH copies the whole log to a file of the next version, beside the old one.
import { join, resolve } from "node:path";
import { expandHome, userHome } from "../../state/config/environment.ts";
import { listFolder } from "../../util/files.ts";

export function usualHome(): string {
  return resolve(userHome(), ".dsh");
}

export function dshHome(): string {
  return resolve(expandHome(process.env.DSH_HOME?.trim()) || usualHome());
}

const LOG_NAME = /^session(?:\.v([1-9]\d*))?\.jsonl(?:\.zstd)?$/;

export function sessionsFolder(): string {
  return join(dshHome(), "sessions");
}

function newestFirst(names: readonly string[]): string[] {
  const versionOf = (name: string): number => Number(LOG_NAME.exec(name)?.[1] ?? 0);
  return names.filter((name) => LOG_NAME.test(name)).sort((a, b) => versionOf(b) - versionOf(a));
}

export function olderVersions(names: readonly string[]): string[] {
  return newestFirst(names).slice(1);
}

/** Escapes a session's id as DSH does, so that it cannot name a path outside its folder. */
function folderNameOf(session: string): string {
  const unsafe = /^\.\.?$/.test(session) ? /\./g : /[^\w.-]/g;
  return session.replace(unsafe, (unit) => `~${unit.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`);
}

export function findSessionLog(session: string): string | undefined {
  const root = sessionsFolder();
  for (const project of listFolder(root)) {
    const folder = join(root, project, folderNameOf(session));
    const [newest] = newestFirst(listFolder(folder));
    if (newest) return join(folder, newest);
  }
  return undefined;
}
