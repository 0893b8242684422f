import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { listFolder } from "../../util/files.ts";
import { causeOf } from "../../util/read.ts";
import type { LogFormat } from "./log-format.ts";

export interface LogFile {
  path: string;
  size: number;
  modified: number;
  /** The user named this very file, so it is an error if it is no log. */
  named: boolean;
  /** Set for a database. A file of lines shows its format by its content. */
  format: LogFormat | undefined;
}

const LOG_NAME = /\.jsonl(?:\.zstd?)?$/;

export function cannotRead(path: string, error: unknown): string {
  // A database's own words say more than its code.
  const { name, message } = error as Error;
  return `cannot read ${path}: ${name === "SQLiteError" ? message : causeOf(error)}`;
}

/** A database's folder also holds snapshots and work trees, which are not searched. */
export function usualPaths({ usualFolders, database }: LogFormat): string[] {
  if (!database) return usualFolders().filter(existsSync);
  return usualFolders().flatMap((folder) =>
    listFolder(folder)
      .filter((name) => database.fileName.test(name))
      .map((name) => join(folder, name)),
  );
}

/** Each file once, however many paths and links lead to it. With no `paths`, looks in the hosts' usual folders. */
export function findLogs(
  paths: readonly string[],
  formats: readonly LogFormat[],
): { files: LogFile[]; unreadable: string[] } {
  const files: LogFile[] = [];
  const unreadable: string[] = [];
  const seen = new Set<string>();
  const visitFolder = (path: string): void => {
    const names = readdirSync(path).sort();
    const superseded = new Set(formats.flatMap((format) => format.superseded?.(names) ?? []));
    for (const name of names) if (!superseded.has(name)) visit(join(path, name), false);
  };
  const visit = (path: string, named: boolean): void => {
    try {
      const stats = statSync(path);
      const format = formats.find(({ database }) => database?.fileName.test(basename(path)));
      const isLog = stats.isFile() && (named || format !== undefined || LOG_NAME.test(path));
      if (!isLog && !stats.isDirectory()) {
        if (named) throw new Error("it is neither a file nor a folder");
        return;
      }
      const real = realpathSync(path);
      if (seen.has(real)) return;
      seen.add(real);
      if (isLog) files.push({ path, size: stats.size, modified: stats.mtime.getTime(), named, format });
      else visitFolder(path);
    } catch (error) {
      if (named) throw new Error(cannotRead(path, error));
      unreadable.push(cannotRead(path, error));
    }
  };
  for (const path of paths.length > 0 ? paths : formats.flatMap(usualPaths)) visit(path, paths.length > 0);
  return { files, unreadable };
}
