// The sentences that the terminal and the page share. Their text is not escaped yet.
import { type Breakdown, byFaultRate, checkedCalls, type Figures, type Report } from "../report.ts";
import { FEWEST_TO_RANK } from "../tally.ts";
import { counted, fieldName, percent, whole } from "./tables.ts";

/** Short enough to follow a figure on a terminal. */
export const MEANINGS = {
  saved: "repaired in place, so no turn was lost",
  stopped: "blocked, and the model was told what to send",
  letThrough: "left for the host or the tool to decide",
  repairable: "had one safe repair, whether or not it was applied",
  refused: "had no safe repair, so were stopped or let through",
  hostRefused: "turned down by the host itself, for their name or arguments",
  correctedNextTry: "not saved, but the next call of that tool was valid",
  leaks: "came as text in a reply, not as a real call",
  unchecked: "had no usable schema, or arguments that could not be seen",
} as const;

export const SUGGESTION = "If these names mean the same as the fields, add this to config.json:";
export const NONE_CHECKED = [
  "None of these calls was checked, so there is no fault rate.",
  "Run `tool-repair doctor` to see which tools lack a schema, and `tool-repair schemas add` to add one.",
];

export function summary({ total, days, filters, scan }: Report): string {
  const source = scan ? ` in ${counted(scan.files, "log")}` : "";
  const span = [...new Set([days[0]?.name, days.at(-1)?.name])].join(" to ");
  const only = Object.entries(filters).map(([name, value]) => `${name} ${value}`);
  return `${counted(total.calls, "call")}${source}${span && `, ${span}`}${only.length > 0 ? ` (${only.join(", ")})` : ""}`;
}

export function faultSentence(total: Figures): string {
  if (total.faults === 0) return `No fault in ${counted(checkedCalls(total), "checked call")}.`;
  return `${counted(total.faults, "fault")} (${percent(total.faultRate)} of calls):`;
}

export function worstField({ fields: [field] }: Breakdown): string | undefined {
  return field && `${field.tool} ${fieldName(field.path)}, ${counted(field.faults, "fault")}`;
}

export function worstModel({ models, worstModel: name }: Report): string | undefined {
  const model = models.find((other) => other.name === name);
  if (!model) return undefined;
  const { faults, calls, faultRate } = model.total;
  const among = byFaultRate(models)[0] === model ? "" : `, among those with ${FEWEST_TO_RANK} checked calls or more`;
  return `${name}, ${percent(faultRate)} (${whole(faults)} of ${whole(calls)})${among}`;
}

/** What follows the three fates in the terminal's answer. */
export function remarks(report: Report): string[] {
  const { repairable, saved, leaks, unchecked } = report.total;
  const [model, field] = [worstModel(report), worstField(report)];
  return [
    model && `Worst model: ${model}`,
    field && `Worst field: ${field}`,
    repairable > saved && `Not saved, though a safe repair exists: ${counted(repairable - saved, "call")}`,
    leaks > 0 && `Sent as text: ${counted(leaks, "call")}`,
    unchecked > 0 && `Not checked: ${counted(unchecked, "call")}`,
  ].filter((line) => typeof line === "string");
}

/** Why there is no fault rate, and what to do next. An empty telemetry is explained by the command. */
export function missingFigures({ total, filteredOut, scan }: Report): string[] {
  if (checkedCalls(total) > 0) return [];
  if (total.calls > 0) return NONE_CHECKED;
  if (filteredOut > 0) return ["No call matches. Run the command again with wider filters, or none."];
  return scan?.files ? ["These logs hold no tool call. Name others with `tool-repair scan PATH`."] : [];
}

export function caveats({ filteredOut, skippedLines, scan }: Report): string[] {
  const notes: [count: number | undefined, say: (count: number) => string][] = [
    [filteredOut, (count) => `The filters left out ${counted(count, "call")}.`],
    [skippedLines, (count) => `Skipped ${counted(count, "torn or foreign line")}.`],
    [scan?.otherFiles, (count) => `Passed over ${counted(count, "file")} of another format.`],
    [
      scan?.unconfirmedFaults,
      (count) =>
        `Found ${counted(count, "fault")} with a cached or bundled schema, which may not be the one the model saw.`,
    ],
  ];
  return notes.flatMap(([count, say]) => (count ? [say(count)] : []));
}
