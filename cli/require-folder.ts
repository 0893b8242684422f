import { statSync } from "node:fs";

/** A mistyped `--schemas` would otherwise pass for a folder that has no schema for the tool. */
export function requireFolder(path: string | undefined): void {
  if (path !== undefined && !statSync(path, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`--schemas: ${path} is not a folder`);
}
