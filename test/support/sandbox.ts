import { spawn } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";

export const ROOT = resolve(import.meta.dirname, "../..");
export const BINARY = join(ROOT, "dist/tool-repair");
export const MCP_SERVER = join(ROOT, "test/support/mcp-server.mjs");
/** Under `bun --bun`, the first `node` on the path is Bun in disguise. */
export const PATH_WITH_NODE = process.env.PATH.replace(/[^:]*bun-node[^:]*:/g, "");

const created = [];

export function removeSandboxes() {
  for (const folder of created.splice(0)) rmSync(folder, { recursive: true, force: true });
}

export function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(
    path,
    typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content, null, 2),
  );
  return path;
}

export const read = (path) => readFileSync(path, "utf8");
export const parseLines = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
export const readLines = (path) => (existsSync(path) ? parseLines(read(path)) : []);
export const toLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join("");
export const listFiles = (folder) => (existsSync(folder) ? readdirSync(folder, { recursive: true }).sort() : []);

/** Runs a program with exactly `env`, and ends it by its id if it outstays `timeout`. */
export function run(command, args, { env, cwd, input = "", keepStdinOpen = false, timeout = 150_000 }) {
  return new Promise((done, fail) => {
    const child = spawn(command, args, { env, cwd });
    const stdout = [];
    const stderr = [];
    const timer = setTimeout(() => child.kill("SIGKILL"), timeout);
    child.stdout.on("data", (chunk) => stdout.push(chunk));
    child.stderr.on("data", (chunk) => stderr.push(chunk));
    child.on("error", fail);
    child.on("close", (status) => {
      clearTimeout(timer);
      done({ status, stdout: Buffer.concat(stdout).toString(), stderr: Buffer.concat(stderr).toString() });
    });
    // A program may exit before it has read its input.
    child.stdin.on("error", () => {});
    if (keepStdinOpen) child.stdin.write(input);
    else child.stdin.end(input);
  });
}

/** A throwaway home and workspace, with an emptied environment. */
export function createSandbox({ under = tmpdir(), homeName = "home" } = {}) {
  const root = realpathSync(mkdtempSync(join(under, "tool-repair-test-")));
  created.push(root);
  const home = join(root, homeName);
  const workspace = join(root, "workspace");
  const state = join(home, ".tool-repair");
  mkdirSync(home);
  mkdirSync(workspace);
  const env = { HOME: home, PATH: "/usr/bin:/bin" };
  const cli = (args, options = {}) =>
    run(BINARY, args, { cwd: workspace, ...options, env: { ...env, ...options.env } });
  const recorded = () =>
    listFiles(join(state, "telemetry")).flatMap((name) => readLines(join(state, "telemetry", name)));
  return {
    root,
    home,
    workspace,
    state,
    env,
    cli,
    async check(payload, args = [], options = {}) {
      const result = await cli(["check", ...args], { input: JSON.stringify(payload), ...options });
      return { ...result, answer: result.stdout ? JSON.parse(result.stdout).hookSpecificOutput : undefined };
    },
    configure: (config) => write(join(state, "config.json"), config),
    telemetry: () => recorded().filter((line) => !line.event),
    events: () => recorded().filter((line) => line.event),
  };
}
