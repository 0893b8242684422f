// Finds the file that a call's path names, where that is certain.
import { respeltPath } from "../../engine/rules/path-spelling.ts";
import type { Files } from "../files.ts";
import type { Store } from "../store.ts";
import type { Turn } from "../turn.ts";
import type { FileUse } from "./file-use.ts";

/** Gives the absolute form of a path that is written like the call's own, if that is known. */
export type Resolver = (sent: string) => string | undefined;

const COMMAND_HAS_RUN = "a command has run";

/** Any command may have been `cd`. The mark is written anew after each call, since a store drops its oldest keys. */
export function followWorkingFolder(ranCommand: boolean, { startFolder }: Files, store: Store): void {
  if (startFolder && (ranCommand || store.read(COMMAND_HAS_RUN))) store.write(COMMAND_HAS_RUN, {});
}

export function resolverFor({ tool }: FileUse, { cwd, stage }: Turn, files: Files, store: Store): Resolver {
  // A plugin gives no working folder where the tools run on another machine.
  if (!cwd && !stage && !files.startFolder) return () => undefined;
  const folder = cwd ?? (store.read(COMMAND_HAS_RUN) ? undefined : files.startFolder);
  return (sent) => files.resolve(sent, tool.pathForms ?? [], folder);
}

/** The real spelling of a path that does not exist. An edit with no old text creates a file, so its path is new. */
export function realSpelling(
  { tool, path, replacements }: FileUse,
  resolve: Resolver,
  files: Files,
): string | undefined {
  const isEdit = replacements.length > 0 && replacements.every(({ oldText }) => oldText !== "");
  if (tool.action !== "read" && !isEdit) return undefined;
  return respeltPath(path, {
    exists: (sent) => files.exists(resolve(sent) ?? ""),
    list: (sent) => files.list(resolve(sent) ?? ""),
  });
}
