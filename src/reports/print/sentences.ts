// The sentences that the terminal and the page share. Their text is not escaped yet.
import {
  type Breakdown,
  checkedCalls,
  FEWEST_TO_RANK,
  type Figures,
  type Rate,
  type Report,
  worstOf,
} from "../report.ts";
import { endings, eventSentences } from "./findings.ts";
import { counted, fieldName, percent, whole } from "./wording.ts";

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

export function worstModel({ models }: Report, rate: Rate): string | undefined {
  const model = worstOf(models, rate);
  if (!model) return undefined;
  const { name, total } = model;
  const calls = rate === "faultRate" ? total.calls : checkedCalls(total);
  const isHighest = models.every((other) => other.total[rate] <= total[rate]);
  const among = isHighest ? "" : `, among those with ${FEWEST_TO_RANK} checked calls or more`;
  return `${name}, ${percent(total[rate])} (${whole(total.faults)} of ${whole(calls)})${among}`;
}

export function unsaved({ repairable, saved }: Figures): string | undefined {
  return repairable > saved ? counted(repairable - saved, "call") : undefined;
}

/** What follows the three fates in the terminal's answer. */
export function remarks(report: Report): string[] {
  const { total, events, scan } = report;
  const { leaks, unchecked } = total;
  const [model, field, notSaved] = [worstModel(report, "faultRate"), worstField(report), unsaved(total)];
  return [
    model && `Worst model: ${model}`,
    field && `Worst field: ${field}`,
    notSaved && `Not saved, though a safe repair exists: ${notSaved}`,
    leaks > 0 && `Sent as text: ${counted(leaks, "call")}`,
    unchecked > 0 && checkedCalls(total) > 0 && `Not checked: ${counted(unchecked, "call")}`,
    ...eventSentences(events),
    endings(scan),
  ].filter((line) => typeof line === "string");
}

/** Why there is no fault rate, and what to do next. An empty telemetry is explained by the command. */
export function missingFigures({ total, filteredOut, scan }: Report): string[] {
  if (checkedCalls(total) > 0) return [];
  if (total.calls > 0) return NONE_CHECKED;
  if (filteredOut > 0) return ["No call matches. Run the command again with wider filters, or none."];
  return scan?.files ? ["These logs hold no tool call. Name others with `tool-repair scan PATH`."] : [];
}

export function caveats({ filteredOut, skippedLines, repeatedLines, scan }: Report): string[] {
  const notes: [count: number | undefined, say: (count: number) => string][] = [
    [filteredOut, (count) => `The filters left out ${counted(count, "call")}.`],
    [skippedLines, (count) => `Skipped ${counted(count, "torn or foreign line")}.`],
    [repeatedLines, (count) => `Left out ${counted(count, "line")} that had been given before.`],
    [scan?.otherFiles, (count) => `Passed over ${counted(count, "file")} of another format.`],
    [
      scan?.unconfirmedFaults,
      (count) =>
        `Found ${counted(count, "fault")} with a cached or bundled schema, which may not be the one the model saw.`,
    ],
  ];
  return notes.flatMap(([count, say]) => (count ? [say(count)] : []));
}
