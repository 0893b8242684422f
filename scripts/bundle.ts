import { mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { embeddedFiles } from "./embed.ts";

export const ROOT = join(import.meta.dirname, "..");

export interface BinaryTarget {
  outfile: string;
  /** For another platform: Bun's name for it, and the Bun executable built for it. */
  cross?: { target: Bun.Build.CompileTarget; executablePath: string };
}

/**
 * Machine code starts a faulty call's check a quarter sooner, in a binary of less than half the size. Bun cannot
 * cross-compile it and calls it experimental, so it is used only on the platform where the tests have run on it.
 */
function compilesAheadOfTime({ cross }: BinaryTarget): boolean {
  const isTested = process.platform === "linux" && process.arch === "x64";
  return isTested && !cross && process.env.TOOL_REPAIR_BUILD !== "bytecode";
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

/** The binary is moved into place whole, so a hook that starts meanwhile runs the old one or the new. */
export async function compileBinary(target: BinaryTarget, entry = "cli/main.ts"): Promise<void> {
  const { outfile, cross } = target;
  const aot = compilesAheadOfTime(target);
  mkdirSync(dirname(outfile), { recursive: true });
  const scratch = mkdtempSync(join(dirname(outfile), ".build-"));
  const built = join(scratch, basename(outfile));
  try {
    await Bun.build({
      entrypoints: [join(ROOT, entry)],
      // Compiled code and lazily loaded chunks keep the hook's start-up near that of an empty program.
      bytecode: !aot,
      format: "esm",
      splitting: true,
      minify: true,
      plugins: [chartScript],
      define: { EMBEDDED_FILES: JSON.stringify(JSON.stringify(await embeddedFiles())) },
      compile: {
        outfile: built,
        ...cross,
        // A bytecode build delays its JIT compiler until `useFullJit` is called.
        ...(aot ? { aot, trim: true } : { jitPolicy: 100 }),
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
