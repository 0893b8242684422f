// Reads and edits the `hooks` object, in which Claude Code and DSH's bridges list their command hooks.
import { userHome } from "../state/config/environment.ts";
import { parseJsonc } from "../util/jsonc.ts";
import { type JsonPath, removeJsonValue, setJsonValue } from "../util/jsonc-edit.ts";
import { dig, isRecord, listOf, textOf } from "../util/values.ts";
import { installedBinary } from "./binary.ts";
import { isInstalledCommand, isOurCommand, shellQuote } from "./hook-command.ts";
import { tryReadText } from "./user-files.ts";
import {
  type Check,
  type Finding,
  failure,
  type InstallOptions,
  type Registration,
  type SettingsFile,
  warning,
} from "./wiring.ts";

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
  const hooks = (registration?.commands ?? []).map(([event, command]) => [event, [hookGroup(adapt(command))]]);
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

export function hookEntries(settings: unknown): HookEntry[] {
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

/** The hooks that `install` wrote, as opposed to those that the user wrote for another copy of the binary. */
export function installedHooks(settings: unknown): HookEntry[] {
  return hookEntries(settings).filter(({ command }) => isInstalledCommand(command, installedBinary()));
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
  const ours = hookEntries(settings).filter(({ command }) => isOurCommand(command));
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
  const registration: Registration = { path, options, commands: ours.map(({ event, command }) => [event, command]) };
  return [registration, ...oldHooks, ...events.flatMap(checkEvent)];
}
