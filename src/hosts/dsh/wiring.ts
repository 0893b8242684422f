import { existsSync } from "node:fs";
import { join } from "node:path";
import { hookCommand } from "../../install/hook-command.ts";
import { hooksObject } from "../../install/hook-entries.ts";
import { pluginSource, wiredScript } from "../../install/plugin-sources.ts";
import type { Plan, Wiring } from "../../install/wiring.ts";
import { appendItem } from "../../install/yaml-settings.ts";
import { dig } from "../../util/values.ts";
import { resolveBridge } from "./bridge.ts";
import { adaptProbe, homeAssignment } from "./bridge-log.ts";
import { layerFolder, patchPath } from "./folders.ts";
import { BRIDGE_EVENTS, inspectDsh } from "./inspect.ts";
import { insertedRows, parsePatches, patchSettings, rowNameFor } from "./patch-file.ts";
import { dshProgram } from "./program.ts";

const ROW_ID = "tool-repair";
/** DSH creates these on first use. */
const SHIPPED_PROFILES = ["web", "headless"];

/** Beside the patch file and not in our state folder, because DSH does not start if a row's file is gone. */
function ownPaths(folder: string): { plugin: string; hooks: string } {
  return { plugin: join(folder, "tool-repair", "plugin.mjs"), hooks: join(folder, "tool-repair", "hooks.json") };
}

function addRow(row: object): Plan["addEntries"] {
  return (text) => {
    if (insertedRows(parsePatches(text)).some((other) => dig(other, "id") === ROW_ID)) {
      throw new Error(
        `it has a row with the id "${ROW_ID}" that install did not write. Remove that row, then install again`,
      );
    }
    return appendItem(text, [], { insert: [{ id: ROW_ID, ...row }] });
  };
}

export const dshWiring: Wiring = {
  host: "dsh",
  program: dshProgram,
  options: ["profile", "bridge"],
  target({ profile }) {
    if (profile !== undefined && /^(?:|\.\.?|node_modules)$|[\\/]/.test(profile))
      throw new Error(`${JSON.stringify(profile)} is not a profile name`);
    const folder = layerFolder(profile);
    const ownFiles = Object.values(ownPaths(folder));
    return { folder, ownFiles, settings: patchSettings(patchPath(folder), ownFiles) };
  },
  plan({ folder }, { profile, bridge, mode }, binary) {
    if (profile !== undefined && !SHIPPED_PROFILES.includes(profile) && !existsSync(folder)) {
      throw new Error(`DSH has no profile "${profile}": ${folder} does not exist`);
    }
    const { plugin, hooks } = ownPaths(folder);
    if (!bridge)
      return {
        files: { [plugin]: wiredScript(pluginSource("dsh"), { binary, mode }) },
        addEntries: addRow({ name: rowNameFor(plugin) }),
      };
    const command = homeAssignment() + hookCommand(binary, bridge === "codex" ? "dsh-codex" : "dsh", mode);
    return {
      files: { [hooks]: `${JSON.stringify({ hooks: hooksObject(BRIDGE_EVENTS, command) }, null, 2)}\n` },
      addEntries: addRow({ name: rowNameFor(resolveBridge(bridge, profile)), config: { configPath: hooks } }),
      remarks: [
        "A bridge can block and advise but not repair, and cannot write telemetry: use `tool-repair scan --import`.",
      ],
    };
  },
  inspect: inspectDsh,
  noCallAdvice: "A bridge cannot write from DSH's sandbox: use `tool-repair scan --import`.",
  adaptProbe,
};
