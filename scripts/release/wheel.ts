// A platform's wheel for PyPI: the binary as the `tool-repair` command, and the `tool_repair` module.
// The format is described at https://packaging.python.org/en/latest/specifications/binary-distribution-format/.
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { ZipFile } from "yazl";
import manifest from "../../package.json";
import { ROOT } from "../bundle.ts";
import { NOTICES_FILE, thirdPartyNotices } from "./notices.ts";
import type { Platform } from "./platforms.ts";

/** PyPI's limit for one file. */
const MAX_WHEEL_BYTES = 100_000_000;
const RELEASE_NAME = `tool_repair-${manifest.version}`;
const INFO = `${RELEASE_NAME}.dist-info`;
const SCRIPTS = `${RELEASE_NAME}.data/scripts`;

const PROCESSOR_TAGS = {
  linux: { x64: "x86_64", arm64: "aarch64" },
  darwin: { x64: "x86_64", arm64: "arm64" },
  windows: { x64: "amd64", arm64: "arm64" },
};

/** The `N` of the newest `GLIBC_2.N` among the symbol versions that an ELF file names. */
function neededGlibc(binary: Buffer): number {
  const prefix = "\0GLIBC_2.";
  const versions: number[] = [];
  for (let at = binary.indexOf(prefix); at >= 0; at = binary.indexOf(prefix, at + 1))
    versions.push(Number.parseInt(binary.toString("latin1", at + prefix.length, at + prefix.length + 3), 10) || 0);
  if (versions.length === 0) throw new Error("the binary names no version of glibc");
  return Math.max(...versions);
}

/** The oldest major version of macOS that a Mach-O file always runs on. From macOS 11 on, tags have no minor version. */
function neededMacOs(binary: Buffer): number {
  const [headerSize, buildVersionCommand] = [32, 0x32];
  const commandsEnd = headerSize + binary.readUInt32LE(20);
  for (let at = headerSize; at < commandsEnd; at += binary.readUInt32LE(at + 4))
    if (binary.readUInt32LE(at) === buildVersionCommand) return Math.ceil(binary.readUInt32LE(at + 12) / 2 ** 16);
  throw new Error("the binary names no version of macOS");
}

/** It is read from the binary, so that it stays true when a new Bun needs a newer system. */
export function platformTag({ system, processor }: Platform, binary: Buffer): string {
  const processorTag = PROCESSOR_TAGS[system][processor];
  if (system === "linux") return `manylinux_2_${neededGlibc(binary)}_${processorTag}`;
  if (system === "darwin") return `macosx_${neededMacOs(binary)}_0_${processorTag}`;
  return `win_${processorTag}`;
}

const readSource = (path: string): string => readFileSync(join(ROOT, path), "utf8");

/** The text after the blank line is the project's page on PyPI. */
function metadata(): string {
  return `Metadata-Version: 2.4
Name: ${manifest.name}
Version: ${manifest.version}
Summary: ${manifest.description}
Keywords: ${manifest.keywords.join(",")}
License-Expression: ${manifest.license}
License-File: LICENSE
License-File: ${NOTICES_FILE}
Requires-Python: >=3.8
Classifier: Programming Language :: Python :: 3
Classifier: Typing :: Typed
Description-Content-Type: text/markdown

${readSource("scripts/release/wheel-readme.md")}`;
}

function recordOf(files: Record<string, string | Buffer>): string {
  const lines = Object.entries(files).map(
    ([path, data]) =>
      `${path},sha256=${Bun.CryptoHasher.hash("sha256", data, "base64url")},${Buffer.byteLength(data)}\n`,
  );
  return `${lines.join("")}${INFO}/RECORD,,\n`;
}

function zip(files: Record<string, string | Buffer>): Promise<Buffer> {
  const archive = new ZipFile();
  for (const [path, data] of Object.entries(files)) {
    // pip makes a file executable only if its mode also says that it is a regular file.
    const mode = path.startsWith(SCRIPTS) ? 0o100755 : 0o100644;
    // A streamed file would get a data descriptor, which PyPI refuses. A fixed date gives the same wheel each time.
    archive.addBuffer(Buffer.from(data), path, { mode, mtime: new Date(1980, 0, 1), forceDosTimestamp: true });
  }
  archive.end();
  return buffer(archive.outputStream);
}

/** Returns the wheel's path. */
export async function buildWheel(platform: Platform, binary: string, outFolder: string): Promise<string> {
  const executable = readFileSync(binary);
  const tag = `py3-none-${platformTag(platform, executable)}`;
  const files = {
    // It is a package, since only a package can carry the `py.typed` that type checkers look for.
    "tool_repair/__init__.py": readSource("hooks-config/hermes/tool_repair.py"),
    "tool_repair/py.typed": "",
    [`${SCRIPTS}/${manifest.name}${platform.extension}`]: executable,
    [`${INFO}/licenses/LICENSE`]: readSource("LICENSE"),
    [`${INFO}/licenses/${NOTICES_FILE}`]: thirdPartyNotices(),
    [`${INFO}/METADATA`]: metadata(),
    [`${INFO}/WHEEL`]: `Wheel-Version: 1.0\nGenerator: ${manifest.name}\nRoot-Is-Purelib: false\nTag: ${tag}\n`,
  };
  const wheel = await zip({ ...files, [`${INFO}/RECORD`]: recordOf(files) });
  const path = join(outFolder, `${RELEASE_NAME}-${tag}.whl`);
  checkWheelSize(path, wheel.length);
  await Bun.write(path, wheel);
  return path;
}

export function checkWheelSize(path: string, size: number): void {
  if (size > MAX_WHEEL_BYTES)
    throw new Error(`${basename(path)} has ${size} bytes, and the limit for PyPI is ${MAX_WHEEL_BYTES}`);
}
