// The command lines that hooks run, for sh and for PowerShell.
import { BUN_VARIABLES } from "../state/config/environment.ts";
import type { Mode } from "../state/config/settings.ts";
import type { PluginWiring } from "./wiring.ts";

export type Assignments = [sh: string, powerShell: string];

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
 * For a host that runs hooks in sh or in PowerShell, whichever it has. An entry with `args` would need no shell, but
 * could not blank Bun's variables, and older hosts would run it without its arguments.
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

/** Whether `install` wrote this command. One that the user wrote for another copy of the binary is theirs. */
export function isInstalledCommand(command: string, binary: string): boolean {
  return binaryOf(command) === binary || command.includes(SH_SEARCH);
}
