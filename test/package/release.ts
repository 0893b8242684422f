// The one release that all package tests share. It is built once in a run, by build-release.ts.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { inject } from "vitest";

/** A git repository with a snapshot of the working tree, in which the release was built. Tests must not change it. */
export const CHECKOUT = inject("checkout");
/** Holds what `npm run release -- PLATFORM` wrote. */
export const RELEASE = join(CHECKOUT, "dist/release");
export const PLATFORM = `${process.platform}-${process.arch}`;

/** The path of the one file of the release whose name matches. */
export function releaseFile(pattern) {
  const names = readdirSync(RELEASE).filter((name) => pattern.test(name));
  if (names.length !== 1) throw new Error(`${names.length} files match ${pattern} among ${readdirSync(RELEASE)}`);
  return join(RELEASE, names[0]);
}
