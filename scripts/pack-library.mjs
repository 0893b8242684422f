// Packs the built library without the command, and so without Bun. It keeps the package's name, so imports are the same.
// The one argument is the folder to write to.
import { execSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const DEPENDENCIES = ["ajv", "fastest-levenshtein", "jsonrepair"];
const FIELDS = [
  "name",
  "version",
  "description",
  "license",
  "type",
  "engines",
  "exports",
  "peerDependencies",
  "peerDependenciesMeta",
];
const FILES = ["dist/lib", "config.schema.json", "docs/reference/library.md", "LICENSE"];

const whole = JSON.parse(readFileSync("package.json", "utf8"));
/** @type {(from: Record<string, unknown>, keys: string[]) => object} */
const pick = (from, keys) => Object.fromEntries(keys.map((key) => [key, from[key]]));
const manifest = { ...pick(whole, FIELDS), dependencies: pick(whole.dependencies, DEPENDENCIES) };

const folder = mkdtempSync(join(tmpdir(), "tool-repair-library-"));
try {
  for (const file of FILES) cpSync(file, join(folder, file), { recursive: true });
  writeFileSync(join(folder, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  const packed = execSync("npm pack --silent", { cwd: folder, encoding: "utf8" }).trim();
  const tarball = join(process.argv[2] ?? ".", `${whole.name}-library-${whole.version}.tgz`);
  cpSync(join(folder, packed), tarball);
  console.log(tarball);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
