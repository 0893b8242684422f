import { dirname, resolve } from "node:path";
import { parseDocument, visit } from "yaml";
import { peekText } from "../../install/user-files.ts";
import { layerFolder, patchPath, profileNames } from "./folders.ts";

function wiresUsToBridge(patchFile: string): boolean {
  // Values only: a row that is commented out wires nothing.
  const values: string[] = [];
  const configPaths: string[] = [];
  visit(parseDocument(peekText(patchFile) ?? ""), {
    Scalar: (_key, { value }) => void values.push(String(value)),
    Pair(_key, { key, value }): void {
      if (String(key) === "configPath") configPaths.push(resolve(dirname(patchFile), String(value)));
    },
  });
  if (!values.some((value) => value.includes("dsh-hooks-"))) return false;
  const configs = configPaths.map(peekText);
  return [...values, ...configs].some((text) => text?.includes("tool-repair"));
}

/** Whether DSH runs tool-repair as a command hook, which it does in a sandbox that keeps telemetry from being written. */
export function isBridgeWired(): boolean {
  return [undefined, ...profileNames()].some((profile) => wiresUsToBridge(patchPath(layerFolder(profile))));
}
