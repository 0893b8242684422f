// Reads and fills in the fields that the APIs write alike: messages, content, tool names and `tool_choice`.
import { contentText, dig, listOf, textOf } from "../util/values.ts";

/** The text for an assistant message that would otherwise be empty. */
export const NO_REPLY = "(no reply)";

/** Given to a past call that has no name, which providers would refuse. */
export const NO_NAME = "unnamed_tool";

/** A name that strict providers, such as Mistral, accept for a past call. */
export function validToolName(name: string): string {
  return name.replace(/[^\w-]/g, "_").slice(0, 64) || NO_NAME;
}

/** Whether a message is a system or developer message. */
export function isInstruction(message: unknown): boolean {
  return dig(message, "role") === "system" || dig(message, "role") === "developer";
}

/** The texts of a request's system and developer messages. `field` is the API's own place for one, if it has any. */
export function instructionsIn(messages: unknown, field?: unknown): string[] {
  return [...(field ? [field] : []), ...listOf(messages).filter(isInstruction)].map(contentText);
}

/** Whether the last message is the assistant's, so that the reply continues it. */
export function endsInPrefill(messages: unknown): boolean {
  return dig(listOf(messages).at(-1), "role") === "assistant";
}

export function textIn(content: unknown): string {
  const texts = Array.isArray(content) ? content.map((part) => dig(part, "text")) : [content];
  return texts.filter((text) => typeof text === "string").join("\n");
}

/** Whether content holds nothing but blank text and reasoning. */
export function hasNoContent(content: unknown): boolean {
  const isSilent = (part: unknown): boolean => /text$|thinking$/.test(String(dig(part, "type")));
  return textIn(content).trim() === "" && listOf(content).every(isSilent);
}

export function argumentText(sent: unknown): string {
  return typeof sent === "string" ? sent : JSON.stringify(sent ?? {});
}

function nameIn(tool: unknown): string[] {
  const name = textOf(dig(tool, "function", "name") ?? dig(tool, "custom", "name") ?? dig(tool, "name"));
  return name ? [name] : [];
}

/** The tools that a `tool_choice` of any API leaves, or `undefined` for all. */
export function allowedBy(choice: unknown, namesOf: (tool: unknown) => string[] = nameIn): string[] | undefined {
  const type = dig(choice, "type") ?? choice ?? "auto";
  if (type === "auto" || type === "required" || type === "any") return undefined;
  const listed = dig(choice, "allowed_tools", "tools") ?? dig(choice, "tools");
  return (type === "allowed_tools" ? listOf(listed) : [choice]).flatMap(namesOf);
}

/** Whether a request's setting for the form of its reply asks for more than plain text. */
export function isStructured(form: unknown): boolean {
  return Boolean(form) && (dig(form, "type") ?? form) !== "text";
}
