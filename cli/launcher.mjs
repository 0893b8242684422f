#!/usr/bin/env node
// The npm package's `bin`: finds the native binary and runs it, passing on its input, output, signals and exit status.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, chmodSync, constants } from "node:fs";
import { createRequire } from "node:module";
import { constants as osConstants } from "node:os";
import { dirname, join } from "node:path";

const require = createRequire(import.meta.url);
const IS_WINDOWS = process.platform === "win32";
const SIGNALS = /** @type {const} */ (["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"]);
const PARENT_CHECK_MILLISECONDS = 250;
const BUILD_FROM_SOURCE = "install tool-repair from its git repository, which builds a binary";
const MUSL_ADVICE = process.platform === "linux" ? ` It needs glibc: on Alpine, ${BUILD_FROM_SOURCE}.` : "";

/**
 * The binary of this platform's own package.
 * @param {Record<string, string>} platformPackages The name and version of each.
 * @returns {string}
 */
function prebuiltBinary(platformPackages) {
  const platform = `${IS_WINDOWS ? "windows" : process.platform}-${process.arch}`;
  const name = `tool-repair-${platform}`;
  const wanted = platformPackages[name];
  if (!wanted) throw new Error(`there is no prebuilt binary for ${platform}; ${BUILD_FROM_SOURCE}`);
  let manifest;
  try {
    manifest = require.resolve(`${name}/package.json`);
  } catch {
    throw new Error(
      `the package with the binary, ${name}@${wanted}, is missing. Install it, or install tool-repair again without --omit=optional.${MUSL_ADVICE}`,
    );
  }
  const { version } = require(manifest);
  if (version !== wanted) throw new Error(`${name} has version ${version}; install ${name}@${wanted}`);
  const binary = join(dirname(manifest), "bin", IS_WINDOWS ? "tool-repair.exe" : "tool-repair");
  try {
    accessSync(binary, constants.X_OK);
  } catch {
    // Zip files and some build caches lose the permission to execute.
    chmodSync(binary, 0o755);
  }
  return binary;
}

/**
 * A release's package names the platforms' packages. One that was made from the sources does not.
 * @returns {Promise<string>}
 */
async function findBinary() {
  /** @type {{ version: string, optionalDependencies?: Record<string, string> }} */
  const { optionalDependencies } = require("../package.json");
  if (optionalDependencies) return prebuiltBinary(optionalDependencies);
  return (await import("./build-binary.mjs")).builtBinary();
}

/**
 * npx starts us through `sh -c`, and passes its SIGTERM to that shell alone. Debian's `sh` then ends without telling us.
 * Any other parent may end first on purpose, as a script does that starts the proxy in the background.
 * @param {() => void} stop
 * @returns {void}
 */
function stopWhenNpxEnds(stop) {
  const { npm_lifecycle_event: event, npm_lifecycle_script: command = "" } = process.env;
  if (event !== "npx" || !/^["']?tool-repair["']?$/.test(command)) return;
  // A tool-repair that our agent starts would otherwise inherit this, and take npx for its own parent.
  delete process.env.npm_lifecycle_script;
  const parent = process.ppid;
  const timer = setInterval(() => {
    if (process.ppid === parent) return;
    clearInterval(timer);
    stop();
  }, PARENT_CHECK_MILLISECONDS).unref();
}

/**
 * @param {string} binary
 * @param {string[]} args
 * @returns {Promise<number>} The exit status, as a shell would give it.
 */
async function run(binary, args) {
  // On Windows the console signals the binary itself, and `kill` would end it by force, under a running agent too.
  for (const signal of SIGNALS) process.on(signal, () => IS_WINDOWS || child.kill(signal));
  stopWhenNpxEnds(() => child.kill());
  const child = spawn(binary, args, { stdio: "inherit" });
  try {
    const [status, signal] = /** @type {[number | null, NodeJS.Signals]} */ (await once(child, "exit"));
    return status ?? 128 + osConstants.signals[signal];
  } catch (error) {
    const { code } = /** @type {NodeJS.ErrnoException} */ (error);
    // The file is there, so what is missing is the C library's loader. Older package managers ignore a package's `libc`.
    throw new Error(`cannot start ${binary} (${code}).${code === "ENOENT" ? MUSL_ADVICE : ""}`);
  }
}

// Bun would read these before any of our code runs. They travel under other names, for `doctor` to report.
for (const name of ["BUN_OPTIONS", "BUN_BE_BUN"]) {
  if (process.env[name]) process.env[`TOOL_REPAIR_HIDDEN_${name}`] = process.env[name];
  delete process.env[name];
}

try {
  const args = process.argv.slice(2);
  const status = await run(await findBinary(), args);
  // Hosts take a hook's status 2 as a block. The proxy passes on its agent's status, whatever it is.
  process.exitCode = status === 2 && args[0] === "check" ? 1 : status;
} catch (error) {
  console.error(`tool-repair: ${/** @type {Error} */ (error).message.split("\n")[0]}`);
  process.exitCode = 1;
}
