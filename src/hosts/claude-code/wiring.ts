import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { userHome } from "../../config/home.ts";
import { installedBinary } from "../../install/binary.ts";
import { twoShellHookCommand } from "../../install/hook-command.ts";
import { hooksObject, inspectHooks } from "../../install/hook-entries.ts";
import { addHooks, hookSettings } from "../../install/json-settings.ts";
import { failure, inspectPlugin, installRemedy, mergeInspections } from "../../install/plugin-check.ts";
import { pluginSource, pluginWiring, wiredScript } from "../../install/plugin-sources.ts";
import { peekText } from "../../install/user-files.ts";
import type { Inspection, PluginWiring, Wiring } from "../../install/wiring.ts";
import { dig, tryParse } from "../../util/values.ts";
import { VERSION } from "../../version.ts";
import { claudeFolder } from "./folders.ts";
import { CURRENT_EVENTS, installedEvents } from "./hook-events.ts";
import { inspectSettings, managedFolder } from "./inspect-settings.ts";

/** While the mod is live it does the hooks' work, and says so in this variable, so that no binary need start. */
// biome-ignore lint/suspicious/noTemplateCurlyInString: the shell expands it
const UNLESS_MOD_IS_LIVE = '[ "${TOOL_REPAIR_MOD:-off}" = "$CLAUDE_CODE_SESSION_ID" ] && exit; ';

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
      hooks: hooksObject(CURRENT_EVENTS.all, twoShellHookCommand(wiring, "claude-code", UNLESS_MOD_IS_LIVE)),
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
  const remedy = installRemedy("claude-code", folder !== claudeFolder());
  const plugin = inspectPlugin(paths.mod, (wiring) => pluginFiles(folder, wiring), remedy);
  const [hooks] = inspectHooks(paths.hooks, tryParse(peekText(paths.hooks) ?? ""), [], remedy).registrations;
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
  plan({ folder }, options, binary) {
    const wiring = pluginWiring(options, binary);
    if (!options.hooksOnly) return { files: pluginFiles(folder, wiring) };
    return {
      files: {},
      addEntries: (text) => addHooks(text, installedEvents().all, twoShellHookCommand(wiring, "claude-code")),
    };
  },
  inspect() {
    const project = resolve(".claude");
    const folders = [...new Set([claudeFolder(), project])];
    const plugins = folders.flatMap(inspectPluginIn);
    const settings = [...folders.map((folder) => join(folder, "settings.json")), join(project, "settings.local.json")];
    const trust = project !== claudeFolder() && existsSync(pluginPaths(project).mod) ? inspectTrust() : [];
    const events = installedEvents();
    const tooOld = `Claude Code ${events.oldVersion} loads no plugin from its skills folder`;
    return mergeInspections([
      ...plugins,
      ...trust,
      ...(events.oldVersion && plugins.length > 0
        ? [failure("plugin", tooOld, "Update Claude Code, or install with --hooks-only.")]
        : []),
      inspectSettings({ paths: settings, managed: managedFolder() }, plugins.length > 0, events),
    ]);
  },
};
