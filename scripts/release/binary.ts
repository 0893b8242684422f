// Cross-compiles a platform's binary. Its Bun comes from Bun's npm package, checked against the lock file.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import lock from "../../package-lock.json";
import { compileBinary } from "../bundle.ts";
import type { Platform } from "./platforms.ts";

const LOCKED: Record<string, { version: string; integrity?: string } | undefined> = lock.packages;

async function fetchBun({ system, processor, extension }: Platform, folder: string): Promise<string> {
  const name = `@oven/bun-${system}-${processor === "arm64" ? "aarch64" : processor}`;
  const locked = LOCKED[`node_modules/${name}`];
  if (!locked) throw new Error(`package-lock.json does not pin ${name}`);
  const packed = await Bun.$`npm pack --silent --prefer-offline ${`${name}@${locked.version}`}`.cwd(folder).text();
  const tarball = await Bun.file(join(folder, packed.trim())).bytes();
  if (`sha512-${Bun.CryptoHasher.hash("sha512", tarball, "base64")}` !== locked.integrity)
    throw new Error(`${name} does not match its checksum in package-lock.json`);
  await new Bun.Archive(tarball).extract(folder);
  return join(folder, `package/bin/bun${extension}`);
}

/** Returns the binary's path. */
export async function buildBinary(platform: Platform, outFolder: string): Promise<string> {
  const outfile = join(outFolder, `tool-repair-${platform.name}${platform.extension}`);
  const folder = mkdtempSync(join(tmpdir(), "tool-repair-release-"));
  try {
    const executablePath = await fetchBun(platform, folder);
    await compileBinary({ outfile, cross: { target: `bun-${platform.system}-${platform.processor}`, executablePath } });
    return outfile;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
