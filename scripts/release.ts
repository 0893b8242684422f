// Cross-compiles into dist/release. Each platform's Bun comes from its npm package, checked against the lock file.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import lock from "../package-lock.json";
import { compileBinary, ROOT } from "./bundle.ts";

const SYSTEMS = ["linux", "darwin", "windows"] as const;
const PROCESSORS = ["x64", "arm64"] as const;
const OUT = join(ROOT, "dist/release");
const LOCKED: Record<string, { version: string; integrity?: string } | undefined> = lock.packages;

async function fetchBun(name: string, executable: string, folder: string): Promise<string> {
  const locked = LOCKED[`node_modules/${name}`];
  if (!locked) throw new Error(`package-lock.json does not pin ${name}`);
  const packed = await Bun.$`npm pack --silent --prefer-offline ${`${name}@${locked.version}`}`.cwd(folder).text();
  const tarball = await Bun.file(join(folder, packed.trim())).bytes();
  if (`sha512-${Bun.CryptoHasher.hash("sha512", tarball, "base64")}` !== locked.integrity)
    throw new Error(`${name} does not match its checksum in package-lock.json`);
  await new Bun.Archive(tarball).extract(folder);
  return join(folder, "package/bin", executable);
}

rmSync(OUT, { recursive: true, force: true });
let checksums = "";
for (const system of SYSTEMS) {
  for (const processor of PROCESSORS) {
    const extension = system === "windows" ? ".exe" : "";
    const name = `tool-repair-${system}-${processor}${extension}`;
    const folder = mkdtempSync(join(tmpdir(), "tool-repair-release-"));
    try {
      const runtime = `@oven/bun-${system}-${processor === "arm64" ? "aarch64" : processor}`;
      const executablePath = await fetchBun(runtime, `bun${extension}`, folder);
      await compileBinary({
        outfile: join(OUT, name),
        cross: { target: `bun-${system}-${processor}`, executablePath },
      });
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
    const line = `${Bun.CryptoHasher.hash("sha256", await Bun.file(join(OUT, name)).bytes(), "hex")}  ${name}`;
    console.log(line);
    checksums += `${line}\n`;
  }
}
await Bun.write(join(OUT, "SHA256SUMS"), checksums);
