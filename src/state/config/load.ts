import { existsSync } from "node:fs";
import { readUserJson } from "../../util/input.ts";
import { statePath } from "./environment.ts";
import { checkConfig, type Settings } from "./settings.ts";

export interface ConfigFile {
  path: string;
  /** Only the settings that the file gives. */
  given: Partial<Settings>;
}

/** Reads the named file, which must exist, or else the user's own, which need not. */
export function loadConfig(named?: string): ConfigFile {
  const path = named ?? statePath("config.json");
  // Most users have no config, and checking for the file is quicker than a read that throws.
  const config = named !== undefined || existsSync(path) ? readUserJson(path) : undefined;
  if (config === undefined) {
    if (named !== undefined && !existsSync(path)) throw new Error(`${path}: no such config file`);
    return { path, given: {} };
  }
  try {
    return { path, given: checkConfig(config) };
  } catch (error) {
    throw new Error(`${path}: ${(error as Error).message}`);
  }
}
