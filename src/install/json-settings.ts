import { parseJsonc } from "../util/jsonc.ts";
import { type JsonPath, removeJsonValue, setJsonValue } from "../util/jsonc-edit.ts";
import { dig, isRecord, listOf } from "../util/values.ts";
import { isInstalledCommand } from "./hook-command.ts";
import { type HookEntry, hookEntries, hookGroup } from "./hook-entries.ts";
import type { SettingsFile } from "./wiring.ts";

export function parseSettings(text: string): Record<string, unknown> {
  const settings = parseJsonc(text);
  if (settings !== undefined && !isRecord(settings)) throw new Error("it is not a JSON object");
  return settings ?? {};
}

export function addHooks(text: string, events: readonly string[], command: string): string {
  return events.reduce((current, event) => setJsonValue(current, ["hooks", event, -1], hookGroup(command)), text);
}

/** The path of an entry, or of the largest container that holds nothing else. */
function pathToRemove(settings: Record<string, unknown>, { event, position: [group, hook] }: HookEntry): JsonPath {
  const groups = listOf(dig(settings, "hooks", event));
  if (listOf(dig(groups[group], "hooks")).length > 1) return ["hooks", event, group, "hooks", hook];
  if (groups.length > 1) return ["hooks", event, group];
  return Object.keys(settings.hooks as object).length > 1 ? ["hooks", event] : ["hooks"];
}

/** A settings file in which the hooks that `install` writes for `binary` are ours. */
export function hookSettings(path: string, binary: string): SettingsFile {
  const entriesOf = (settings: unknown): HookEntry[] =>
    hookEntries(settings).filter(({ command }) => isInstalledCommand(command, binary));
  const strip = (text: string): string => {
    const settings = parseSettings(text);
    const [entry] = entriesOf(settings);
    return entry ? strip(removeJsonValue(text, pathToRemove(settings, entry))) : text;
  };
  return {
    path,
    strip,
    ours: (text) => entriesOf(parseSettings(text)).map(({ event, matcher, command }) => ({ event, matcher, command })),
  };
}
