// The manual's guide to installing, with a registry that has only our dependencies.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { followGuide } from "../support/guide.ts";
import { createSandbox, ROOT, write } from "../support/sandbox.ts";
import { nodeAndNpmIn } from "./npm.ts";
import { startRegistry } from "./registry.ts";
import { PLATFORM, RELEASE } from "./release.ts";
import { expectLibraryRepairs } from "./use.ts";

test.runIf(PLATFORM === "linux-x64")("each way to install gives the command or the library", async () => {
  const { root, home, workspace } = createSandbox();
  const registry = await startRegistry([]);
  onTestFinished(registry.stop);
  const [npmPrefix, pipPrefix, pythonTools] = [join(root, "npm"), join(root, "pip"), join(ROOT, ".venv/bin")];
  const env = {
    HOME: home,
    PATH: [join(home, ".local/bin"), pythonTools, nodeAndNpmIn(join(root, "tools")).PATH].join(":"),
    RELEASE,
    npm_config_prefix: npmPrefix,
    npm_config_registry: registry.url,
    PIP_PREFIX: pipPrefix,
  };
  write(join(workspace, "package.json"), { private: true });

  // The global setup has run the release, and Docker needs an engine.
  await followGuide("install.md", { env, cwd: workspace, skip: /npm run release|docker / });

  expect([npmPrefix, pipPrefix].map((folder) => existsSync(join(folder, "bin/tool-repair")))).toEqual([true, true]);
  await expectLibraryRepairs("node", workspace, env);
});
