import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { userHome } from "../../config/environment.ts";
import { installedBinary } from "../../install/binary.ts";
import { twoShellHookCommand } from "../../install/hook-command.ts";
import { hooksObject, inspectHooks } from "../../install/hook-entries.ts";
import { addHooks, hookSettings } from "../../install/json-settings.ts";
import { failure, inspectPlugin, mergeInspections } from "../../install/plugin-check.ts";
import { pluginSource, pluginWiring, wiredScript } from "../../install/plugin-sources.ts";
import { peekText } from "../../install/user-files.ts";
import type { Inspection, InstallOptions, PluginWiring, Wiring } from "../../install/wiring.ts";
import { dig, tryParse } from "../../util/values.ts";
import { VERSION } from "../../version.ts";
import { claudeFolder } from "./folders.ts";
import { CURRENT_EVENTS, eventsFor, installedVersion } from "./hook-events.ts";
import { inspectSettings, managedFolder } from "./inspect-settings.ts";
import { HOOKS_PLUGIN, MOD_PLUGIN } from "./mod-api.ts";
import { claudeProgram } from "./program.ts";

const FIRST_TO_LOAD_PLUGIN = "2.1.157";

type PluginPaths = Record<"manifest" | "modules" | "mod" | "hooksManifest" | "hooks", string>;

/** Claude Code loads a plugin from its skills folder with no entry in any settings. */
function pluginPaths(folder: string): PluginPaths {
  const [mod, hooks] = [join(folder, "skills", MOD_PLUGIN), join(folder, "skills", HOOKS_PLUGIN)];
  return {
    manifest: join(mod, ".claude-plugin", "plugin.json"),
    modules: join(mod, "hooks", "hooks.json"),
    mod: join(mod, "hooks", "register.js"),
    hooksManifest: join(hooks, ".claude-plugin", "plugin.json"),
    hooks: join(hooks, "hooks", "hooks.json"),
  };
}

function pluginFiles(folder: string, wiring: PluginWiring): Record<string, string> {
  const { manifest, modules, mod, hooksManifest, hooks } = pluginPaths(folder);
  const print = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;
  return {
    [mod]: wiredScript(pluginSource("claude-code"), wiring),
    [modules]: print({ modules: ["./register.js"] }),
    [manifest]: print({
      name: MOD_PLUGIN,
      version: VERSION,
      description: "Repairs faulty tool calls before they run.",
    }),
    [hooks]: print({ hooks: hooksObject(CURRENT_EVENTS.all, twoShellHookCommand(wiring, "claude-code")) }),
    [hooksManifest]: print({
      name: HOOKS_PLUGIN,
      version: VERSION,
      description: "Stands in for tool-repair where mods are off.",
      // Turning off the one plugin then turns off both.
      dependencies: [MOD_PLUGIN],
    }),
  };
}

function inspectPluginIn(folder: string): Inspection[] {
  const paths = pluginPaths(folder);
  if (!Object.values(paths).some(existsSync)) return [];
  const options: InstallOptions = { scope: folder === claudeFolder() ? "user" : "project" };
  const plugin = inspectPlugin("claude-code", paths.mod, (wiring) => pluginFiles(folder, wiring), options);
  const [hooks] = inspectHooks(paths.hooks, tryParse(peekText(paths.hooks) ?? ""), [], options, "").registrations;
  return [
    {
      ...plugin,
      registrations: plugin.registrations.map((registration) => ({ ...registration, commands: hooks?.commands ?? [] })),
    },
  ];
}

function inspectVersion(version: string | undefined): Inspection[] {
  if (!version || Bun.semver.order(version, FIRST_TO_LOAD_PLUGIN) >= 0) return [];
  const detail = `Claude Code ${version} does not load a plugin from its skills folder`;
  return [failure("plugin", detail, "Update Claude Code, or install with --hooks-only.")];
}

function inspectTrust(): Inspection[] {
  const state = tryParse(peekText(join(process.env.CLAUDE_CONFIG_DIR || userHome(), ".claude.json")) ?? "");
  if (dig(state, "projects", process.cwd(), "hasTrustDialogAccepted") === true) return [];
  const detail =
    "Claude Code loads a project's plugin only in a trusted folder, and has no record of trusting this one";
  const remedy = "Start `claude` here and accept, or install with --hooks-only.";
  return [{ registrations: [], findings: [{ name: "trust", status: "warn", detail, remedy }] }];
}

export const claudeCodeWiring: Wiring = {
  host: "claude-code",
  program: claudeProgram,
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
  plan({ folder }, options, binary) {
    const wiring = pluginWiring(options, binary);
    if (!options.hooksOnly) return { files: pluginFiles(folder, wiring) };
    return {
      files: {},
      addEntries: (text) =>
        addHooks(text, eventsFor(installedVersion()).all, twoShellHookCommand(wiring, "claude-code")),
    };
  },
  inspect() {
    const project = resolve(".claude");
    const folders = [...new Set([claudeFolder(), project])];
    const plugins = folders.flatMap(inspectPluginIn);
    const settings = [...folders.map((folder) => join(folder, "settings.json")), join(project, "settings.local.json")];
    const trust = project !== claudeFolder() && existsSync(pluginPaths(project).mod) ? inspectTrust() : [];
    const version = installedVersion();
    return mergeInspections([
      ...plugins,
      ...(plugins.length > 0 ? inspectVersion(version) : []),
      ...trust,
      inspectSettings({ paths: settings, managed: managedFolder() }, plugins.length > 0, eventsFor(version)),
    ]);
  },
};
