import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { LOG_FORMATS } from "./formats.ts";

export interface LogFile {
  path: string;
  size: number;
  modified: number;
  /** The user named this very file, so it is an error if it is no log. */
  named: boolean;
}

const LOG_NAME = /\.jsonl(?:\.zstd?)?$/;

export function usualFolders(): string[] {
  return LOG_FORMATS.map((format) => format.usualFolder());
}

export function cannotRead(path: string, error: unknown): string {
  const { code, message } = error as NodeJS.ErrnoException;
  return `cannot read ${path}: ${code === "ENOENT" ? "no such file or folder" : (code ?? message)}`;
}

/** Each file once, however many paths and links lead to it. With no `paths`, looks in the hosts' usual folders. */
export function findLogs(paths: readonly string[]): { files: LogFile[]; unreadable: string[] } {
  const files: LogFile[] = [];
  const unreadable: string[] = [];
  const seen = new Set<string>();
  const visit = (path: string, named: boolean): void => {
    try {
      const stats = statSync(path);
      const isLog = stats.isFile() && (named || LOG_NAME.test(path));
      if (!isLog && !stats.isDirectory()) {
        if (named) throw new Error("it is neither a file nor a folder");
        return;
      }
      const real = realpathSync(path);
      if (seen.has(real)) return;
      seen.add(real);
      if (isLog) files.push({ path, size: stats.size, modified: stats.mtime.getTime(), named });
      else for (const name of readdirSync(path).sort()) visit(join(path, name), false);
    } catch (error) {
      if (named) throw new Error(cannotRead(path, error));
      unreadable.push(cannotRead(path, error));
    }
  };
  for (const path of paths.length > 0 ? paths : usualFolders().filter(existsSync)) visit(path, paths.length > 0);
  return { files, unreadable };
}
