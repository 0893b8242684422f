// Reads calls that are written as JSON objects with a name and arguments.
import { parseStrict } from "../json/parse.ts";
import { type JsonNode, print, soleMember } from "../json/tree.ts";
import { unlessRefused } from "../refusal.ts";
import type { WrittenCall } from "./grammar.ts";

/** The words that the usual APIs and templates have for a call's parts. */
export const NAME_KEYS: readonly string[] = ["name", "tool", "tool_name"];
export const ARGUMENT_KEYS: readonly string[] = ["arguments", "parameters", "input", "args"];
const NAME_THEN_ARGUMENTS =
  /^\{\s*["']name["']\s*:\s*["']([^"'\\]*)["']\s*,\s*["'](?:arguments|parameters)["']\s*:\s*(\{.*\})\s*\}$/s;

/** An object with further keys, beside `id` and `type`, is not read as a call, since their values would be lost. */
function readCall(node: JsonNode, withoutArguments: string | undefined): WrittenCall | undefined {
  if (node.kind !== "object") return undefined;
  const members = node.members.filter(([key]) => key !== "id" && key !== "type");
  const [name, sent, inner] = [NAME_KEYS, ARGUMENT_KEYS, ["function"]].map(
    (keys) => members.find(([key]) => keys.includes(key))?.[1],
  );
  if (inner && members.length === 1) return readCall(inner, withoutArguments);
  if (typeof name?.value !== "string" || members.length > (sent ? 2 : 1)) return undefined;
  const text = sent ? (typeof sent.value === "string" ? sent.value : print(sent)) : withoutArguments;
  return text === undefined ? undefined : { tool: name.value, arguments: text };
}

/** Reads `{"name": ..., "arguments": ...}`, or a list of them. With no tag around it, a name alone is no call. */
export function readJsonCalls(text: string, isBare = false): WrittenCall[] | undefined {
  const node = unlessRefused(() => parseStrict(text));
  if (!node) {
    // A slip inside the arguments is left to the rules, which know when it is safe to repair.
    const [, tool, sent] = NAME_THEN_ARGUMENTS.exec(text.trim()) ?? [];
    return tool === undefined || sent === undefined ? undefined : [{ tool, arguments: sent }];
  }
  const member = soleMember(node);
  const listed = member?.[0] === "tool_calls" ? member[1] : node;
  const items = listed.kind === "array" ? listed.items : [listed];
  const calls = items.map((item) => readCall(item, isBare ? undefined : "{}"));
  return calls.length > 0 && calls.every((call) => call !== undefined) ? calls : undefined;
}
