// Writes everything that a release needs. Nothing is published.
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Argument, program } from "commander";
import { ROOT } from "./bundle.ts";
import { buildBinary } from "./release/binary.ts";
import { NOTICES_FILE, thirdPartyNotices } from "./release/notices.ts";
import { packLibrary, packMain, packPlatform } from "./release/npm.ts";
import { PLATFORMS, platformNamed } from "./release/platforms.ts";
import { buildWheel } from "./release/wheel.ts";

const OUT = join(ROOT, "dist/release");

async function writeChecksums(folder: string): Promise<void> {
  let checksums = "";
  for (const name of readdirSync(folder).sort())
    checksums += `${Bun.CryptoHasher.hash("sha256", await Bun.file(join(folder, name)).bytes(), "hex")}  ${name}\n`;
  await Bun.write(join(folder, "SHA256SUMS"), checksums);
}

async function release(names: string[]): Promise<void> {
  rmSync(OUT, { recursive: true, force: true });
  mkdirSync(OUT, { recursive: true });
  await Bun.$`npm run --silent prepare`.cwd(ROOT);
  await packLibrary(OUT);
  await packMain(OUT);
  await Bun.write(join(OUT, NOTICES_FILE), thirdPartyNotices());
  for (const platform of names.length > 0 ? names.map(platformNamed) : PLATFORMS) {
    const binary = await buildBinary(platform, OUT);
    await packPlatform(platform, binary, OUT);
    await buildWheel(platform, binary, OUT);
  }
  await writeChecksums(OUT);
  for (const name of readdirSync(OUT).sort())
    console.log(`${(Bun.file(join(OUT, name)).size / 1e6).toFixed(1).padStart(6)} MB  dist/release/${name}`);
}

await program
  .name("npm run release --")
  .addArgument(new Argument("[platform...]", "only these platforms").choices(PLATFORMS.map(({ name }) => name)))
  .action(release)
  .parseAsync();
