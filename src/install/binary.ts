import { accessSync, constants, existsSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join, resolve, sep } from "node:path";
import { statePath } from "../state/config/environment.ts";
import { unlessThrown } from "../util/values.ts";

/** Hosts run this copy, which keeps working after an npm upgrade, a moved checkout or a deleted download. */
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

/** The binary that a project's wiring would run: the installed one, or else one on the PATH outside the project. */
export function findBinary(): string | undefined {
  if (isExecutable(installedBinary())) return installedBinary();
  const isOutside = (folder: string): boolean => isAbsolute(folder) && !(folder + sep).startsWith(process.cwd() + sep);
  const PATH = (process.env.PATH ?? "").split(delimiter).filter(isOutside).join(delimiter);
  return Bun.which("tool-repair", { PATH }) ?? undefined;
}

/** Lets a project's wiring find the binary in a temporary state folder. Without the link, it searches the PATH. */
export function linkBinaryInto(state: string): void {
  unlessThrown(() => symlinkSync(dirname(installedBinary()), join(state, "bin"), "junction"));
}
