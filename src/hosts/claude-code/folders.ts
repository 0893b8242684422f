import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { userHome } from "../../state/config/environment.ts";
import { listFolder } from "../../util/files.ts";

export function claudeFolder(): string {
  return resolve(process.env.CLAUDE_CONFIG_DIR || join(userHome(), ".claude"));
}

export function projectsFolder(): string {
  return join(claudeFolder(), "projects");
}

/** A user can have hundreds of projects, and the resident engine asks on every call. */
let lastFound: string | undefined;

export function findTranscript(session: string): string | undefined {
  if (!/^[\w-]+$/.test(session)) return undefined;
  const name = `${session}.jsonl`;
  if (lastFound && basename(lastFound) === name && existsSync(lastFound)) return lastFound;
  const projects = projectsFolder();
  lastFound = listFolder(projects)
    .map((project) => join(projects, project, name))
    .find((path) => existsSync(path));
  return lastFound;
}
