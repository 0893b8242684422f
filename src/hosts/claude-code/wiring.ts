import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { meansDisabled } from "../../config/disabled.ts";
import { userHome } from "../../config/home.ts";
import { installedBinary } from "../../install/binary.ts";
import { hookCommand, hooksObject, inspectHooks } from "../../install/hook-entries.ts";
import { addHooks, hookSettings, parseSettings } from "../../install/json-settings.ts";
import { failure, inspectPlugin, mergeInspections } from "../../install/plugin-check.ts";
import { type PluginWiring, pluginSource, wiredScript } from "../../install/plugin-sources.ts";
import { peekText, readText, withoutBom } from "../../install/user-files.ts";
import type { Inspection, Wiring } from "../../install/wiring.ts";
import { dig, tryParse } from "../../util/values.ts";
import { VERSION } from "../../version.ts";
import { claudeFolder } from "./folders.ts";

/** The batch also sees the calls that fail or are denied, so PostToolUseFailure would add nothing. */
const EVENTS = ["PreToolUse", "PostToolUse", "PostToolBatch"];
const PLUGIN_ID = "tool-repair@skills-dir";
const REMEDY = "Run `tool-repair install claude-code`.";

/** Claude Code loads a plugin from its skills folder with no entry in any settings. */
function pluginPaths(folder: string): { manifest: string; hooks: string; mod: string } {
  const root = join(folder, "skills", "tool-repair");
  return {
    manifest: join(root, ".claude-plugin", "plugin.json"),
    hooks: join(root, "hooks", "hooks.json"),
    mod: join(root, "hooks", "register.js"),
  };
}

function pluginFiles(folder: string, wiring: PluginWiring): Record<string, string> {
  const { manifest, hooks, mod } = pluginPaths(folder);
  const print = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;
  return {
    [mod]: wiredScript(pluginSource("claude-code"), wiring),
    [hooks]: print({
      modules: ["./register.js"],
      hooks: hooksObject(EVENTS, hookCommand(wiring.binary, "claude-code", wiring.mode)),
    }),
    [manifest]: print({
      name: "tool-repair",
      version: VERSION,
      description: "Repairs faulty tool calls before they run.",
    }),
  };
}

function inspectPluginIn(folder: string): Inspection[] {
  const paths = pluginPaths(folder);
  if (!Object.values(paths).some(existsSync)) return [];
  const plugin = inspectPlugin(paths.mod, (wiring) => pluginFiles(folder, wiring), REMEDY);
  const [hooks] = inspectHooks(paths.hooks, tryParse(peekText(paths.hooks) ?? ""), EVENTS, REMEDY).registrations;
  return [
    {
      ...plugin,
      registrations: plugin.registrations.map((registration) => ({ ...registration, commands: hooks?.commands ?? [] })),
    },
  ];
}

function inspectTrust(): Inspection[] {
  const state = tryParse(peekText(join(process.env.CLAUDE_CONFIG_DIR || userHome(), ".claude.json")) ?? "");
  if (dig(state, "projects", process.cwd(), "hasTrustDialogAccepted") === true) return [];
  const detail =
    "Claude Code loads a project's plugin only in a trusted folder, and has no record of trusting this one";
  const remedy = "Start `claude` here and accept, or install with --hooks-only.";
  return [{ registrations: [], findings: [{ name: "trust", status: "warn", detail, remedy }] }];
}

function inspectSettings(paths: readonly string[], hasPlugin: boolean): Inspection[] {
  const inspections: Inspection[] = [];
  const files: [path: string, settings: unknown][] = [];
  for (const path of paths) {
    try {
      const settings = parseSettings(withoutBom(readText(path) ?? ""));
      files.push([path, settings]);
      inspections.push(inspectHooks(path, settings, EVENTS, REMEDY));
    } catch (error) {
      inspections.push(failure("settings", `${path}: ${(error as Error).message}`, "Correct the file."));
    }
  }
  const switches: [keys: string[], isOff: (value: unknown) => boolean][] = [
    [["disableAllHooks"], (value) => value === true],
    [["env", "TOOL_REPAIR_DISABLE"], (value) => meansDisabled(String(value))],
    [["enabledPlugins", PLUGIN_ID], (value) => hasPlugin && value === false],
  ];
  for (const [keys, isOff] of switches) {
    // Later files overrule earlier ones.
    const [path, settings] = files.findLast(([, content]) => dig(content, ...keys) !== undefined) ?? [];
    if (isOff(dig(settings, ...keys)))
      inspections.push(
        failure("disabled", `"${keys.join(".")}" in ${path} turns tool-repair off`, "Remove that setting."),
      );
  }
  return inspections;
}

export const claudeCodeWiring: Wiring = {
  host: "claude-code",
  program: "claude",
  options: ["scope", "hooksOnly"],
  adaptProbe: ({ session_id, hook_event_name, ...call }) => ({
    session_id,
    hook_event_name,
    ...(hook_event_name === "PostToolBatch" ? { tool_calls: [call] } : call),
  }),
  target({ scope }) {
    const folder = scope === "project" ? resolve(".claude") : claudeFolder();
    return {
      folder,
      ownFiles: Object.values(pluginPaths(folder)),
      settings: hookSettings(join(folder, "settings.json"), installedBinary()),
    };
  },
  plan({ folder }, { hooksOnly, mode }, binary) {
    if (hooksOnly)
      return { files: {}, addEntries: (text) => addHooks(text, EVENTS, hookCommand(binary, "claude-code", mode)) };
    return { files: pluginFiles(folder, { binary, mode }) };
  },
  inspect() {
    const project = resolve(".claude");
    const folders = [...new Set([claudeFolder(), project])];
    const plugins = folders.flatMap(inspectPluginIn);
    const settings = [...folders.map((folder) => join(folder, "settings.json")), join(project, "settings.local.json")];
    const trust = project !== claudeFolder() && existsSync(pluginPaths(project).mod) ? inspectTrust() : [];
    return mergeInspections([...plugins, ...trust, ...inspectSettings(settings, plugins.length > 0)]);
  },
};
