// The `hooks` object in which several hosts list their command hooks.
import { userHome } from "../config/environment.ts";
import { dig, isRecord, listOf, textOf } from "../util/values.ts";
import { isOurCommand, shellQuote } from "./hook-command.ts";
import { peekText } from "./user-files.ts";
import type { Check, Inspection, InstallOptions, Registration } from "./wiring.ts";

const TIMEOUT_SECONDS = 10;

export interface HookEntry {
  event: string;
  /** Where it stands under `hooks[event]`: the group, then the hook in it. */
  position: [number, number];
  matcher: unknown;
  command: string;
}

export function hookGroup(command: string): object {
  return { matcher: "*", hooks: [{ type: "command", command, timeout: TIMEOUT_SECONDS }] };
}

export function hooksObject(events: readonly string[], command: string): object {
  return Object.fromEntries(events.map((event) => [event, [hookGroup(command)]]));
}

/** A settings text with a registration's hooks alone, each command as `adapt` gives it. */
export function hooksText(registration: Registration | undefined, adapt: (command: string) => string): string {
  const hooks = (registration?.commands ?? []).map(([event, command]) => [event, [hookGroup(adapt(command))]]);
  return JSON.stringify({ hooks: Object.fromEntries(hooks) });
}

/** A hook's command line. One in exec form, with `args` and no shell, is given as the line that does the same. */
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

function isOldRepairHook(command: string): boolean {
  const script = /[^\s'"]*\.sh\b/.exec(command.replace(/["']/g, ""))?.[0];
  const path = script
    ?.replace(/^(?:~|\$\{?HOME\}?)/, userHome)
    .replace(/^\$\{?CLAUDE_PROJECT_DIR\}?/, () => process.cwd());
  const text = `${command}\n${(path && peekText(path)) ?? ""}`;
  return /repair/i.test(command)
    ? script !== undefined || /\bjq\b/.test(text)
    : /repair/i.test(text) && /\bjq\b/.test(text);
}

function oldHookWarnings(path: string, settings: unknown): Check[] {
  const commands = hookEntries(settings).filter(
    ({ event, command }) => event.includes("Tool") && !isOurCommand(command) && isOldRepairHook(command),
  );
  return [...new Set(commands.map(({ command }) => command))].map((command) => ({
    name: "old hook",
    status: "warn",
    detail: `${path} runs what looks like a bash+jq repair hook, which tool-repair replaces: ${command}`,
    remedy: "Remove that entry, or calls are checked twice.",
  }));
}

/** The tool-repair hooks in one settings object, and what is wrong with them. */
export function inspectHooks(
  path: string,
  settings: unknown,
  events: readonly string[],
  options: InstallOptions,
  remedy: string,
): Inspection {
  const ours = hookEntries(settings).filter(({ command }) => isOurCommand(command));
  const findings = oldHookWarnings(path, settings);
  if (ours.length === 0) return { registrations: [], findings };
  for (const event of events) {
    const entries = ours.filter((entry) => entry.event === event);
    const [first] = entries;
    if (!first) findings.push({ name: "hooks", status: "fail", detail: `${path} has no ${event} hook`, remedy });
    else if (entries.length > 1) {
      findings.push({
        name: "doubled",
        status: "fail",
        detail: `${path} runs tool-repair ${entries.length} times on ${event}`,
        remedy: "Remove all but one.",
      });
    } else if (![undefined, "", "*", ".*"].includes(first.matcher as string)) {
      findings.push({
        name: "hooks",
        status: "warn",
        detail: `${event} in ${path} covers only ${JSON.stringify(first.matcher)}`,
        remedy: 'Set its matcher to "*".',
      });
    }
  }
  return { registrations: [{ path, options, commands: ours.map(({ event, command }) => [event, command]) }], findings };
}
