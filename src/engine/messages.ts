import { didNotRun, hasFault, LATER, PREFIX, RETRY, withLine } from "./fates.ts";
import { pointerKeys } from "./json/tree.ts";
import { canShow, hideMarkers } from "./markers.ts";
import { ruleNamed } from "./rules/index.ts";
import { minimalShape } from "./schema/describe.ts";
import type { Validators } from "./schema/validators.ts";
import type { Change, Finding, Problem, ProblemKind, Repair } from "./types.ts";

/** Leaves room under 1,500 characters for `withFate`. */
const MAX_LENGTH = 1350;
const MAX_SHOWN_CALL = 900;
const MAX_SHOWN_SHAPE = 500;
const MAX_NOTE = 240;
const MAX_LINE = 520;
const MAX_NAME = 100;
const ROOM_FOR_COUNT = 30;
const CORRECTED = "Corrected call: ";

interface Remark {
  path: string;
  detail: string;
}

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

/** Hosts show the person only a message's first line, so it names the first fault's field and cause. */
function headline(opening: (tool: string) => string, tool: string, firstFault: string, faults: number): string {
  return `${opening(clip(tool, MAX_NAME))} ${firstOf(firstFault, faults)}.`;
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

/** As many remarks as fit between the heading and the ending. Remarks with the same words share a line. */
function compose(heading: string, remarks: readonly Remark[], ending: string): string {
  const pathsByDetail = new Map<string, string[]>();
  for (const { path, detail } of remarks) {
    const paths = pathsByDetail.get(detail);
    if (paths) paths.push(path);
    else pathsByDetail.set(detail, [path]);
  }
  const lines = [heading];
  let room = MAX_LENGTH - ROOM_FOR_COUNT - heading.length - ending.length - 2;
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
  return [...lines, ending].join("\n");
}

const hidesDryRun = (problems: readonly Problem[]): boolean => problems.some(({ dryRun }) => dryRun);

export function repairedMessage(
  tool: string,
  changes: readonly Change[],
  warnings: readonly Finding[],
  corrected: string,
): string {
  const isShown = canShow(corrected, MAX_SHOWN_CALL);
  const example = isShown ? CORRECTED + corrected : "Every other value is right, and must stay whole.";
  const advice = isShown && warnings.length === 0 ? LATER.corrected : LATER.fields;
  // Where a command hook blocks a repairable call, an edit to its text is the reason, so that comes first.
  const first = changes.find((change) => ruleNamed(change.rule).editsText) ?? (changes[0] as Change);
  const heading = headline(hasFault, tool, describeRepair(first), changes.length);
  return compose(heading, [...warnings, ...changes], `${example}\n${hidesDryRun(warnings) ? LATER.dryRun : advice}`);
}

/** It reads as for a call that did not run. */
export function rejectedMessage(tool: string, findings: readonly Finding[], changes: readonly Change[]): string {
  const gravest = findings.find(({ kind, dryRun }) => dryRun || kind === "type") ?? (findings[0] as Finding);
  const { kind } = gravest;
  const isUnreadable = gravest.path === "" && (kind === "syntax" || kind === "marker");
  const advice = kind === "cut-off" ? RETRY[kind] : isUnreadable ? RETRY.syntax : RETRY.fields;
  const heading = headline(didNotRun, tool, describeProblem(gravest), findings.length);
  return compose(heading, [...findings, ...changes], hidesDryRun(findings) ? RETRY.dryRun : advice);
}

/** For a call that passes, with fields that the tool is likely to ignore. */
export function warningMessage(tool: string, warnings: readonly Finding[]): string {
  const gravest = warnings.find(({ dryRun }) => dryRun) ?? (warnings[0] as Finding);
  const heading = headline(hasFault, tool, describeProblem(gravest), warnings.length);
  return compose(heading, warnings, gravest.dryRun ? LATER.dryRun : LATER.fields);
}

/** For a call without a schema. It is true before the call runs, and after any result. */
export function suspectMessage(tool: string, remarks: readonly Remark[]): string {
  return compose(
    `${PREFIX} The call to ${clip(tool, MAX_NAME)} may have a fault in ${dottedPath(remarks[0]?.path ?? "")}.`,
    remarks,
    "If the call fails, send it again with this corrected.",
  );
}

/** One line on a call that went on repaired. It is true whether the call then runs, fails or is denied. */
export function repairNote(tool: string, repairs: readonly Repair[]): string {
  const faults = clip(repairs.map(describeRepair).join("; "), 600);
  const lessons = clip([...new Set(repairs.map(({ rule }) => ruleNamed(rule).lesson))].join("; "), 600);
  return `${PREFIX} The call to ${clip(tool, MAX_NAME)} was understood, though ${faults}. In later calls, ${lessons}.`;
}

/** One line for a call that ran and succeeded although it had these problems or warnings. */
export function shortNote(tool: string, problems: readonly Problem[]): string {
  const causes = clip([...new Set(problems.map(describeProblem))].join("; "), MAX_NOTE);
  const advice = hidesDryRun(problems) ? "Check what it changed." : LATER.fields;
  return `${PREFIX} The call to ${clip(tool, MAX_NAME)} ran, though ${causes}. ${advice}`;
}

/** For a bad call that has come back unchanged. `message` keeps its first line and its last. */
export function repeatMessage(tool: string, message: string, validators: Validators | undefined): string {
  const shape = validators && minimalShape(validators);
  const example =
    shape !== undefined && canShow(shape, MAX_SHOWN_SHAPE) && !message.includes(`\n${CORRECTED}`)
      ? ` A minimal valid ${clip(tool, MAX_NAME)} call has this shape: ${shape}`
      : "";
  const repeat = `This is the same call again, with the same fault.${example}`;
  const lines = message.split("\n");
  // Only remarks on fields give way, since the last line may refer to any other.
  while (lines.join("\n").length + repeat.length >= MAX_LENGTH) {
    const lastRemark = lines.findLastIndex((line) => line.startsWith("- "));
    if (lastRemark < 0) break;
    lines.splice(lastRemark, 1);
  }
  return withLine(lines.join("\n"), repeat);
}
