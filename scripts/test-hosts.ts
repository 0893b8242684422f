// Installs the pinned hosts, then runs the real-host tests, or after --bench the benchmark. Other arguments go to those.
// With --install it only installs.
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { ROOT } from "./bundle.ts";

const PACKAGES = join(ROOT, "test/real-hosts/packages");
/** Their peer ranges do not resolve against this DSH, so they are unpacked instead of installed. */
const BRIDGES = {
  "@deepseek-ai/dsh-hooks-claude-code": "0.0.1-rc.5",
  "@deepseek-ai/dsh-hooks-codex": "0.0.1-rc.1",
  "@deepseek-ai/dsh-hook-protocol": "0.0.1-rc.1",
};

function run(command: string[], cwd: string, stdout: "inherit" | "pipe" = "inherit"): string {
  const done = Bun.spawnSync(command, { cwd, stdout, stderr: "inherit" });
  if (!done.success) process.exit(done.exitCode || 1);
  return done.stdout?.toString().trim() ?? "";
}

run([process.execPath, "scripts/python-env.ts"], ROOT);
// npm takes many minutes over DSH's dependency tree.
run([process.execPath, "install", "--frozen-lockfile"], PACKAGES, "pipe");
for (const [name, version] of Object.entries(BRIDGES)) {
  const folder = join(PACKAGES, "node_modules", name);
  if (existsSync(join(folder, "package.json"))) continue;
  mkdirSync(folder, { recursive: true });
  const tarball = run(
    ["npm", "pack", "--silent", `${name}@${version}`, "--pack-destination", folder],
    PACKAGES,
    "pipe",
  );
  run(["tar", "-xzf", tarball, "--strip-components=1"], folder);
  rmSync(join(folder, tarball));
}

const args = process.argv.slice(2);
if (args[0] === "--install") process.exit(0);

const LOOPBACK_ONLY = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
const isolated = Bun.which("unshare") !== null && Bun.spawnSync([...LOOPBACK_ONLY, "true"]).success;
if (!isolated) console.warn("No network namespace is available, so the hosts run with this machine's network.");
// A host spends a third of its run waiting, so each core gets two.
const TESTS = ["--bun", "vitest", "run", "--project", "real-hosts", `--maxWorkers=${2 * availableParallelism()}`];
const command = args[0] === "--bench" ? ["test/benchmark/main.ts", ...args.slice(1)] : [...TESTS, ...args];
run([...(isolated ? LOOPBACK_ONLY : []), process.execPath, ...command], ROOT);
