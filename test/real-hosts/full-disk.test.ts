// Where a block or a nudge cannot be counted, Claude Code has to do what it does without us.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "./support/faults.ts";
import { guardedSandbox, ROUTES } from "./support/routes.ts";

/** Mounts a file system of one page on `$0`, which only this command sees, and fills it. */
const FILL = 'mount -t tmpfs -o size=4k tmpfs "$0" && head -c 4096 /dev/zero >"$0/filler" && exec "$@"';
const canMount = Bun.which("unshare") && Bun.spawnSync(["unshare", "-rm", "true"]).success;
const routes = ROUTES.filter(({ host, via }) => host === "claude-code" && via !== "proxy");

test.skipIf(!canMount).for(routes)("$title on a full disk", async (route) => {
  const sandbox = await guardedSandbox(route);
  const sessions = join(sandbox.state, "sessions");
  mkdirSync(sessions, { recursive: true });
  const { mcp } = route.dialect;
  const run = await route.play(sandbox, {
    runUnder: ["unshare", "-rm", "sh", "-c", FILL, sessions],
    turns: [
      [call("repaired", mcp, { label: "repaired", tags: "a" })],
      [call("mistyped", mcp, { label: "mistyped", limit: "2k" })],
      { text: "Now let me update the config:" },
    ],
  });
  expect(run.mcpCalls).toEqual([
    { label: "repaired", tags: ["a"] },
    { label: "mistyped", limit: "2k" },
  ]);
  expect(run.stdout.trim()).toBe("Now let me update the config:");
});
