// Compiles the binary, with the plugins and other files that it carries.
import { mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";

export const ROOT = join(import.meta.dirname, "..");

export interface BinaryTarget {
  outfile: string;
  /** For another platform: Bun's name for it, and the Bun executable built for it. */
  cross?: { target: Bun.Build.CompileTarget; executablePath: string };
}

/**
 * Ahead-of-time compilation makes a faulty call's check start a quarter sooner, and more than halves the binary.
 * Bun cannot cross-compile it and calls it experimental, so it is used only on the platform where it has been tested.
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

async function bundlePlugin(path: string): Promise<string> {
  const { outputs } = await Bun.build({ entrypoints: [path], target: "node", format: "esm" });
  const code = (await outputs[0]?.text()) ?? "";
  // Bun puts each module's relative path in a comment, which would make builds from different folders differ.
  return code.replace(/^\/\/ \S*\.[jt]s\n/gm, "");
}

/** The entry point of each host's plugin, under src/hosts. */
const PLUGINS = {
  "claude-code": "claude-code/plugin.ts",
  dsh: "dsh/plugin.ts",
  opencode: "opencode/plugin.ts",
  kilo: "opencode/kilo-plugin.ts",
  pi: "pi/plugin.ts",
};

/** The files that `install` writes out: each plugin as one module, by host, and those of `hooks-config/`, by path. */
async function embeddedFiles(): Promise<Record<string, string>> {
  const files: Record<string, string> = {};
  for (const [host, path] of Object.entries(PLUGINS)) files[host] = await bundlePlugin(join(ROOT, "src/hosts", path));
  for (const path of [...new Bun.Glob("hooks-config/*/*").scanSync(ROOT)].sort())
    files[path.replaceAll("\\", "/")] = await Bun.file(join(ROOT, path)).text();
  return files;
}

/** The binary is renamed into place, so a hook that starts meanwhile runs either the old one or the new. */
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
