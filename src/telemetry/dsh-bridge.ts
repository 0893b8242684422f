import { dirname, join, resolve } from "node:path";
import { parseDocument, visit } from "yaml";
import { dshHome } from "../hosts/dsh/folders.ts";
import { listFolder } from "../io/files.ts";
import { readState } from "../io/read.ts";

async function wiresUsToBridge(patchFile: string): Promise<boolean> {
  // Values only: a row that is commented out wires nothing.
  const values: string[] = [];
  const configPaths: string[] = [];
  visit(parseDocument((await readState(patchFile)) ?? ""), {
    Scalar: (_key, { value }) => void values.push(String(value)),
    Pair(_key, { key, value }): void {
      if (String(key) === "configPath") configPaths.push(resolve(dirname(patchFile), String(value)));
    },
  });
  if (!values.some((value) => value.includes("dsh-hooks-"))) return false;
  const configs = await Promise.all(configPaths.map(readState));
  return [...values, ...configs].some((text) => text?.includes("tool-repair"));
}

/** Whether DSH runs tool-repair as a command hook, which it does in a sandbox that keeps telemetry from being written. */
export async function isBridgeWired(): Promise<boolean> {
  const profiles = join(dshHome(), "profiles");
  for (const folder of [dshHome(), ...listFolder(profiles).map((name) => join(profiles, name))])
    if (await wiresUsToBridge(join(folder, "cordis.patch.yml"))) return true;
  return false;
}
