import { join } from "node:path";
import { pluginSources } from "./plugins.ts";

export const ROOT = join(import.meta.dirname, "..");

export interface BinaryTarget {
  outfile: string;
  /** For another platform: Bun's name for it, and the Bun executable built for it. */
  cross?: { target: Bun.Build.CompileTarget; executablePath: string };
}

export async function compileBinary({ outfile, cross }: BinaryTarget, entry = "cli/main.ts"): Promise<void> {
  await Bun.build({
    entrypoints: [join(ROOT, entry)],
    // Bytecode and lazily loaded chunks keep the hook's start-up near that of an empty program.
    bytecode: true,
    format: "esm",
    splitting: true,
    minify: true,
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
