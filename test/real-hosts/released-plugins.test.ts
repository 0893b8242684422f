// What version 0.1.0 installed keeps working once its copy of the binary is replaced by this build.
import { copyFileSync, existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { BINARY, createSandbox, ROOT, run } from "../support/sandbox.ts";
import { call, cutOffCalls, mcpAliases, mcpFaults, OURS, oneATurn } from "./support/faults.ts";
import { createHostSandbox } from "./support/launch.ts";
import { PLUGIN_ROUTES } from "./support/routes.ts";

const RELEASE = "23633a1";
const RELEASED_HOSTS = ["claude-code", "dsh", "opencode"];

const hasHistory = Bun.spawnSync(["git", "cat-file", "-e", `${RELEASE}^{commit}`], { cwd: ROOT }).success;

async function buildRelease() {
  const { workspace: cwd, env } = createSandbox();
  const archive = Bun.spawnSync(["git", "archive", RELEASE], { cwd: ROOT }).stdout;
  await run("tar", ["-x"], { cwd, env, input: archive });
  symlinkSync(join(ROOT, "node_modules"), join(cwd, "node_modules"));
  const built = await run(process.execPath, ["scripts/build.ts"], {
    cwd,
    env: { ...env, TOOL_REPAIR_BUILD: "bytecode" },
  });
  if (built.status !== 0) throw new Error(`the release did not build:\n${built.stderr}`);
  return join(cwd, "dist/tool-repair");
}

describe.skipIf(!hasHistory)("a plugin installed by the release", () => {
  let release;
  beforeAll(async () => {
    release = await buildRelease();
  });

  test.each(PLUGIN_ROUTES.filter(({ host }) => RELEASED_HOSTS.includes(host)))(
    "$title repairs and blocks with the new binary",
    async ({ host, dialect, play }) => {
      const sandbox = createHostSandbox();
      expect((await run(release, ["install", host], { cwd: sandbox.workspace, env: sandbox.env })).status).toBe(0);
      copyFileSync(BINARY, join(sandbox.state, "bin/tool-repair"));
      sandbox.configure(mcpAliases(dialect));
      const faults = mcpFaults(dialect);
      const file = join(sandbox.workspace, "cut.txt");
      const calls = [
        ...faults.map((fault) => fault.call),
        call("valid", dialect.mcp, { label: "valid" }),
        ...cutOffCalls("cut", dialect, file),
      ];
      const { mcpCalls, replyTo } = await play(sandbox, { turns: oneATurn(calls) });
      expect(mcpCalls).toEqual([...faults.map(({ wanted }) => wanted), { label: "valid" }]);
      expect(replyTo("valid")).not.toContain(OURS);
      expect(replyTo("cut")).toContain(OURS);
      expect(existsSync(file)).toBe(false);
    },
  );
});
