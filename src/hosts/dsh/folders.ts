import { join, resolve } from "node:path";
import { expandHome, userHome } from "../../state/config/environment.ts";
import { listFolder } from "../../util/files.ts";

export function usualHome(): string {
  return resolve(userHome(), ".dsh");
}

export function dshHome(): string {
  return resolve(expandHome(process.env.DSH_HOME?.trim()) || usualHome());
}

/** The folder whose patch file applies to one profile, or with none named, to all. */
export function layerFolder(profile: string | undefined): string {
  return profile === undefined ? dshHome() : join(dshHome(), "profiles", profile);
}

export function patchPath(folder: string): string {
  return join(folder, "cordis.patch.yml");
}

export function profileNames(): string[] {
  return listFolder(join(dshHome(), "profiles")).filter((name) => name !== "node_modules");
}
