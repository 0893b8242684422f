import { join } from "node:path";
import { pluginSources } from "./plugins.ts";

export const ROOT = join(import.meta.dirname, "..");

export interface BinaryTarget {
  outfile: string;
  /** For another platform: Bun's name for it, and the Bun executable built for it. */
  cross?: { target: Bun.Build.CompileTarget; executablePath: string };
}

/** Chart.js does not export its one-file build, and Bun runs no macro for a package that lies in node_modules. */
const chartScript: Bun.BunPlugin = {
  name: "chart-script",
  setup(build): void {
    build.onResolve({ filter: /^chart\.js\/dist\/chart\.umd\.min\.js$/ }, () => ({
      path: join(Bun.resolveSync("chart.js", ROOT), "../chart.umd.min.js"),
    }));
  },
};

export async function compileBinary({ outfile, cross }: BinaryTarget, entry = "cli/main.ts"): Promise<void> {
  await Bun.build({
    entrypoints: [join(ROOT, entry)],
    // Bytecode and lazily loaded chunks keep the hook's start-up near that of an empty program.
    bytecode: true,
    format: "esm",
    splitting: true,
    minify: true,
    plugins: [chartScript],
    define: { EMBEDDED_PLUGINS: JSON.stringify(JSON.stringify(await pluginSources())) },
    compile: {
      outfile,
      ...cross,
      // The hook starts in the user's project, whose `preload` and `.env` are not ours to run.
      autoloadBunfig: false,
      autoloadDotenv: false,
    },
  });
}
