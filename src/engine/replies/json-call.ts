import { parseStrict } from "../json/parse.ts";
import { print } from "../json/tree.ts";
import { unlessRefused } from "../refusal.ts";
import type { WrittenCall } from "./grammar.ts";

const ARGUMENT_KEYS: readonly string[] = ["arguments", "parameters"];
const NAME_THEN_ARGUMENTS = /^\{\s*["']name["']\s*:\s*["']([^"'\\]*)["']\s*,\s*["']arguments["']\s*:\s*(\{.*\})\s*\}$/s;

/** Reads `{"name": ..., "arguments": ...}`. Any other key would be lost, so it makes this no call. */
export function readJsonCall(text: string): WrittenCall | undefined {
  const node = unlessRefused(() => parseStrict(text));
  if (!node) {
    // A slip inside the arguments is left to the rules, which know when it is safe to mend.
    const [, tool, sent] = NAME_THEN_ARGUMENTS.exec(text.trim()) ?? [];
    return tool === undefined || sent === undefined ? undefined : { tool, arguments: sent };
  }
  if (node.kind !== "object" || typeof node.value.name !== "string") return undefined;
  const [[key, sent] = [], ...others] = node.members.filter(([name]) => name !== "name");
  if (key === undefined || sent === undefined) return { tool: node.value.name, arguments: "{}" };
  if (others.length > 0 || !ARGUMENT_KEYS.includes(key)) return undefined;
  return { tool: node.value.name, arguments: typeof sent.value === "string" ? sent.value : print(sent) };
}
