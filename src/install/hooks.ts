// Command hooks: the command line that they run, and the `hooks` object in which Claude Code and DSH's bridges list them.
import { BUN_VARIABLES, userHome } from "../state/config/environment.ts";
import type { Mode } from "../state/config/settings.ts";
import { type JsonPath, parseJsonc, removeJsonValue, setJsonValue } from "../util/jsonc.ts";
import { dig, isRecord, listOf, textOf } from "../util/values.ts";
import { installedBinary } from "./state-folder.ts";
import { tryReadText } from "./user-files.ts";
import {
  type Check,
  type Finding,
  failure,
  type InstallOptions,
  type PluginWiring,
  type Registration,
  type SettingsFile,
  warning,
} from "./wiring.ts";

export type Assignments = [sh: string, powerShell: string];

/** Bun reads these variables before our code runs, so only the command line can keep them from breaking the hook. */
const SH_BLANKS = BUN_VARIABLES.map((name) => `${name}= `).join("");
const POWERSHELL_BLANKS = `${BUN_VARIABLES.map((name) => `$env:${name}=`).join("")}''; `;

/** Prints nothing in either shell. sh reads a quoted `<#`, and PowerShell the start of a comment. */
const SH_PART_OPENS = String.raw`echo \'' <#' >/dev/null; `;
/** sh reads the start of a comment, and PowerShell the end of one. */
const SH_PART_CLOSES = " #> >$null; ";

export function shellQuote(text: string): string {
  // An unbroken `#>` would end the comment that hides sh's part from PowerShell.
  return `'${text.replaceAll("'", "'\\''").replaceAll("#>", "#''>")}'`;
}

/** PowerShell takes typographic quotes for plain ones. */
const powerShellQuote = (text: string): string => `'${text.replace(/['\u2018-\u201b]/g, "$&$&")}'`;

/** With no `mode`, the hook uses the mode in config.json, or else `assist`. */
export function checkArguments(host: string, mode: Mode | undefined): string {
  return `check --host ${host} ${mode ? `--mode ${mode}` : "--default-mode assist"}`;
}

// A project's hook names no binary. It searches the state folder, then the PATH without the project's own folders, and
// does nothing if it finds none.

const SH_SEARCH = `run() { [ -f "$1/tool-repair" ] && ${SH_BLANKS}exec "$1/tool-repair"`;

function findAndRunInSh(args: string): string {
  return [
    `${SH_SEARCH} ${args}; }`,
    // biome-ignore-start lint/suspicious/noTemplateCurlyInString: the shell expands them
    "h=${TOOL_REPAIR_HOME:-$HOME/.tool-repair}",
    'case $h in \\~*) run "$HOME${h#?}/bin";; /*|?:*) run "$h/bin";; esac',
    'set -f; IFS=:; for d in $PATH; do case $d/ in "${CLAUDE_PROJECT_DIR:-$PWD}"/*) ;; /?*) run "$d";; esac; done',
    // biome-ignore-end lint/suspicious/noTemplateCurlyInString: the shell expands them
    // A host may report a hook that leaves its input unread as broken.
    "command -p cat >/dev/null",
  ].join("; ");
}

function findAndRunInPowerShell(args: string): string {
  return [
    "$h=$env:TOOL_REPAIR_HOME -replace '^~',$HOME; if(!$h){$h=$HOME+'/.tool-repair'}",
    "$p=[IO.Path]::GetFullPath($env:CLAUDE_PROJECT_DIR+'/')",
    "$d=@($h+'/bin')+@($env:PATH -split [IO.Path]::PathSeparator | ?{!($_+[IO.Path]::DirectorySeparatorChar).StartsWith($p,'OrdinalIgnoreCase')})",
    "$f=@($d -match '^(/|.:).' | %{$_+'/tool-repair'+$(if($env:OS){'.exe'})} | ?{[IO.File]::Exists($_)})",
    `if($f){& $f[0] ${args}}else{$null=[Console]::In.ReadToEnd()}`,
  ].join("; ");
}

/** What sets a variable for the command that follows, in sh and in PowerShell. */
export function assignments(name: string, value: string): Assignments {
  return [`${name}=${shellQuote(value)} `, `$env:${name}=${powerShellQuote(value)}; `];
}

/**
 * One line that is valid in both sh and PowerShell, because a host on Windows without Git Bash runs its hooks in
 * PowerShell. Each shell reads the other's part as a comment. An entry with `args` would need no shell, but could not
 * blank Bun's variables, and older hosts would run it without its arguments.
 */
export function twoShellHookCommand(
  { binary, mode }: PluginWiring,
  host: string,
  [inSh, inPowerShell]: Assignments = ["", ""],
): string {
  const args = checkArguments(host, mode);
  const [sh, powerShell] =
    binary === undefined
      ? [findAndRunInSh(args), findAndRunInPowerShell(args)]
      : [`${SH_BLANKS}exec ${shellQuote(binary)} ${args}`, `& ${powerShellQuote(binary)} ${args}`];
  return SH_PART_OPENS + inSh + sh + SH_PART_CLOSES + inPowerShell + POWERSHELL_BLANKS + powerShell;
}

export function isOurCommand(command: string): boolean {
  return /(?:^|[\s\\/'"])tool-repair(?:\.exe)?['"]? +check\b/.test(command);
}

/** The binary that a command names in full, in any form that `install` has written. */
export function binaryOf(command: string): string | undefined {
  const quoted = /(?:^|BUN_BE_BUN= (?:exec )?)((?:'[^']*'|\\')+) check\b/.exec(command)?.[1];
  return quoted?.replace(/'([^']*)'|\\(')/g, "$1$2");
}

export function modeOf(command: string): Mode | undefined {
  return /--mode[ =](\w+)/.exec(command)?.[1] as Mode | undefined;
}

const TIMEOUT_SECONDS = 10;

interface HookEntry {
  event: string;
  /** The index of its group in `hooks[event]`, and its own index in that group. */
  position: [number, number];
  matcher: unknown;
  command: string;
}

function hookGroup(command: string): object {
  return { matcher: "*", hooks: [{ type: "command", command, timeout: TIMEOUT_SECONDS }] };
}

export function hooksObject(events: readonly string[], command: string): object {
  return Object.fromEntries(events.map((event) => [event, [hookGroup(command)]]));
}

/** A settings text that holds only a registration's hooks, with each command passed through `adapt`. */
export function hooksText(registration: Registration | undefined, adapt: (command: string) => string): string {
  const hooks = (registration?.hooks ?? []).map(({ event, command }) => [event, [hookGroup(adapt(command))]]);
  return JSON.stringify({ hooks: Object.fromEntries(hooks) });
}

/** A hook's command line. A hook in exec form, with `args` and no shell, is turned into the equivalent line. */
function commandOf(hook: unknown): string | undefined {
  const command = dig(hook, "type") === "command" ? textOf(dig(hook, "command")) : undefined;
  const args = dig(hook, "args");
  if (command === undefined || !Array.isArray(args)) return command;
  const expand = (word: unknown): string => String(word).replace(/\$\{CLAUDE_PROJECT_DIR\}/g, () => process.cwd());
  const words = args.map(expand).map((word) => (/^[\w=-]+$/.test(word) ? word : shellQuote(word)));
  return [shellQuote(expand(command)), ...words].join(" ");
}

function hookEntries(settings: unknown): HookEntry[] {
  const hooks = dig(settings, "hooks");
  return Object.entries(isRecord(hooks) ? hooks : {}).flatMap(([event, groups]) =>
    listOf(groups).flatMap((group, groupIndex) =>
      listOf(dig(group, "hooks")).flatMap((hook, hookIndex): HookEntry[] => {
        const command = commandOf(hook);
        return command === undefined
          ? []
          : [{ event, position: [groupIndex, hookIndex], matcher: dig(group, "matcher"), command }];
      }),
    ),
  );
}

export function parseSettings(text: string): Record<string, unknown> {
  const settings = parseJsonc(text);
  if (settings !== undefined && !isRecord(settings)) throw new Error("it is not a JSON object");
  return settings ?? {};
}

export function addHooks(text: string, events: readonly string[], command: string): string {
  return events.reduce((current, event) => setJsonValue(current, ["hooks", event, -1], hookGroup(command)), text);
}

/** The hooks that run tool-repair, whoever wrote them. */
export function ourHooks(settings: unknown): HookEntry[] {
  return hookEntries(settings).filter(({ command }) => isOurCommand(command));
}

/** The hooks that `install` wrote, as opposed to those that the user wrote for another copy of the binary. */
export function installedHooks(settings: unknown): HookEntry[] {
  return hookEntries(settings).filter(
    ({ command }) => binaryOf(command) === installedBinary() || command.includes(SH_SEARCH),
  );
}

/** The path of an entry, or of the largest container that holds nothing else. */
function pathToRemove(settings: Record<string, unknown>, { event, position: [group, hook] }: HookEntry): JsonPath {
  const groups = listOf(dig(settings, "hooks", event));
  if (listOf(dig(groups[group], "hooks")).length > 1) return ["hooks", event, group, "hooks", hook];
  if (groups.length > 1) return ["hooks", event, group];
  return Object.keys(settings.hooks as object).length > 1 ? ["hooks", event] : ["hooks"];
}

function removeInstalledHooks(text: string): string {
  const settings = parseSettings(text);
  const [entry] = installedHooks(settings);
  return entry ? removeInstalledHooks(removeJsonValue(text, pathToRemove(settings, entry))) : text;
}

export function hookSettings(path: string): SettingsFile {
  return {
    path,
    ourEntries: (text) => installedHooks(parseSettings(text)).map(({ position: _position, ...entry }) => entry),
    removeOurEntries: removeInstalledHooks,
  };
}

/** Whether a command, or the script that it runs, looks like the bash+jq repair hooks that people write by hand. */
function isOldRepairHook(command: string): boolean {
  const script = /[^\s'"]*\.sh\b/.exec(command.replace(/["']/g, ""))?.[0];
  const path = script
    ?.replace(/^(?:~|\$\{?HOME\}?)/, userHome)
    .replace(/^\$\{?CLAUDE_PROJECT_DIR\}?/, () => process.cwd());
  const text = `${command}\n${(path && tryReadText(path)) ?? ""}`;
  return /repair/i.test(command)
    ? script !== undefined || /\bjq\b/.test(text)
    : /repair/i.test(text) && /\bjq\b/.test(text);
}

function oldHookWarnings(path: string, settings: unknown): Check[] {
  const commands = hookEntries(settings).filter(
    ({ event, command }) => event.includes("Tool") && !isOurCommand(command) && isOldRepairHook(command),
  );
  return [...new Set(commands.map(({ command }) => command))].map((command) => {
    const detail = `${path} runs what looks like a bash+jq repair hook, which tool-repair replaces: ${command}`;
    return warning("old hook", detail, "Remove that entry, or calls are checked twice.");
  });
}

/** The tool-repair hooks in one settings object, and what is wrong with them. Each of `events` needs exactly one. */
export function inspectHooks(
  path: string,
  settings: unknown,
  events: readonly string[],
  options: InstallOptions,
  remedy: string,
): Finding[] {
  const ours = ourHooks(settings);
  const oldHooks = oldHookWarnings(path, settings);
  if (ours.length === 0) return oldHooks;
  const checkEvent = (event: string): Check[] => {
    const entries = ours.filter((entry) => entry.event === event);
    const [first] = entries;
    if (!first) return [failure("hooks", `${path} has no ${event} hook`, remedy)];
    if (entries.length > 1)
      return [
        failure("doubled", `${path} runs tool-repair ${entries.length} times on ${event}`, "Remove all but one."),
      ];
    if ([undefined, "", "*", ".*"].includes(first.matcher as string)) return [];
    const detail = `${event} in ${path} covers only ${JSON.stringify(first.matcher)}`;
    return [warning("hooks", detail, 'Set its matcher to "*".')];
  };
  return [{ path, options, hooks: ours }, ...oldHooks, ...events.flatMap(checkEvent)];
}
