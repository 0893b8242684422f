import { bytesIn, readState } from "../util/read.ts";

/** A session's access to the workspace. One that has none checks nothing against files. */
export interface Files {
  read(path: string): string | undefined;
}

export const LOCAL_FILES: Files = { read: (path) => (bytesIn(path) > 0 ? readState(path) : undefined) };
