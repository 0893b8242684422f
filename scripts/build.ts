// Usage: bun scripts/build.ts [OUTFILE]
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { EVENTS as CLAUDE_CODE_EVENTS } from "../src/hosts/claude-code/install.ts";
import { BRIDGE_EVENTS } from "../src/hosts/dsh/bridge.ts";
import { checkArguments, hooksObject } from "../src/install/hooks.ts";
import { CONFIG_SCHEMA } from "../src/state/config/settings.ts";
import { compileBinary, ROOT } from "./bundle.ts";

/** The hooks that `install` would write, but for a binary on the PATH. */
function hooksFile(host: string, events: readonly string[]): object {
  return { hooks: hooksObject(events, `tool-repair ${checkArguments(host, undefined)}`) };
}

/** Files that users copy or point their editor at. They are committed, and each build brings them up to date. */
const GENERATED_FILES = {
  "config.schema.json": {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "tool-repair config.json",
    allowComments: true,
    allowTrailingCommas: true,
    ...CONFIG_SCHEMA,
  },
  "hooks-config/claude-code/settings.json": hooksFile("claude-code", CLAUDE_CODE_EVENTS),
  "hooks-config/dsh/hooks-claude-code.json": hooksFile("dsh", BRIDGE_EVENTS),
  "hooks-config/dsh/hooks-codex.json": hooksFile("dsh-codex", BRIDGE_EVENTS),
};

for (const [file, value] of Object.entries(GENERATED_FILES)) {
  const [path, text] = [join(ROOT, file), `${JSON.stringify(value, null, 2)}\n`];
  try {
    if (readFileSync(path, "utf8") !== text) writeFileSync(path, text);
  } catch (error) {
    // An installed package may be read-only, and the binary does not need these files.
    console.warn(`${file} was not updated: ${(error as Error).message}`);
  }
}

const name = process.platform === "win32" ? "tool-repair.exe" : "tool-repair";
await compileBinary({ outfile: resolve(process.argv[2] ?? join(ROOT, "dist", name)) });
