import { join } from "node:path";
import { ROOT } from "./bundle.ts";

await Bun.build({
  entrypoints: [join(ROOT, "src/index.ts")],
  outdir: join(ROOT, "dist/lib"),
  target: "node",
  packages: "external",
});
