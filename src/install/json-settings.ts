import { applyEdits, createScanner, findNodeAtLocation, type JSONPath, modify, type Node } from "jsonc-parser";
import { parseJsonc, parseJsoncTree } from "../util/jsonc.ts";
import { dig, isRecord, listOf } from "../util/values.ts";
import { type HookEntry, hookEntries, hookGroup, shellQuote } from "./hook-entries.ts";
import type { SettingsFile } from "./wiring.ts";

export function parseSettings(text: string): Record<string, unknown> {
  const settings = parseJsonc(text);
  if (settings !== undefined && !isRecord(settings)) throw new Error("it is not a JSON object");
  return settings ?? {};
}

/** Edits the text in place, so comments and layout elsewhere stay. */
function edit(text: string, path: JSONPath, value: unknown): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = {
    insertSpaces: !indent.includes("\t"),
    tabSize: indent.length,
    eol: text.includes("\r\n") ? "\r\n" : "\n",
  };
  return applyEdits(text, modify(text, path, value, { formattingOptions }));
}

export function addHooks(text: string, events: readonly string[], command: string): string {
  const { hooks = {} } = parseSettings(text);
  if (!isRecord(hooks)) throw new Error('"hooks" is not an object');
  return events.reduce(
    (current, event) => {
      if (hooks[event] !== undefined && !Array.isArray(hooks[event])) throw new Error(`"hooks.${event}" is not a list`);
      return edit(current, ["hooks", event, -1], hookGroup(command));
    },
    text.trim() === "" ? "{}\n" : text,
  );
}

/** A settings file in which the hooks that run `binary` are ours. One that the user wrote for another copy is theirs. */
export function hookSettings(path: string, binary: string): SettingsFile {
  const entriesOf = (settings: unknown): HookEntry[] =>
    hookEntries(settings).filter(({ command }) => command.startsWith(`${shellQuote(binary)} check`));
  const strip = (text: string): string => {
    const settings = parseSettings(text);
    const [entry] = entriesOf(settings);
    if (!entry) return text;
    const { event, position } = entry;
    const groups = listOf(dig(settings, "hooks", event));
    // The entry, or the largest container that holds nothing else.
    const sizes = [
      Object.keys(settings.hooks as object).length,
      groups.length,
      listOf(dig(groups[position[0]], "hooks")).length,
    ];
    const paths: JSONPath[] = [
      ["hooks"],
      ["hooks", event],
      ["hooks", event, position[0]],
      ["hooks", event, position[0], "hooks", position[1]],
    ];
    return strip(remove(text, paths[sizes.findLastIndex((size) => size > 1) + 1] as JSONPath));
  };
  return {
    path,
    strip,
    ours: (text) => entriesOf(parseSettings(text)).map(({ event, matcher, command }) => ({ event, matcher, command })),
  };
}

/** Cuts out one member and one comma. `modify` would also take the comments between it and its neighbour. */
function remove(text: string, path: JSONPath): string {
  const value = findNodeAtLocation(parseJsoncTree(text) as Node, path) as Node;
  const member = value.parent?.type === "property" ? value.parent : value;
  const siblings = member.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(member) - 1];
  const commaAfter = (node: Node): number | undefined => {
    const scanner = createScanner(text, true);
    scanner.setPosition(node.offset + node.length);
    scanner.scan();
    return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
  };
  const comma = commaAfter(member) ?? (previous && commaAfter(previous));
  const lineStart = /\r?\n[ \t]*$/.exec(text.slice(0, member.offset));
  const endsLine = /^,?[ \t]*\r?\n/.test(text.slice(member.offset + member.length));
  const start = lineStart && endsLine ? lineStart.index : member.offset;
  const cuts = [{ offset: start, length: member.offset + member.length - start, content: "" }];
  return applyEdits(text, comma === undefined ? cuts : [...cuts, { offset: comma, length: 1, content: "" }]);
}
