// Finds which file a call uses and how, from the host's table of tools or the user's config.

import { childPointer } from "../../engine/json/tree.ts";
import type { BuiltInFileTool, BuiltIns } from "../../engine/tools.ts";
import type { Call } from "../../engine/types.ts";
import type { Settings } from "../../state/config/settings.ts";
import { dig, isRecord, listOf, own, textOf, tryParse } from "../../util/values.ts";
import { wasBlockedByUs } from "../notes.ts";
import type { ToolResult } from "../turn.ts";

/** One replacement of a call, with the pointers to its two texts. */
export interface Replacement {
  oldText: string;
  newText: string;
  /** `false` if the tool refuses an old text that is there twice, and `undefined` if we do not know. */
  replaceAll: boolean | undefined;
  oldPointer: string;
  newPointer: string;
}

export interface FileUse {
  tool: BuiltInFileTool;
  /** The path as the model sent it. */
  path: string;
  pathPointer: string;
  content: string | undefined;
  /** Empty if any of them is malformed. */
  replacements: Replacement[];
}

/**
 * MCP's reference filesystem server, under any prefix. It resolves a relative path in its own folders, so we do not
 * follow one.
 */
const FILESYSTEM_SERVER: readonly (readonly [RegExp, BuiltInFileTool])[] = [
  [/[_-]read(?:_text)?_file$/, { action: "read", pathForms: ["home"] }],
  [/[_-]write_file$/, { action: "write", pathForms: ["home"], success: /Successfully wrote to / }],
  [/[_-]edit_file$/, { action: "edit", pathForms: ["home"], evensLineEnds: true, success: /```diff/ }],
];

function replacementsIn(value: unknown, tool: BuiltInFileTool, isBuiltIn: boolean): Replacement[] {
  const { oldText: oldField = "oldText", newText: newField = "newText", edits = "edits" } = tool;
  const items = listOf(dig(value, edits)).map((item, at) => ({
    item,
    pointer: childPointer(childPointer("", edits), at),
  }));
  if (dig(value, oldField) !== undefined) items.push({ item: value, pointer: "" });
  const replacements = items.flatMap(({ item, pointer }) => {
    const [oldText, newText] = [dig(item, oldField), dig(item, newField)];
    const flag = dig(item, tool.replaceAll ?? "replaceAll") ?? dig(value, tool.replaceAll ?? "replaceAll");
    const replaceAll = flag ? true : isBuiltIn || tool.replaceAll ? false : undefined;
    if (typeof oldText !== "string" || typeof newText !== "string") return [];
    const [oldPointer, newPointer] = [childPointer(pointer, oldField), childPointer(pointer, newField)];
    return { oldText, newText, replaceAll, oldPointer, newPointer };
  });
  return replacements.length === items.length ? replacements : [];
}

export function fileUseOf(call: Call, { fileTools }: Settings, builtIns: BuiltIns = {}): FileUse | undefined {
  const declared = own(fileTools, call.tool);
  const builtIn = declared ? undefined : own(builtIns, call.tool);
  const candidates: readonly BuiltInFileTool[] = declared
    ? [declared]
    : builtIn
      ? (builtIn.files ?? [])
      : FILESYSTEM_SERVER.flatMap(([name, tool]) => (name.test(call.tool) ? tool : []));
  const value = candidates.length > 0 ? tryParse(call.arguments) : undefined;
  if (!isRecord(value)) return undefined;
  const tool = candidates.find(({ command }) => command === undefined || command === value.command);
  const { path: pathField = "path", content = "content" } = tool ?? {};
  const path = textOf(dig(value, pathField));
  if (!tool || path === undefined) return undefined;
  return {
    tool,
    path,
    pathPointer: childPointer("", pathField),
    content: textOf(dig(value, content)),
    replacements: tool.action === "edit" ? replacementsIn(value, tool, builtIn !== undefined) : [],
  };
}

export function hasSucceeded({ tool }: FileUse, { text, failed, isStatusCertain }: ToolResult): boolean {
  return !failed && !wasBlockedByUs(text) && (isStatusCertain || (tool.success?.test(text) ?? true));
}
