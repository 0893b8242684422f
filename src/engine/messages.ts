import { pointerKeys } from "./json/pointer.ts";
import { canShow, hideMarkers } from "./markers.ts";
import { ruleNamed } from "./rules/index.ts";
import { minimalShape } from "./schema/shape.ts";
import type { Validators } from "./schema/validators.ts";
import type { Change, Finding, Problem, ProblemKind, Repair } from "./types.ts";

export const PREFIX = "[tool-repair]";
/** Leaves room under 1,500 characters for `withFate`. */
const MAX_LENGTH = 1400;
const MAX_SHOWN_CALL = 900;
const MAX_SHOWN_SHAPE = 500;
const MAX_NOTE = 240;
const MAX_LINE = 520;
const MAX_NAME = 100;
const ROOM_FOR_COUNT = 30;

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

/** Hosts show the person only a message's first line, so it names the first fault's field and cause. */
function headline(tool: string, firstFault: string, faults: number): string {
  return `${clip(tool, MAX_NAME)}: ${firstFault}${faults > 1 ? ` (and ${faults - 1} more)` : ""}`;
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
  const lines = [`${PREFIX} ${heading}`];
  let room = MAX_LENGTH - ROOM_FOR_COUNT - (lines[0] as string).length - ending.length - 2;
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
  return [...lines, ending].join("\n").trimEnd();
}

export function repairedMessage(
  tool: string,
  changes: readonly Change[],
  warnings: readonly Finding[],
  corrected: string,
): string {
  const ending = canShow(corrected, MAX_SHOWN_CALL)
    ? `Corrected call: ${corrected}`
    : "The corrected call has these changes, and every other value whole and as it was.";
  // Where a command hook blocks a repairable call, an edit to its text is the reason, so that comes first.
  const first = changes.find((change) => ruleNamed(change.rule).editsText) ?? (changes[0] as Change);
  return compose(`${headline(tool, describeRepair(first), changes.length)}.`, [...warnings, ...changes], ending);
}

export function rejectedMessage(tool: string, findings: readonly Finding[], changes: readonly Change[]): string {
  const gravest = findings.find(({ kind, dryRun }) => dryRun || kind === "type") ?? (findings[0] as Finding);
  const heading = `${headline(tool, describeProblem(gravest), findings.length)}, with no safe repair.`;
  return compose(heading, [...findings, ...changes], "");
}

/** For a call that passes, with fields that the tool is likely to ignore. */
export function warningMessage(tool: string, warnings: readonly Finding[]): string {
  const gravest = warnings.find(({ dryRun }) => dryRun) ?? (warnings[0] as Finding);
  return compose(`${headline(tool, describeProblem(gravest), warnings.length)}.`, warnings, "");
}

export function suspectMessage(tool: string, remarks: readonly Remark[]): string {
  return compose(
    `No schema is known for ${clip(tool, MAX_NAME)}, so the call is left as sent. This may be a mistake:`,
    remarks,
    "",
  );
}

const FATES = {
  stopped: "It did not run.",
  unrepaired: "It went on as sent, so check its result before sending it again.",
};

/** Adds what became of the call to a message's first line. */
export function withFate(message: string, fate: keyof typeof FATES): string {
  return message.replace(/\n|$/, ` ${FATES[fate]}$&`);
}

/** One line on the repairs that were made. It is true whether the call then runs, fails or is denied. */
export function repairNote(tool: string, repairs: readonly Repair[]): string {
  const lessons = repairs.map(
    ({ rule, path }) => `${path && `${dottedPath(path)}: `}${ruleNamed(rule).lesson} (${rule})`,
  );
  return `${PREFIX} Repaired this ${clip(tool, MAX_NAME)} call before it went on. For next time: ${clip(lessons.join("; "), 1200)}.`;
}

/** One line for a call that ran and succeeded although it had these problems or warnings. */
export function shortNote(tool: string, problems: readonly Problem[]): string {
  const causes = [...new Set(problems.map(describeProblem))];
  return `${PREFIX} This ${clip(tool, MAX_NAME)} call ran, though by its schema ${clip(causes.join("; "), MAX_NOTE)}.`;
}

/** The guidance for a bad call that has come back unchanged. `message` keeps its first line. */
export function repeatMessage(tool: string, message: string, validators: Validators | undefined): string {
  const shape = validators && minimalShape(validators);
  const advice =
    shape !== undefined && canShow(shape, MAX_SHOWN_SHAPE)
      ? `A minimal valid ${clip(tool, MAX_NAME)} call has this shape: ${shape}`
      : "Change it as said above.";
  const ending = `This is the same call again, with the same fault. ${advice}`;
  const lines = message.split("\n");
  while (lines.length > 1 && lines.join("\n").length + ending.length >= MAX_LENGTH) lines.pop();
  return [...lines, ending].join("\n");
}
