// What a host's `install.ts` provides to `install`, `uninstall` and `doctor`. A host's "wiring" is whatever makes it
// run tool-repair: a plugin's files, or hook entries in its settings.
import type { Mode } from "../state/config/settings.ts";

export interface InstallOptions {
  scope: "user" | "project";
  mode?: Mode | undefined;
  hooksOnly?: boolean | undefined;
  profile?: string | undefined;
  bridge?: "claude-code" | "codex" | undefined;
}

/** How tool-repair is installed into one host. `folder` is always one that `folderFor` has returned. */
export interface Wiring {
  host: string;
  program: HostProgram;
  /** The options, besides `mode`, that apply to this host. */
  options: readonly (keyof InstallOptions)[];
  /** The host's folder that these options choose. Each folder holds at most one install. */
  folderFor(options: InstallOptions): string;
  /** Every file of ours that an install may put there. */
  ownFiles(folder: string): string[];
  /** The user's file that our entries go into. */
  settings?(folder: string): SettingsFile;
  /** A folder that the host generates from our files, such as Python's cache. `uninstall` removes it too. */
  cacheFolder?(folder: string): string;
  /** Throws if the host would not work with the result. Nothing has been written by then. */
  plan(folder: string, options: InstallOptions): Plan;
  /** The options of the command hooks that were installed there in place of a plugin, if there are any. */
  installedHookOptions?(folder: string): InstallOptions | undefined;
  /** What is wired now, for the user and for the project in the working folder, and what is wrong with it. */
  inspect(): Finding[];
  /** The settings and variables that keep this version of the host from loading the registration. */
  checkLoads?(registration: Registration, version: string | undefined): Check[];
  /** Added to `doctor`'s remedy when no call has been recorded. */
  noCallAdvice?: string;
  /** Turns `doctor`'s test payload into what the host would send to `command`. It may write files in `folder`. */
  adaptProbe?(payload: Record<string, unknown>, command: string, folder: string): object;
}

/** What an install should leave in the host's folder. */
export interface Plan {
  /** Each file's text, by path. Our other files in the folder are removed. */
  files: Record<string, string>;
  /** Adds our entries to a settings text that has none. */
  addEntries?: ((text: string) => string) | undefined;
  /** Printed after the install. */
  remarks?: string[];
}

export interface SettingsFile {
  path: string;
  /** Throws if the text does not parse. */
  ourEntries(text: string): unknown[];
  removeOurEntries(text: string): string;
}

/** The first line of an installed plugin tells it these. */
export interface PluginWiring {
  /** Absent in a project's wiring, so that it can be committed. */
  binary?: string | undefined;
  mode?: Mode | undefined;
}

/** A plugin, or a file's hook entries, that makes a host run tool-repair. */
export interface Registration {
  path: string;
  /** The options with which `install` writes it in this form and place. */
  options: InstallOptions;
  plugin?: PluginWiring | undefined;
  /** The first of a plugin's files that is not as this build would write it. */
  staleFile?: string | undefined;
  hooks?: { event: string; command: string }[];
  /** Registrations in different profiles are never active together. */
  profile?: string | undefined;
}

/** One line of `doctor`'s report. */
export interface Check {
  name: string;
  status: "ok" | "warn" | "fail";
  detail: string;
  remedy?: string;
}

export type Finding = Registration | Check;

export const isCheck = (finding: Finding): finding is Check => "status" in finding;
export const isRegistration = (finding: Finding): finding is Registration => !isCheck(finding);

export function success(name: string, detail: string): Check {
  return { name, status: "ok", detail };
}

export function warning(name: string, detail: string, remedy: string): Check {
  return { name, status: "warn", detail, remedy };
}

export function failure(name: string, detail: string, remedy: string): Check {
  return { name, status: "fail", detail, remedy };
}

export function failureIfThrown(name: string, where: string, remedy: string, attempt: () => void): Check[] {
  try {
    attempt();
    return [];
  } catch (error) {
    return [failure(name, `${where}: ${(error as Error).message}`, remedy)];
  }
}

export function unreadableSettings(path: string, error: unknown): Check {
  return failure("settings", `${path}: ${(error as Error).message}`, "Correct the file.");
}

export function turnedOffBy(setting: string, path: string, remedy: string): Check {
  return failure("disabled", `${setting} in ${path} turns tool-repair off`, remedy);
}

/** Fails if a variable is set that makes the host load no plugins. */
export function checkUnset(variable: string): Check[] {
  if (!/^\s*(?:1|true|yes|on)\s*$/i.test(process.env[variable] ?? "")) return [];
  return [failure("disabled", `${variable} is set, so the host does not load tool-repair`, "Unset it.")];
}

/** The program that starts a host. */
export interface HostProgram {
  /** `install` accepts this as a name of the host too. */
  name: string;
  testedVersions: readonly string[];
  /** Whether `tool-repair proxy -- PROGRAM` points it at the proxy. Other hosts need the proxy's URL in their settings. */
  isProxyable?: boolean;
  /** How `doctor --live` makes it send one prompt to the scripted model. */
  launch(run: LiveRun): Launch;
}

/** One run of a host by `doctor --live`: its temporary folders, the scripted model, and what is being tried. */
export interface LiveRun {
  root: string;
  home: string;
  workspace: string;
  url: string;
  model: string;
  apiKey: string;
  /** The host's version. */
  version: string | undefined;
  /** Without one, the host runs with no plugin or hooks. */
  registration: Registration | undefined;
}

export interface Launch {
  args: string[];
  env: Record<string, string>;
  /** Each file's text, by path. */
  files: Record<string, string>;
  /** The host's folder in the sandbox, if the installed plugin is to be copied there. */
  folder?: string | undefined;
}

/** What `install` and `doctor` know of a host. */
export interface CheckedHost {
  name: string;
  /** Absent for a host that only the proxy reaches. */
  wiring?: Wiring | undefined;
  program?: HostProgram | undefined;
  bundledSchemas?: (() => Promise<object>) | undefined;
}
