import { existsSync, mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { run } from "../support/sandbox.ts";

/** `bun --bun` puts itself on the PATH as `node`. */
function realTool(name) {
  const found = process.env.PATH.split(":").map((folder) => join(folder, name));
  return realpathSync(found.find((path) => existsSync(path) && realpathSync(path) !== realpathSync(process.execPath)));
}

/** Makes a folder that holds only `node`, `npm` and `npx`. Gives a PATH that starts with it, and a way to run that npm. */
export function nodeAndNpmIn(tools, node = realTool("node")) {
  mkdirSync(tools);
  symlinkSync(node, join(tools, "node"));
  for (const name of ["npm", "npx"]) symlinkSync(realTool(name), join(tools, name));
  const PATH = `${tools}:/usr/bin:/bin`;
  // npm keeps the user's own settings, for the registry and its cache.
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)/.test(name),
  );
  const env = { ...Object.fromEntries(inherited), PATH };

  async function npm(cwd, ...args) {
    const flags = ["--no-audit", "--no-fund", "--prefer-offline"];
    const result = await run(join(tools, "npm"), [...flags, ...args], { cwd, env, timeout: 280_000 });
    expect(result.status, result.stderr).toBe(0);
    return result.stdout;
  }
  return { PATH, npm };
}
