import type { Mode } from "../config/settings.ts";

export interface InstallOptions {
  scope: "user" | "project";
  mode?: Mode | undefined;
  hooksOnly?: boolean | undefined;
  profile?: string | undefined;
  bridge?: "claude-code" | "codex" | undefined;
}

/** What `install` tells a plugin. */
export interface PluginWiring {
  /** A project's wiring names none, so that it can be committed. */
  binary?: string | undefined;
  mode?: Mode | undefined;
}

/** A file of the user's that our entries go into. Text is `undefined` for a file that does not exist. */
export interface SettingsFile {
  path: string;
  /** Our entries in it. Throws if the text does not parse. */
  ours(text: string): unknown[];
  strip(text: string): string;
}

/** One place where a host can be wired. */
export interface Target {
  /** The host's folder, which also identifies the target. */
  folder: string;
  /** Every file of our own that an install may put there. */
  ownFiles: string[];
  settings?: SettingsFile;
  /** Folders that the host makes from our files, such as Python's cache. They go when our files do. */
  caches?: string[];
}

export interface Plan {
  /** By path. Our other files at the target are removed. */
  files: Record<string, string>;
  /** Adds our entries to a settings text that has none. */
  addEntries?: ((text: string) => string) | undefined;
  remarks?: string[];
}

export interface Check {
  name: string;
  status: "ok" | "warn" | "fail";
  detail: string;
  remedy?: string;
}

/** Something that makes a host run tool-repair. */
export interface Registration {
  path: string;
  /** What `install` is given to write it in this form and place. */
  options: InstallOptions;
  /** The first of a plugin's files that is not as this build would write it. */
  staleFile?: string | undefined;
  /** Shell commands by hook event. */
  commands?: [event: string, command: string][];
  plugin?: PluginWiring | undefined;
  /** Registrations with different names here are never active together. */
  profile?: string | undefined;
}

export interface Inspection {
  registrations: Registration[];
  findings: Check[];
}

/** A hook's payload for a call with a known fault. */
export interface ProbePayload {
  session_id: string;
  hook_event_name: string;
  tool_name: string;
  tool_input: object;
  tool_use_id: string;
}

/** The folders of one run of a host, and the scripted model's address. */
export interface Throwaway {
  root: string;
  home: string;
  workspace: string;
  url: string;
}

/** How a host is started on one prompt to the scripted model. */
export interface Launch {
  args: string[];
  env: Record<string, string>;
  /** The model's address as the host has it, for the proxy. */
  baseUrl: string;
  /** By path. */
  files: Record<string, string>;
  /** The host's folder in the throwaway, if the registration's own files are to be copied there. */
  folder?: string | undefined;
}

/** The program that starts a host. */
export interface HostProgram {
  /** `install` takes it as a name of the host too. */
  name: string;
  testedVersions: readonly string[];
  /** What is known, without a run, to keep this version from loading the registration. */
  checkLoads?(registration: Registration, version: string | undefined): Check[];
  /** With no registration, the host is not wired. */
  launch(place: Throwaway, version: string | undefined, registration: Registration | undefined): Launch;
}

/** How one host is wired. */
export interface Wiring {
  host: string;
  program: HostProgram;
  /** The options, besides `mode`, that apply to it. */
  options: readonly (keyof InstallOptions)[];
  target(options: InstallOptions): Target;
  /** Throws, before anything is written, if the host would not work with the result. */
  plan(target: Target, options: InstallOptions, binary: string): Plan;
  /** What is wired now, for the user and for the project in the working folder. */
  inspect(): Inspection;
  /** What else can explain it when `doctor` finds no record of a call. */
  noCallAdvice?: string;
  /** Turns `doctor`'s payload into what the host would send to `command`. It may write files in `folder`. */
  adaptProbe?(payload: ProbePayload, command: string, folder: string): object;
}

/** What `doctor` is handed of a host. */
export interface CheckedHost {
  name: string;
  /** Absent for a host that only the proxy reaches. */
  wiring?: Wiring | undefined;
  program?: HostProgram | undefined;
  bundledSchemas?: (() => Promise<object>) | undefined;
}
