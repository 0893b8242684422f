// Usage: bun scripts/build.ts [OUTFILE]
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { MARKER_FAMILIES } from "../src/engine/markers.ts";
import { RULE_NAMES } from "../src/engine/rules/index.ts";
import { compileBinary, ROOT } from "./bundle.ts";

/** Replaces the members of the `enum` that `key` has, laid out as the formatter does. */
function withEnum(text: string, key: string, names: readonly string[]): string {
  const members = new RegExp(String.raw`("${key}": \{[^{}]*?\n( *)"enum": \[)[^\]]*`);
  return text.replace(members, `$1\n${names.map((name) => `$2  "${name}"`).join(",\n")}\n$2`);
}

/** Keeps the names in config.schema.json in step with the lists of rules and families. */
function updateConfigSchema(): void {
  const path = join(ROOT, "config.schema.json");
  try {
    const text = readFileSync(path, "utf8");
    const updated = withEnum(withEnum(text, "rule", RULE_NAMES), "markers", [...MARKER_FAMILIES, "none"]);
    if (updated !== text) writeFileSync(path, updated);
  } catch (error) {
    // An installed package may be read-only, and the binary does not need the file.
    console.warn(`config.schema.json was not updated: ${(error as Error).message}`);
  }
}

updateConfigSchema();
const name = process.platform === "win32" ? "tool-repair.exe" : "tool-repair";
await compileBinary({ outfile: resolve(process.argv[2] ?? join(ROOT, "dist", name)) });
