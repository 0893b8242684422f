// Reads the files of the agent's workspace, against which edits and paths are checked.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { isAbsolute, resolve, sep } from "node:path";
import type { PathForm } from "../engine/tools.ts";
import { bytesIn, listFolder } from "../util/files.ts";
import { unlessThrown } from "../util/values.ts";
import { expandHome } from "./config/environment.ts";

/** A session's access to the workspace. One that has none checks nothing against files. */
export interface Files {
  /** Where the agent was started, for an entry that is not told its working folder. */
  startFolder?: string;
  /** The absolute path that a tool makes of `sent`, if that is known. */
  resolve(sent: string, forms: readonly PathForm[], cwd: string | undefined): string | undefined;
  /** Only of a regular file in UTF-8, up to `MAX_FILE_BYTES`. */
  read(path: string): string | undefined;
  exists(path: string): boolean;
  list(folder: string): readonly string[];
}

const MAX_FILE_BYTES = 4 * 1024 * 1024;

export const LOCAL_FILES: Files = {
  resolve(sent, forms, cwd) {
    // The host's version decides whether `@a.py` names `a.py`, so the path is clear only if there is no such file.
    const mention = forms.includes("mention") && sent.startsWith("@") && LOCAL_FILES.resolve(sent.slice(1), forms, cwd);
    if (mention && existsSync(mention)) return undefined;
    const path = (forms.includes("home") && expandHome(sent)) || sent;
    if (isAbsolute(path)) return resolve(path);
    return forms.includes("relative") && cwd && isAbsolute(cwd) ? resolve(cwd, path) : undefined;
  },
  read(path) {
    const size = bytesIn(path);
    if (size === 0 || size > MAX_FILE_BYTES) return undefined;
    const text = unlessThrown(() =>
      new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(readFileSync(path)),
    );
    return text?.includes("\0") ? undefined : text;
  },
  exists: existsSync,
  list: listFolder,
};

/** For a caller whose word on what was read cannot be trusted beyond one folder. No link leads out of it. */
export function filesUnder(root: string): Files {
  const realOf = (path: string): string | undefined => unlessThrown(() => realpathSync(path) + sep);
  const inside = realOf(root);
  const exists = (path: string): boolean => inside !== undefined && realOf(path)?.startsWith(inside) === true;
  return {
    startFolder: root,
    resolve: LOCAL_FILES.resolve,
    read: (path) => (exists(path) ? LOCAL_FILES.read(path) : undefined),
    exists,
    list: (folder) => (exists(folder) ? listFolder(folder) : []),
  };
}
