// Writes everything that a release needs. Nothing is published.
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Argument, program } from "commander";
import { ROOT } from "./bundle.ts";
import { buildBinary } from "./release/binary.ts";
import { PLATFORMS, platformNamed } from "./release/platforms.ts";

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
  for (const platform of names.length > 0 ? names.map(platformNamed) : PLATFORMS) {
    const binary = await buildBinary(platform, OUT);
    console.log(binary);
  }
  await writeChecksums(OUT);
}

await program
  .name("npm run release --")
  .addArgument(new Argument("[platform...]", "only these platforms").choices(PLATFORMS.map(({ name }) => name)))
  .action(release)
  .parseAsync();
