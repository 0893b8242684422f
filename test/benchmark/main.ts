// Usage: npm run bench -- [SECTION...]
import { cpus } from "node:os";
import { removeSandboxes } from "../support/sandbox.ts";

const SECTIONS = {
  hosts: ["Delay added to a valid call", () => import("./real-hosts.ts")],
  bridges: ["Delay added by DSH's bridges", () => import("./bridges.ts")],
  hooks: ["One hook process", () => import("./hook-process.ts")],
  growth: ["Growth with the input", () => import("./growth.ts")],
  engine: ["The resident engine", () => import("./resident-engine.ts")],
  edits: ["Edits", () => import("./edits.ts")],
  "edit-accuracy": ["Edits that miss, repaired right and wrong", () => import("./edit-accuracy.ts")],
  "real-calls": ["Real models' calls", () => import("./real-calls.ts")],
  proxy: ["The proxy", () => import("./proxy.ts")],
  reports: ["`stats` and `scan`", () => import("./reports.ts")],
  changes: ["Changes that `stats` finds", () => import("./changes.ts")],
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SECTIONS);
const unknown = names.find((name) => !Object.hasOwn(SECTIONS, name));
if (unknown !== undefined) {
  console.error(`There is no section "${unknown}". Choose from: ${Object.keys(SECTIONS).join(", ")}.`);
  process.exit(1);
}

console.log(
  `Measured on ${cpus().length} x ${cpus()[0].model}, ${process.platform} ${process.arch}, Bun ${Bun.version}.\n`,
);
try {
  for (const name of names) {
    const [title, load] = SECTIONS[name];
    console.log(`### ${title}\n`);
    await (await load()).benchmark();
  }
} finally {
  removeSandboxes();
}
