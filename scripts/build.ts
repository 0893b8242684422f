// Usage: bun scripts/build.ts [OUTFILE]
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { RULE_NAMES } from "../src/engine/rules/index.ts";
import { compileBinary, ROOT } from "./bundle.ts";

/** Keeps the rule names in config.schema.json in step with the list of rules. */
function updateConfigSchema(): void {
  const path = join(ROOT, "config.schema.json");
  try {
    const text = readFileSync(path, "utf8");
    const names = RULE_NAMES.map((name) => `        "${name}"`).join(",\n");
    const updated = text.replace(/("rule": \{\s*"enum": \[)[^\]]*/, `$1\n${names}\n      `);
    if (updated !== text) writeFileSync(path, updated);
  } catch (error) {
    // An installed package may be read-only, and the binary does not need the file.
    console.warn(`config.schema.json was not updated: ${(error as Error).message}`);
  }
}

updateConfigSchema();
const name = process.platform === "win32" ? "tool-repair.exe" : "tool-repair";
await compileBinary({ outfile: resolve(process.argv[2] ?? join(ROOT, "dist", name)) });
