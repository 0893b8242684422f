// The licences of what the binary contains. They ask to be passed on with every copy.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import lock from "../../package-lock.json";
import { ROOT } from "../bundle.ts";

export const NOTICES_FILE = "THIRD-PARTY-NOTICES.txt";

const LOCKED: Record<string, { version: string; license?: string; dev?: boolean; optional?: boolean }> = lock.packages;
/** Bun has a section of its own, and the rest hold only types. */
const NOT_BUNDLED = /^(bun|bun-types|undici-types|@types\/.*)$/;
/** Bun's npm package has no licence file. Its types come with this page on Bun's licence and the libraries that it links. */
const BUN_LICENCE = "node_modules/bun-types/docs/project/license.mdx";

const section = (title: string, text: string): string => `${"=".repeat(80)}\n${title}\n\n${text.trim()}\n`;
const readText = (path: string): string => readFileSync(join(ROOT, path), "utf8");

export function thirdPartyNotices(): string {
  const sections = [section(`Bun ${LOCKED["node_modules/bun"]?.version}`, readText(BUN_LICENCE))];
  for (const [folder, { version, license, dev, optional }] of Object.entries(LOCKED)) {
    const name = folder.replace(/.*node_modules\//, "");
    if (!name || dev || optional || NOT_BUNDLED.test(name)) continue;
    const files = readdirSync(join(ROOT, folder)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    const texts = files.sort().map((file) => readText(join(folder, file)));
    sections.push(section(`${name} ${version} (${license})`, texts.join("\n")));
  }
  return ["The tool-repair binary contains the Bun runtime and code from these packages.\n", ...sections].join("\n");
}
