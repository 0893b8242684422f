// A package that was made from the sources (a git URL, or `npm pack` in a checkout) builds its binary on first use.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { accessSync, constants, existsSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const NAME = process.platform === "win32" ? "tool-repair.exe" : "tool-repair";
const SOURCE_FOLDERS = ["cli", "src", "hooks-config", "scripts"];

/**
 * @param {string} folder
 * @returns {boolean}
 */
function canWriteIn(folder) {
  try {
    mkdirSync(folder, { recursive: true });
    accessSync(folder, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/**
 * Where a read-only package builds. The folder is named after the sources, since npm does not replace it on an upgrade.
 * @returns {string}
 */
function binaryInStateFolder() {
  const hash = createHash("sha256").update(`${process.platform} ${process.arch}`);
  const sources = SOURCE_FOLDERS.filter((folder) => existsSync(join(ROOT, folder))).flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" }).map((name) => join(folder, name)),
  );
  for (const source of ["package.json", ...sources.sort()])
    if (statSync(join(ROOT, source)).isFile()) hash.update(source).update(readFileSync(join(ROOT, source)));
  const named = process.env.TOOL_REPAIR_HOME?.replace(/^~(?=$|[\\/])/, homedir) ?? "";
  // A relative folder would let the project that we run in supply the program.
  const state = isAbsolute(named) ? named : join(homedir(), ".tool-repair");
  return join(state, "builds", hash.digest("hex").slice(0, 16), NAME);
}

/**
 * The Bun that this package depends on. It is taken from the platform's own package, because the `bun` package
 * holds only a placeholder until its install script has run, and npm may skip that.
 * @returns {string}
 */
function findBun() {
  const fromBun = createRequire(createRequire(import.meta.url).resolve("bun/package.json"));
  const isWindows = process.platform === "win32";
  const system = process.platform === "android" ? "linux" : isWindows ? "windows" : process.platform;
  const platform = `@oven/bun-${system}-${process.arch === "arm64" ? "aarch64" : process.arch}`;
  const candidates = ["", "-musl", "-android"].map((libc) => `${platform}${libc}/bin/bun${isWindows ? ".exe" : ""}`);
  for (const candidate of [...candidates, "./bin/bun.exe"]) {
    try {
      const path = fromBun.resolve(candidate);
      // npm may install the builds for both C libraries, of which only one starts.
      if (spawnSync(path, ["--version"], { stdio: "ignore" }).status === 0) return path;
    } catch {
      // Not installed.
    }
  }
  throw new Error(`cannot build the binary without Bun (${platform}); install again with optional dependencies`);
}

/**
 * Several launchers may do this at once: each moves a whole binary into place.
 * @param {string} binary
 * @returns {void}
 */
function build(binary) {
  const folder = dirname(binary);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const { status, stderr, error } = spawnSync(findBun(), [join(ROOT, "scripts/build.ts"), binary], {
    // The caller's folder may hold a bunfig.toml, and standard input and output belong to the command.
    cwd: folder,
    stdio: ["ignore", "ignore", "pipe"],
    encoding: "utf8",
    // As in a release. Machine code takes ten times as long to build, and needs the development dependencies' types.
    env: { ...process.env, TOOL_REPAIR_BUILD: "bytecode" },
  });
  if (status === 0 || existsSync(binary)) return;
  const cause = error?.message ?? /^error: (.*)/m.exec(stderr)?.[1] ?? (stderr.trim() || "the build was stopped");
  throw new Error(`cannot build the binary: ${cause}`);
}

/**
 * Returns the binary's path, and builds it if it is not there yet.
 * @returns {string}
 */
export function builtBinary() {
  const inPackage = join(ROOT, "dist", NAME);
  const binary = existsSync(inPackage) || canWriteIn(dirname(inPackage)) ? inPackage : binaryInStateFolder();
  if (!existsSync(binary)) build(binary);
  return binary;
}
