import { join } from "node:path";
import { compileBinary, ROOT } from "./bundle.ts";

await compileBinary({ outfile: process.argv[2] ?? join(ROOT, "dist/tool-repair") });
