// The npm packages of a release: the main one, one with each platform's binary, and the library alone.
// The checkout's package.json describes none of them, but the package that builds from source. It is `private` so that
// it cannot be published by mistake, and names no platform's package so that `npm ci` works before they are published.
import { chmodSync, cpSync, mkdirSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import source from "../../package.json";
import { ROOT } from "../bundle.ts";
import { NOTICES_FILE, thirdPartyNotices } from "./notices.ts";
import { PLATFORMS, type Platform } from "./platforms.ts";

/** npm documents no limit. Its registry has refused tarballs from about 200 MB, and this leaves a margin. */
const MAX_TARBALL_BYTES = 150_000_000;
const LIBRARY_DEPENDENCIES = ["ajv", "fastest-levenshtein", "jsonrepair"] as const;
const LIBRARY_FILES = ["dist/lib", "config.schema.json", "docs", "LICENSE"];
const MAIN_FILES = [...LIBRARY_FILES, "cli/launcher.mjs", "hooks-config", "examples", "README.md", "CHANGELOG.md"];

const { name, version, description, keywords, license } = source;
const LIBRARY_MANIFEST = {
  name,
  version,
  description,
  keywords,
  license,
  type: source.type,
  engines: source.engines,
  exports: source.exports,
  dependencies: Object.fromEntries(LIBRARY_DEPENDENCIES.map((each) => [each, source.dependencies[each]])),
  peerDependencies: source.peerDependencies,
  peerDependenciesMeta: source.peerDependenciesMeta,
};

/** cli/launcher.mjs looks for this name. */
const packageName = (platform: Platform): string => `${name}-${platform.name}`;

export function checkTarballSize(tarball: string): void {
  const { size } = statSync(tarball);
  if (size > MAX_TARBALL_BYTES)
    throw new Error(`${basename(tarball)} has ${size} bytes, and the limit for npm is ${MAX_TARBALL_BYTES}`);
}

/** Packs the manifest with whatever `fill` puts in the package's folder. Returns the tarball's path. */
async function pack(tarball: string, manifest: object, fill: (folder: string) => void): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), "tool-repair-package-"));
  try {
    fill(folder);
    writeFileSync(join(folder, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
    // `npm pack` always compresses at level 9, which is slow for a file as large as the binary.
    await Bun.$`${process.execPath} pm pack --gzip-level 6 --filename ${resolve(tarball)}`.cwd(folder).quiet();
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
  checkTarballSize(tarball);
  return tarball;
}

function copyFromCheckout(files: string[], folder: string): void {
  const filter = (path: string): boolean => basename(path) !== "__pycache__";
  for (const file of files) cpSync(join(ROOT, file), join(folder, file), { recursive: true, filter });
}

/** It has the main package's name, so that imports are the same, and is therefore never published. */
export function packLibrary(outFolder: string): Promise<string> {
  return pack(join(outFolder, `${name}-library-${version}.tgz`), { ...LIBRARY_MANIFEST, private: true }, (folder) =>
    copyFromCheckout(LIBRARY_FILES, folder),
  );
}

/** The library and the launcher. Of its optional dependencies, npm installs the one that fits the machine. */
export function packMain(outFolder: string): Promise<string> {
  const optionalDependencies = Object.fromEntries(PLATFORMS.map((platform) => [packageName(platform), version]));
  const manifest = { ...LIBRARY_MANIFEST, bin: source.bin, optionalDependencies };
  return pack(join(outFolder, `${name}-${version}.tgz`), manifest, (folder) => copyFromCheckout(MAIN_FILES, folder));
}

export function packPlatform(platform: Platform, binary: string, outFolder: string): Promise<string> {
  const manifest = {
    name: packageName(platform),
    version,
    description: `The ${platform.name} binary of ${name}.`,
    license,
    os: [platform.system === "windows" ? "win32" : platform.system],
    cpu: [platform.processor],
    ...(platform.system === "linux" && { libc: ["glibc"] }),
    // Yarn would otherwise keep the binary inside a zip file, where it cannot run.
    preferUnplugged: true,
  };
  const readme = `# ${manifest.name}\n\n${manifest.description} Install \`${name}\`, which brings this package along.\n`;
  return pack(join(outFolder, `${manifest.name}-${version}.tgz`), manifest, (folder) => {
    const copy = join(folder, "bin", `${name}${platform.extension}`);
    mkdirSync(join(folder, "bin"));
    cpSync(binary, copy);
    chmodSync(copy, 0o755);
    copyFromCheckout(["LICENSE"], folder);
    writeFileSync(join(folder, NOTICES_FILE), thirdPartyNotices());
    writeFileSync(join(folder, "README.md"), readme);
  });
}
