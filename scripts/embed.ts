import { join } from "node:path";

const ROOT = join(import.meta.dirname, "..");

async function bundle(path: string): Promise<string> {
  const { outputs } = await Bun.build({ entrypoints: [path], target: "node", format: "esm" });
  const code = (await outputs[0]?.text()) ?? "";
  // Bun heads each module with its path from the working folder, which would make builds differ.
  return code.replace(/^\/\/ \S*\.[jt]s\n/gm, "");
}

function collect(pattern: string, read: (path: string) => Promise<string>): Promise<[string, string]>[] {
  const paths = [...new Bun.Glob(pattern).scanSync(ROOT)].sort();
  return paths.map(
    async (path): Promise<[string, string]> => [path.replaceAll("\\", "/"), await read(join(ROOT, path))],
  );
}

/** The text that the binary carries and `install` writes out, by path: each host's plugin as one module, and copies. */
export async function embeddedFiles(): Promise<Record<string, string>> {
  const plugins = collect("src/hosts/*/plugin.ts", bundle);
  const copies = collect("hooks-config/*/*", (path) => Bun.file(path).text());
  return Object.fromEntries(await Promise.all([...plugins, ...copies]));
}
