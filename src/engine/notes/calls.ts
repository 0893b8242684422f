// The notes on a call's name and arguments. wording.ts adds a note's first and last lines.

import { getOrInsert } from "../../util/values.ts";
import { canShow, hideMarkers } from "../families/markers.ts";
import { pointerKeys } from "../json/tree.ts";
import { ruleNamed } from "../rules/index.ts";
import { bareName } from "../rules/tool-name.ts";
import type { Validators } from "../tools.ts";
import type { Change, Finding, Note, Problem, ProblemKind, Repair } from "../types.ts";
import { minimalShape } from "./describe.ts";
import { ADVICE, PREFIX, UNNAMED, wordNote } from "./wording.ts";

/** Leaves room under 1,500 characters for the longest first and last lines. */
const MAX_LENGTH = 1350;
const MAX_SHOWN_CALL = 900;
const MAX_SHOWN_SHAPE = 500;
const MAX_NOTE = 240;
const MAX_LINE = 520;
const MAX_NAME = 100;
const ROOM_FOR_COUNT = 30;
const MAX_QUOTED_NAME = 80;
const MAX_SUGGESTIONS = 4;

type Remark = Pick<Finding, "path" | "detail">;

/** Makes text from the call safe to quote: one line of at most `length` characters, with no template tag. */
function clip(text: string, length: number): string {
  const safe = hideMarkers(text.slice(0, length * 2)).replace(/[\r\n]+/g, " ");
  return safe.length <= length ? safe : `${safe.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** `/edits/0/oldText` as `edits[0].oldText`. */
export function dottedPath(path: string): string {
  const name = pointerKeys(path).reduce((text, key) => (/^\d+$/.test(key) ? `${text}[${key}]` : `${text}.${key}`), "");
  return clip(name.replace(/^\./, ""), MAX_NAME) || "arguments";
}

const CAUSES: Readonly<Record<ProblemKind, string>> = {
  "cut-off": "came cut off",
  syntax: "came as faulty JSON",
  marker: "held a template tag",
  "line-break": "holds a line break",
  missing: "is missing",
  unknown: "is not a field",
  type: "has the wrong type",
  value: "has a value that is not allowed",
  tool: "names no tool on offer",
  edit: "does not match the file",
};

function describeProblem({ kind, path, dryRun }: Problem): string {
  if (path === "" && (kind === "type" || kind === "value")) return `the arguments object ${CAUSES[kind]}`;
  if (kind === "tool") return `the call ${CAUSES.tool}`;
  return `${dottedPath(path)} ${CAUSES[kind]}${dryRun ? ", so it gives no dry run" : ""}`;
}

export function describeRepair({ rule, path }: Repair): string {
  const { subject = dottedPath(path), cause } = ruleNamed(rule);
  return `${subject} ${cause}`;
}

/** Names the first of several faults, and counts the others. */
export function firstOf(firstFault: string, faults: number): string {
  return faults > 1 ? `${firstFault} (and ${faults - 1} more)` : firstFault;
}

function pathsThatFit(paths: readonly string[]): Set<string> {
  const named = new Set<string>();
  let room = MAX_LINE / 2;
  for (const path of new Set(paths)) {
    room -= dottedPath(path).length + 2;
    if (room < 0) break;
    named.add(path);
  }
  return named;
}

/** Adds as many remarks to a note as fit. Remarks with the same words share a line. */
function withRemarks(note: Note, remarks: readonly Remark[]): Note {
  const pathsByDetail = new Map<string, string[]>();
  for (const { path, detail } of remarks) getOrInsert(pathsByDetail, detail, () => []).push(path);
  const lines: string[] = [];
  let room = MAX_LENGTH - ROOM_FOR_COUNT - wordNote(note).length - 1;
  let unsaid = remarks.length;
  for (const [detail, paths] of pathsByDetail) {
    const named = pathsThatFit(paths);
    const line = `- ${[...named].map(dottedPath).join(", ")}: ${clip(detail, MAX_LINE)}${/[.?]$/.test(detail) ? "" : "."}`;
    if (line.length >= room) break;
    room -= line.length + 1;
    unsaid -= paths.filter((path) => named.has(path)).length;
    lines.push(line);
  }
  if (unsaid > 0) lines.push(`- and ${unsaid} more.`);
  return { ...note, remarks: lines };
}

const hidesDryRun = (problems: readonly Problem[]): boolean => problems.some(({ dryRun }) => dryRun);

/** For a call that can be repaired. It shows the corrected call, if that is short and holds no template tag. */
export function repairedNote(
  tool: string,
  changes: readonly Change[],
  warnings: readonly Finding[],
  corrected: string,
): Note {
  const isShown = canShow(corrected, MAX_SHOWN_CALL);
  const advice = isShown && warnings.length === 0 ? ADVICE.corrected : ADVICE.fields;
  // A command hook blocks a repairable call only when the repair would change its text, so that fault comes first.
  const first = changes.find((change) => ruleNamed(change.rule).editsText) ?? (changes[0] as Change);
  const note: Note = {
    assumedFate: "may-run",
    tool: clip(tool, MAX_NAME),
    summary: `${firstOf(describeRepair(first), changes.length)}.`,
    details: [isShown ? `Corrected call: ${corrected}` : "Every other value is right, and must stay whole."],
    advice: hidesDryRun(warnings) ? ADVICE.dryRun : advice,
    showsCorrectedCall: isShown,
  };
  return withRemarks(note, [...warnings, ...changes]);
}

export function rejectedNote(tool: string, findings: readonly Finding[], changes: readonly Change[]): Note {
  const worst = findings.find(({ kind, dryRun }) => dryRun || kind === "type") ?? (findings[0] as Finding);
  const { kind } = worst;
  const isUnreadable = worst.path === "" && (kind === "syntax" || kind === "marker");
  const advice = kind === "cut-off" ? ADVICE.cutOff : isUnreadable ? ADVICE.syntax : ADVICE.fields;
  const note: Note = {
    assumedFate: "stopped",
    tool: clip(tool, MAX_NAME),
    summary: `${firstOf(describeProblem(worst), findings.length)}.`,
    advice: hidesDryRun(findings) ? ADVICE.dryRun : advice,
  };
  return withRemarks(note, [...findings, ...changes]);
}

/** For a call that passes, with fields that the tool is likely to ignore. */
export function warningNote(tool: string, warnings: readonly Finding[]): Note {
  const worst = warnings.find(({ dryRun }) => dryRun) ?? (warnings[0] as Finding);
  const summary = `${firstOf(describeProblem(worst), warnings.length)}.`;
  const advice = worst.dryRun ? ADVICE.dryRun : ADVICE.fields;
  return withRemarks({ assumedFate: "may-run", tool: clip(tool, MAX_NAME), summary, advice }, warnings);
}

/** For a call without a schema. The words hold both before the call runs and after any result. */
export function suspectNote(tool: string, remarks: readonly Remark[]): Note {
  const summary = `The call to ${clip(tool, MAX_NAME)} may have a fault in ${dottedPath(remarks[0]?.path ?? "")}.`;
  const advice = { again: "If the call fails, send it again with this corrected." };
  return withRemarks({ assumedFate: "suspect", tool: UNNAMED, summary, advice }, remarks);
}

/** For malformed arguments of which the host kept only the start. */
export function abridgedNote(sent: string): Note {
  const tool = bareName(sent).name || UNNAMED;
  return { assumedFate: "stopped", tool, summary: "Its arguments are not valid JSON.", advice: ADVICE.cutOff };
}

/** One line about a repaired call. The words hold whether the call then runs, fails or is denied. */
export function repairNote(tool: string, repairs: readonly Repair[]): string {
  const faults = clip(repairs.map(describeRepair).join("; "), 600);
  const lessons = clip([...new Set(repairs.map(({ rule }) => ruleNamed(rule).lesson))].join("; "), 600);
  return `${PREFIX} The call to ${clip(tool, MAX_NAME)} was understood, though ${faults}. In later calls, ${lessons}.`;
}

/** One line for a call that ran and succeeded although it had these problems or warnings. */
export function shortNote(tool: string, problems: readonly Problem[]): string {
  const causes = clip([...new Set(problems.map(describeProblem))].join("; "), MAX_NOTE);
  const advice = hidesDryRun(problems) ? "Check what it changed." : ADVICE.fields.later;
  return `${PREFIX} The call to ${clip(tool, MAX_NAME)} ran, though ${causes}. ${advice}`;
}

/** For a faulty call that has come back unchanged. With `validators`, it shows the shape of a valid call. */
export function repeatedNote(note: Note, validators: Validators | undefined): Note {
  const shape = validators && !note.showsCorrectedCall ? minimalShape(validators) : undefined;
  const isShown = shape !== undefined && canShow(shape, MAX_SHOWN_SHAPE);
  const example = isShown ? ` A minimal valid ${note.tool} call has this shape: ${shape}` : "";
  const details = [...(note.details ?? []), `This is the same call again, with the same fault.${example}`];
  const remarks = [...(note.remarks ?? [])];
  while (remarks.length > 0 && wordNote({ ...note, remarks, details }).length > MAX_LENGTH) remarks.pop();
  return { ...note, remarks, details };
}

const quoted = (name: string): string => `"${name.slice(0, MAX_QUOTED_NAME)}"`;

function didYouMean(suggestions: readonly string[]): string {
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

export function notOfferedNote(
  sent: string,
  suggestions: readonly string[],
  fault?: keyof typeof ARGUMENT_FAULTS,
): Note {
  const andJson = fault ? ", and one whole JSON object" : "";
  return {
    assumedFate: "stopped",
    tool: bareName(sent).name.slice(0, MAX_QUOTED_NAME).replace(/\s+/g, " ") || UNNAMED,
    summary: `${describeName(sent, "is not a tool on offer")}${didYouMean(suggestions)}`,
    details: fault ? [ARGUMENT_FAULTS[fault]] : [],
    advice: { again: `Send the call again with only the exact name of an offered tool as its name${andJson}.` },
  };
}

/** There may be more tools than the known ones, so this does not claim that the tool does not exist. */
export function notKnownNote(sent: string, suggestions: readonly string[]): Note {
  return {
    assumedFate: "suspect",
    tool: UNNAMED,
    summary: `${describeName(sent, "is not among the known tools")}${didYouMean(suggestions)}`,
    advice: { again: "If the call fails, send it again under the tool's exact name." },
  };
}

/** `onArguments` is the note on the call's arguments, if there is one. */
export function renamedNote(tool: string, onArguments: Note | undefined): Note {
  const note: Note = onArguments ?? {
    assumedFate: "may-run",
    tool: tool.slice(0, MAX_QUOTED_NAME),
    summary: "It came under another name.",
    advice: ADVICE.name,
  };
  return { ...note, details: [...(note.details ?? []), `The tool's exact name is ${quoted(tool)}.`] };
}

/** For a patch that came inside JSON, where the call is not repaired in place. */
export function barePatchNote(tool: string): Note {
  const summary = "It takes the patch as plain text, with no JSON around it.";
  return { assumedFate: "may-run", tool, summary, advice: ADVICE.corrected };
}
