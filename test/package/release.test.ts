// The files that `npm run release` writes.
import { truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkTarballSize } from "../../scripts/release/npm.ts";
import { PLATFORMS } from "../../scripts/release/platforms.ts";
import { createSandbox, listFiles, run, write } from "../support/sandbox.ts";
import { manifestIn } from "./registry.ts";
import { CHECKOUT, PLATFORM, RELEASE, releaseFile } from "./release.ts";
import { VERSION } from "./use.ts";

const { env, root } = createSandbox();

test("a wrong platform is refused before the last release is removed", async () => {
  const before = listFiles(RELEASE);
  const result = await run(process.execPath, ["scripts/release.ts", "linux"], { cwd: CHECKOUT, env });
  expect(result).toMatchObject({ status: 1, stderr: expect.stringMatching(/'linux' is invalid.*linux-x64, /) });
  expect(listFiles(RELEASE)).toEqual(before);
});

test("one platform's share has its files and the common ones, each with its checksum", async () => {
  const files = listFiles(RELEASE).filter((name) => name !== "SHA256SUMS");
  expect(files.filter((name) => !name.endsWith(".whl"))).toEqual([
    "THIRD-PARTY-NOTICES.txt",
    `tool-repair-${VERSION}.tgz`,
    `tool-repair-library-${VERSION}.tgz`,
    `tool-repair-${PLATFORM}`,
    `tool-repair-${PLATFORM}-${VERSION}.tgz`,
  ]);
  const { stdout } = await run("sha256sum", ["--check", "SHA256SUMS"], { cwd: RELEASE, env });
  expect(stdout).toBe(files.map((name) => `${name}: OK\n`).join(""));
});

test("the main package names every platform's package, and the library, which has the same name, is private", () => {
  const main = manifestIn(releaseFile(/^tool-repair-\d/));
  expect(Object.entries(main.optionalDependencies)).toEqual(
    PLATFORMS.map(({ name }) => [`tool-repair-${name}`, VERSION]),
  );
  expect([main.private, main.scripts]).toEqual([undefined, undefined]);
  expect(manifestIn(releaseFile(/^tool-repair-library-/))).toMatchObject({ name: main.name, private: true });
});

test("a tarball that is too large for npm is refused", () => {
  const tarball = write(join(root, "large.tgz"), "");
  truncateSync(tarball, 200_000_000);
  expect(() => checkTarballSize(tarball)).toThrow(/large.tgz has 200000000 bytes, and the limit/);
});
