#!/usr/bin/env node
// The package's `bin`. The package carries no binary, so this builds one on first use, and runs it.
import { spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { accessSync, constants, existsSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";
import { findBun } from "./find-bun.mjs";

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
 * Named after the sources, since a binary out here is not replaced when the package is.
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
 * Several launchers may do this at once: each moves a whole binary into place.
 * @param {string} binary
 * @returns {void}
 */
function build(binary) {
  const folder = dirname(binary);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const bun = findBun();
  /** @type {(env: NodeJS.ProcessEnv) => import("node:child_process").SpawnSyncReturns<string>} */
  const attempt = (env) =>
    // Standard input and output belong to the command, and the caller's folder may hold a bunfig.toml.
    spawnSync(bun, [join(ROOT, "scripts/build.ts"), binary], {
      cwd: folder,
      env,
      stdio: ["ignore", "ignore", "pipe"],
      encoding: "utf8",
    });
  if (attempt(process.env).status === 0) return;
  // The usual build checks types, which other packages in the user's project can upset.
  const { status, stderr, error } = attempt({ ...process.env, TOOL_REPAIR_BUILD: "bytecode" });
  if (status !== 0 && !existsSync(binary))
    throw error ?? new Error(/^error: (.*)/m.exec(stderr)?.[1] ?? (stderr.trim() || "the build was stopped"));
}

/** @returns {string} */
function nativeBinary() {
  const inPackage = join(ROOT, "dist", NAME);
  const binary = existsSync(inPackage) || canWriteIn(dirname(inPackage)) ? inPackage : binaryInStateFolder();
  if (!existsSync(binary)) build(binary);
  return binary;
}

/**
 * @param {string} doing
 * @param {unknown} error
 * @returns {void}
 */
function fail(doing, error) {
  console.error(
    `tool-repair: cannot ${doing} the native binary: ${/** @type {Error} */ (error).message.split("\n")[0]}`,
  );
  process.exitCode = 1;
}

// Bun would read these before any of our code runs. They travel under other names, for `doctor` to report.
for (const name of ["BUN_OPTIONS", "BUN_BE_BUN"]) {
  if (process.env[name]) process.env[`TOOL_REPAIR_HIDDEN_${name}`] = process.env[name];
  delete process.env[name];
}

try {
  const child = spawn(nativeBinary(), process.argv.slice(2), { stdio: "inherit" });
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"]))
    process.on(signal, () => child.kill(signal));
  child.on("error", (error) => fail("start", error));
  child.on("exit", (status) => {
    // Hosts take 2 as a block.
    process.exitCode = status === null || status === 2 ? 1 : status;
  });
} catch (error) {
  fail("build", error);
}
