import { printable } from "../../util/terminal.ts";
import type { ExaminedCall } from "./run.ts";

const SHOWN_CHARACTERS = 2000;

function shorten(text: string): string {
  return text.length <= SHOWN_CHARACTERS ? text : `${text.slice(0, SHOWN_CHARACTERS)}… (${text.length} characters)`;
}

/** The verdict on one call, for a person. */
export async function explain(
  { call, verdict, found, model, validatedByHost }: ExaminedCall,
  host: string,
): Promise<string> {
  const origin = found
    ? [found.origin, found.path].filter(Boolean).join(", ")
    : "none found; see `tool-repair schemas add --help`";
  const sent = typeof call.arguments === "object" ? await call.arguments.text() : `(${call.arguments} by the host)`;
  const rows: [label: string, text: string | undefined][] = [
    ["call", `${call.tool} on ${host}${model ? `, from ${model}` : ""}`],
    ["verdict", verdict.reason ? `${verdict.status}: ${verdict.reason}` : verdict.status],
    ["schema", validatedByHost ? `${origin}; in a live session the host validates this tool itself` : origin],
    [
      "repairs",
      verdict.repairs
        .slice(0, 20)
        .map(({ rule, path }) => `${rule} at ${path || "the top"}`)
        .join(", "),
    ],
    ["before", shorten(sent)],
    ["after", verdict.status === "repaired" ? shorten(verdict.arguments ?? "") : undefined],
    ...(verdict.status === "repaired" ? [] : (verdict.message?.split("\n") ?? [])).map(
      (line, index): [string, string] => [index ? "" : "message", line],
    ),
  ];
  return rows.flatMap(([label, text]) => (text ? [`${label.padEnd(9)}${printable(text)}`] : [])).join("\n");
}
