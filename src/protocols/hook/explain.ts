import { printable } from "../../util/terminal.ts";
import type { CheckedHookCall } from "./context.ts";

const SHOWN_CHARACTERS = 2000;

function shorten(text: string): string {
  return text.length <= SHOWN_CHARACTERS ? text : `${text.slice(0, SHOWN_CHARACTERS)}… (${text.length} characters)`;
}

/** The outcome of one call, for a person. */
export function explain({ call, outcome, found, model, validatedByHost }: CheckedHookCall, host: string): string {
  const origin = found
    ? [found.origin, found.path].filter(Boolean).join(", ")
    : "none found; see `tool-repair schemas add --help`";
  const sent = call.lacks ? `(${call.lacks} by the host)` : call.arguments;
  const rows: [label: string, text: string | undefined][] = [
    ["call", `${call.tool} on ${host}${model ? `, from ${model}` : ""}`],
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
    ...(outcome.status === "repaired" ? [] : (outcome.message?.split("\n") ?? [])).map(
      (line, index): [string, string] => [index ? "" : "message", line],
    ),
  ];
  return rows.flatMap(([label, text]) => (text ? [`${label.padEnd(9)}${printable(text)}`] : [])).join("\n");
}
