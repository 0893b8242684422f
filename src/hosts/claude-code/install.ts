// Installs into Claude Code, as two plugins or as hooks in its settings, and finds the settings that turn those off.
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import {
  addHooks,
  binaryOf,
  hookSettings,
  hooksObject,
  hooksText,
  inspectHooks,
  installedHooks,
  modeOf,
  ourHooks,
  parseSettings,
  twoShellHookCommand,
} from "../../install/hooks.ts";
import { inspectPlugin, pluginScript, pluginWiring } from "../../install/plugin-files.ts";
import { readText, tryReadJson } from "../../install/user-files.ts";
import {
  type Check,
  checkUnset,
  type Finding,
  failure,
  type HostProgram,
  type InstallOptions,
  isCheck,
  isRegistration,
  type PluginWiring,
  turnedOffBy,
  unreadableSettings,
  type Wiring,
  warning,
} from "../../install/wiring.ts";
import { meansDisabled, userHome } from "../../state/config/environment.ts";
import { listFolder } from "../../util/files.ts";
import { dig, listOf, tryParse, unlessThrown } from "../../util/values.ts";
import { VERSION } from "../../version.ts";
import { HOOKS_PLUGIN, MOD_PLUGIN } from "./mod-api.ts";
import { claudeFolder } from "./transcript.ts";

/** The first version that loads a plugin from the skills folder. Of our two, it loads only the command hooks. */
const FIRST_TO_LOAD_PLUGINS = "2.1.157";
/** Earlier versions skip a whole settings file, permission rules too, over one hook event that they do not know. */
const FIRST_TO_IGNORE_UNKNOWN_EVENTS = "2.1.101";
const VERSION_TIMEOUT_MILLISECONDS = 10_000;
const HOOKS_REMEDY = "Run `tool-repair install claude-code --hooks-only`, or add the entry.";

/** Without the first two events, calls go unchecked or unrecorded. */
export const EVENTS = ["PreToolUse", "PostToolBatch", "PostToolUseFailure", "Stop", "SubagentStop"];
const EVENTS_OF_EARLY_VERSIONS = ["PreToolUse", "PostToolUse", "Stop", "SubagentStop"];

/** The version of the `claude` on the PATH. */
function installedVersion(): string | undefined {
  const program = Bun.which("claude");
  const printed =
    program &&
    unlessThrown(() => Bun.spawnSync([program, "--version"], { timeout: VERSION_TIMEOUT_MILLISECONDS }).stdout);
  return /^\d+\.\d+\.\d+/.exec(String(printed))?.[0];
}

/** An unknown version counts as a current one. */
function isOlder(version: string | undefined, than: string): boolean {
  return version !== undefined && Bun.semver.order(version, than) < 0;
}

function eventsFor(version: string | undefined): string[] {
  return isOlder(version, FIRST_TO_IGNORE_UNKNOWN_EVENTS) ? EVENTS_OF_EARLY_VERSIONS : EVENTS;
}

const settingsPath = (folder: string): string => join(folder, "settings.json");
const scopeOf = (folder: string): InstallOptions["scope"] => (folder === claudeFolder() ? "user" : "project");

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
    [mod]: pluginScript("claude-code", wiring),
    [modules]: print({ modules: ["./register.js"] }),
    [manifest]: print({
      name: MOD_PLUGIN,
      version: VERSION,
      description: "Repairs faulty tool calls before they run.",
    }),
    [hooks]: print({ hooks: hooksObject(EVENTS, twoShellHookCommand(wiring, "claude-code")) }),
    [hooksManifest]: print({
      name: HOOKS_PLUGIN,
      version: VERSION,
      description: "Stands in for tool-repair where mods are off.",
      // Turning off the one plugin then turns off both.
      dependencies: [MOD_PLUGIN],
    }),
  };
}

function inspectPluginIn(folder: string): Finding[] {
  const paths = pluginPaths(folder);
  if (!Object.values(paths).some(existsSync)) return [];
  const found = inspectPlugin("claude-code", paths.mod, (wiring) => pluginFiles(folder, wiring), {
    scope: scopeOf(folder),
  });
  return [isCheck(found) ? found : { ...found, hooks: ourHooks(tryReadJson(paths.hooks)) }];
}

function checkLoadsPlugins(version: string | undefined): Check[] {
  if (!isOlder(version, FIRST_TO_LOAD_PLUGINS)) return [];
  const detail = `Claude Code ${version} does not load a plugin from its skills folder`;
  return [failure("plugin", detail, "Update Claude Code, or install with --hooks-only.")];
}

function checkProjectIsTrusted(): Check[] {
  const state = tryReadJson(join(process.env.CLAUDE_CONFIG_DIR || userHome(), ".claude.json"));
  if (dig(state, "projects", process.cwd(), "hasTrustDialogAccepted") === true) return [];
  const detail =
    "Claude Code loads a project's plugin only in a trusted folder, and has no record of trusting this one";
  return [warning("trust", detail, "Start `claude` here and accept, or install with --hooks-only.")];
}

interface SettingsSource {
  path: string;
  settings: unknown;
  /** Written by an administrator. It overrules the user's and the project's settings. */
  isManaged: boolean;
  /** It has no comment or trailing comma, which we read and Claude Code does not. */
  isPlainJson: boolean;
}

function inspectHooksIn({ path, settings, isManaged, isPlainJson }: SettingsSource, version?: string): Finding[] {
  const events = eventsFor(version);
  const options: InstallOptions = { scope: isManaged ? "user" : scopeOf(dirname(path)), hooksOnly: true };
  const findings = inspectHooks(path, settings, events.slice(0, 2), options, HOOKS_REMEDY);
  const hooked = findings.find(isRegistration)?.hooks?.map(({ event }) => event);
  if (!hooked) return findings;
  const missing = events.slice(2).filter((event) => !hooked.includes(event));
  const unknown = EVENTS.filter((event) => hooked.includes(event) && !events.includes(event));
  if (missing.length > 0) {
    const detail = `${path} has no ${missing.join(" or ")} hook, so some notes do not reach the model`;
    findings.push(warning("hooks", detail, HOOKS_REMEDY));
  }
  if (unknown.length > 0) {
    const detail = `Claude Code ${version} may skip all of ${path}, for not knowing ${unknown.join(" or ")}`;
    findings.push(failure("hooks", detail, `Update Claude Code. Or: ${HOOKS_REMEDY}`));
  }
  if (!isPlainJson) {
    const detail = `${path} has a comment or a trailing comma, and Claude Code runs no hook from such a file`;
    findings.push(warning("settings", detail, "Make it plain JSON."));
  }
  return findings;
}

/** Which forms are installed. `hooks` counts only those in settings that are not managed. */
type Installed = Record<"plugin" | "hooks", boolean>;

/** A setting that can keep tool-repair from running. */
interface OffSwitch {
  keys: string[];
  /** Claude Code reads it from managed settings alone. */
  managedOnly?: boolean;
  turnsOff(value: unknown, installed: Installed): boolean;
}

const namesSkillsFolder = (sources: unknown): boolean =>
  listOf(sources).some((source) => dig(source, "source") === "skills-dir");
const locks = (value: unknown, surface: string): boolean => value === true || listOf(value).includes(surface);

const OFF_SWITCHES: readonly OffSwitch[] = [
  { keys: ["disableAllHooks"], turnsOff: (value) => value === true },
  { keys: ["env", "TOOL_REPAIR_DISABLE"], turnsOff: (value) => meansDisabled(String(value)) },
  { keys: ["enabledPlugins", `${MOD_PLUGIN}@skills-dir`], turnsOff: (value, { plugin }) => plugin && value === false },
  {
    keys: ["allowManagedHooksOnly"],
    managedOnly: true,
    turnsOff: (value, { plugin, hooks }) => (plugin || hooks) && value === true,
  },
  {
    keys: ["strictPluginOnlyCustomization"],
    managedOnly: true,
    turnsOff: (value, { plugin, hooks }) =>
      ((plugin || hooks) && locks(value, "hooks")) || (plugin && locks(value, "skills")),
  },
  {
    keys: ["strictKnownMarketplaces"],
    managedOnly: true,
    turnsOff: (value, { plugin }) => plugin && Array.isArray(value) && !namesSkillsFolder(value),
  },
  {
    keys: ["blockedMarketplaces"],
    managedOnly: true,
    turnsOff: (value, { plugin }) => plugin && namesSkillsFolder(value),
  },
];

function checkSwitch({ keys, managedOnly, turnsOff }: OffSwitch, all: SettingsSource[], installed: Installed): Check[] {
  const sources = all.filter(
    ({ settings, isManaged }) => (isManaged || !managedOnly) && dig(settings, ...keys) !== undefined,
  );
  const last = sources.at(-1);
  if (!last) return [];
  // A later file overrules an earlier one, except that lists add up.
  const values = sources.map(({ settings }) => dig(settings, ...keys));
  if (!turnsOff(values.every(Array.isArray) ? values.flat() : values.at(-1), installed)) return [];
  const remedy = last.isManaged ? "Ask the administrator of these managed settings." : "Remove that setting.";
  return [turnedOffBy(`"${keys.join(".")}"`, last.path, remedy)];
}

/** Managed settings can also come from a server or from the system's policies. Only those in files are read. */
function managedFolder(): string {
  if (process.platform === "win32") return "C:\\Program Files\\ClaudeCode";
  return process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";
}

function managedPaths(folder: string): string[] {
  const dropIns = join(folder, "managed-settings.d");
  const names = listFolder(dropIns).filter((name) => /^[^.].*\.json$/.test(name));
  return [join(folder, "managed-settings.json"), ...names.map((name) => join(dropIns, name))];
}

/** `paths` are the user's and the project's files, weakest first. `managed` is the folder of the managed settings. */
export function inspectSettings(paths: string[], managed: string, hasPlugin: boolean, version?: string): Finding[] {
  const sources: SettingsSource[] = [];
  const unreadable: Check[] = [];
  for (const path of [...paths, ...managedPaths(managed)]) {
    try {
      const text = readText(path);
      const isPlainJson = tryParse(text) !== undefined;
      sources.push({ path, settings: parseSettings(text), isManaged: !paths.includes(path), isPlainJson });
    } catch (error) {
      unreadable.push(unreadableSettings(path, error));
    }
  }
  const hasHooks = sources.some(({ isManaged, settings }) => !isManaged && ourHooks(settings).length > 0);
  return [
    ...unreadable,
    ...sources.flatMap((source) => inspectHooksIn(source, version)),
    ...OFF_SWITCHES.flatMap((each) => checkSwitch(each, sources, { plugin: hasPlugin, hooks: hasHooks })),
  ];
}

/** A hook that the user wrote may name a binary in the real project. */
const inRealProject = (command: string): string =>
  command.replace(/\$(?:CLAUDE_PROJECT_DIR\b|\{CLAUDE_PROJECT_DIR\})/g, () => process.cwd());

const program: HostProgram = {
  name: "claude",
  testedVersions: ["2.1.358"],
  isProxyable: true,
  launch({ home, workspace, url, model, apiKey, registration }) {
    const userFolder = join(home, ".claude");
    const folder = registration?.options.scope === "project" ? join(workspace, ".claude") : userFolder;
    const trust = { projects: { [workspace.replaceAll("\\", "/")]: { hasTrustDialogAccepted: true } } };
    const hooksOnly = registration?.options.hooksOnly;
    return {
      args: ["-p", "go", "--model", model],
      folder: hooksOnly ? undefined : folder,
      files: {
        [join(userFolder, ".claude.json")]: JSON.stringify(trust),
        ...(hooksOnly && { [settingsPath(folder)]: hooksText(registration, inRealProject) }),
      },
      env: {
        // Its entry in the macOS keychain is named after this folder, so the user's own is not read.
        CLAUDE_CONFIG_DIR: userFolder,
        ANTHROPIC_BASE_URL: url,
        ANTHROPIC_API_KEY: apiKey,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      },
    };
  },
};

export const claudeCodeWiring: Wiring = {
  host: "claude-code",
  program,
  options: ["scope", "hooksOnly"],
  folderFor: ({ scope }) => (scope === "project" ? resolve(".claude") : claudeFolder()),
  ownFiles: (folder) => Object.values(pluginPaths(folder)),
  settings: (folder) => hookSettings(settingsPath(folder)),
  plan(folder, options) {
    const wiring = pluginWiring(options);
    if (!options.hooksOnly) return { files: pluginFiles(folder, wiring) };
    const command = twoShellHookCommand(wiring, "claude-code");
    return { files: {}, addEntries: (text) => addHooks(text, eventsFor(installedVersion()), command) };
  },
  installedHookOptions(folder) {
    const [hook] = installedHooks(unlessThrown(() => parseSettings(readText(settingsPath(folder)))));
    return hook && { scope: binaryOf(hook.command) ? "user" : "project", mode: modeOf(hook.command), hooksOnly: true };
  },
  inspect() {
    const project = resolve(".claude");
    const folders = [...new Set([claudeFolder(), project])];
    const plugins = folders.flatMap(inspectPluginIn);
    const hasProjectPlugin = project !== claudeFolder() && existsSync(pluginPaths(project).mod);
    const paths = [...folders.map(settingsPath), join(project, "settings.local.json")];
    const version = installedVersion();
    return [
      ...plugins,
      ...(plugins.length > 0 ? checkLoadsPlugins(version) : []),
      ...(hasProjectPlugin ? checkProjectIsTrusted() : []),
      ...inspectSettings(paths, managedFolder(), plugins.length > 0, version),
    ];
  },
  // `--bare` and `--safe-mode` set these.
  checkLoads: () => ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"].flatMap(checkUnset),
  adaptProbe: ({ session_id, hook_event_name, ...call }) => ({
    session_id,
    hook_event_name,
    ...(hook_event_name === "PostToolBatch" ? { tool_calls: [call] } : call),
  }),
};
