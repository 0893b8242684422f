import { didNotRun, hasFault, LATER, PREFIX, UNNAMED, withLine } from "../fates.ts";
import { bareName } from "../tool-names.ts";

const MAX_NAME = 80;
const MAX_SUGGESTIONS = 4;

const quoted = (name: string): string => `"${name.slice(0, MAX_NAME)}"`;

function ending(suggestions: readonly string[]): string {
  const names = suggestions.slice(0, MAX_SUGGESTIONS).map(quoted);
  return names.length > 0 ? `; did you mean ${names.join(" or ")}?` : ".";
}

/** A model that reads a leaked token tends to write it again, so only the bare name is shown. */
function describeName(sent: string, fault: string): string {
  const { name, hasMore } = bareName(sent);
  if (name === "") return "The call has no tool name";
  if (hasMore) return `The tool name ${quoted(name)} came with other text in it`;
  return `${quoted(name)}${name === sent ? "" : ", as it was sent,"} ${fault}`;
}

const ARGUMENT_FAULTS = {
  "cut-off": "Its arguments are also cut off before their end.",
  syntax: "Its arguments are also not valid JSON.",
};
export type ArgumentFault = keyof typeof ARGUMENT_FAULTS;

export function isArgumentFault(kind: string): kind is ArgumentFault {
  return Object.hasOwn(ARGUMENT_FAULTS, kind);
}

export function notOfferedMessage(sent: string, suggestions: readonly string[], fault?: ArgumentFault): string {
  const tool = bareName(sent).name.slice(0, MAX_NAME).replace(/\s+/g, " ") || UNNAMED;
  return [
    `${didNotRun(tool)} ${describeName(sent, "is not a tool on offer")}${ending(suggestions)}`,
    ...(fault ? [ARGUMENT_FAULTS[fault]] : []),
    `Send the call again with only the exact name of an offered tool as its name${fault ? ", and one whole JSON object" : ""}.`,
  ].join("\n");
}

/** Other tools than the known ones may exist, so this does not say that there is no such tool. */
export function notKnownMessage(sent: string, suggestions: readonly string[]): string {
  return [
    `${PREFIX} ${describeName(sent, "is not among the known tools")}${ending(suggestions)}`,
    "If the call fails, send it again under the tool's exact name.",
  ].join("\n");
}

/** `onArguments` is the message on the call's arguments, if there is one. It keeps its first line and its last. */
export function renamedMessage(tool: string, onArguments: string | undefined): string {
  const line = `The tool's exact name is ${quoted(tool)}.`;
  if (onArguments) return withLine(onArguments, line);
  return [`${hasFault(tool.slice(0, MAX_NAME))} It came under another name.`, line, LATER.name].join("\n");
}
