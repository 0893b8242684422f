import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";

/**
 * The Bun that this package depends on. It is taken from the platform's own package, because the `bun` package
 * holds only a placeholder until its install script has run, and npm may skip that.
 * @returns {string}
 */
export function findBun() {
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
  throw new Error(`no Bun that runs here was installed (${platform}); install again with optional dependencies`);
}
