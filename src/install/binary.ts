import { accessSync, chmodSync, constants, copyFileSync, existsSync, readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { statePath } from "../config/home.ts";
import { replaceFile } from "../util/files.ts";

/** Hosts run a copy, which outlives an npm upgrade, a moved checkout or a deleted download. */
export function installedBinary(): string {
  return resolve(statePath("bin", process.platform === "win32" ? "tool-repair.exe" : "tool-repair"));
}

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function isThisBuild(path: string): boolean {
  if (!existsSync(path) || statSync(path).size !== statSync(process.execPath).size) return false;
  return Bun.hash(readFileSync(path)) === Bun.hash(readFileSync(process.execPath));
}

export function copyThisBuild(path: string): void {
  replaceFile(path, (temporary) => {
    copyFileSync(process.execPath, temporary, constants.COPYFILE_FICLONE);
    chmodSync(temporary, 0o755);
  });
}
