import { wordNote } from "../../engine/notes.ts";
import type { CheckedCall } from "../../session/checker.ts";
import { printable } from "../../util/terminal.ts";
import type { HookRun } from "./run.ts";

const SHOWN_CHARACTERS = 2000;

function shorten(text: string): string {
  return text.length <= SHOWN_CHARACTERS ? text : `${text.slice(0, SHOWN_CHARACTERS)}… (${text.length} characters)`;
}

/** The outcome of one call, for a person. */
export function explain({ call, outcome, found, model }: CheckedCall, { dialect, payload }: HookRun): string {
  const validatedByHost = dialect.validatesItself?.(call.tool, payload);
  const origin = found
    ? [found.origin, found.path].filter(Boolean).join(", ")
    : "none found; see `tool-repair schemas add --help`";
  const sent = call.lacks ? `(${call.lacks} by the host)` : call.arguments;
  const rows: [label: string, text: string | undefined][] = [
    ["call", `${call.tool} on ${dialect.name}${model ? `, from ${model}` : ""}`],
    ["verdict", outcome.reason ? `${outcome.status}: ${outcome.reason}` : outcome.status],
    ["schema", validatedByHost ? `${origin}; in a live session the host validates this tool itself` : origin],
    [
      "repairs",
      outcome.repairs
        .slice(0, 20)
        .map(({ rule, path }) => `${rule} at ${path || "the top"}`)
        .join(", "),
    ],
    ["before", shorten(sent)],
    ["after", outcome.status === "repaired" ? shorten(outcome.arguments) : undefined],
    ...(outcome.status === "repaired" || !outcome.note ? [] : wordNote(outcome.note).split("\n")).map(
      (line, index): [string, string] => [index ? "" : "message", line],
    ),
  ];
  return rows.flatMap(([label, text]) => (text ? [`${label.padEnd(9)}${printable(text)}`] : [])).join("\n");
}
