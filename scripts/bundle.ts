import { mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { pluginSources } from "./plugins.ts";

export const ROOT = join(import.meta.dirname, "..");

export interface BinaryTarget {
  outfile: string;
  /** For another platform: Bun's name for it, and the Bun executable built for it. */
  cross?: { target: Bun.Build.CompileTarget; executablePath: string };
}

/** The binary is moved into place whole, so a hook that starts meanwhile runs the old one or the new. */
export async function compileBinary({ outfile, cross }: BinaryTarget, entry = "cli/main.ts"): Promise<void> {
  mkdirSync(dirname(outfile), { recursive: true });
  const scratch = mkdtempSync(join(dirname(outfile), ".build-"));
  const built = join(scratch, basename(outfile));
  try {
    await Bun.build({
      entrypoints: [join(ROOT, entry)],
      // Bytecode and lazily loaded chunks keep the hook's start-up near that of an empty program.
      bytecode: true,
      format: "esm",
      splitting: true,
      minify: true,
      define: { EMBEDDED_PLUGINS: JSON.stringify(JSON.stringify(await pluginSources())) },
      compile: {
        outfile: built,
        ...cross,
        // See `useFullJit`.
        jitPolicy: 100,
        // The hook starts in the user's project, whose `preload` and `.env` are not ours to run.
        autoloadBunfig: false,
        autoloadDotenv: false,
      },
    });
    renameSync(built, outfile);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
