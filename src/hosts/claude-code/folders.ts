import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { userHome } from "../../config/home.ts";
import { listFolder } from "../../util/files.ts";

export function claudeFolder(): string {
  return resolve(process.env.CLAUDE_CONFIG_DIR || join(userHome(), ".claude"));
}

export function projectsFolder(): string {
  return join(claudeFolder(), "projects");
}

export function findTranscript(session: string): string | undefined {
  if (!/^[\w-]+$/.test(session)) return undefined;
  const projects = projectsFolder();
  return listFolder(projects)
    .map((project) => join(projects, project, `${session}.jsonl`))
    .find(existsSync);
}
