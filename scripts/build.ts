// Usage: bun scripts/build.ts [OUTFILE]
import { join, resolve } from "node:path";
import { compileBinary, ROOT } from "./bundle.ts";

const name = process.platform === "win32" ? "tool-repair.exe" : "tool-repair";
await compileBinary({ outfile: resolve(process.argv[2] ?? join(ROOT, "dist", name)) });
