import { dirname, resolve } from "node:path";
import { parseDocument, visit } from "yaml";
import { layerFolder, patchPath, profileNames } from "../hosts/dsh/folders.ts";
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
  for (const profile of [undefined, ...profileNames()])
    if (await wiresUsToBridge(patchPath(layerFolder(profile)))) return true;
  return false;
}
