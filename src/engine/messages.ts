import { pointerKeys } from "./json/pointer.ts";
import { canShow, hideMarkers } from "./markers.ts";
import type { Change, Finding, Repair, RuleName } from "./types.ts";

const PREFIX = "[tool-repair]";
/** Leaves room under 1,500 characters for `withFate`. */
const MAX_LENGTH = 1400;
const MAX_SHOWN_CALL = 900;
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
function fieldName(path: string): string {
  const name = pointerKeys(path).reduce((text, key) => (/^\d+$/.test(key) ? `${text}[${key}]` : `${text}.${key}`), "");
  return clip(name.replace(/^\./, ""), MAX_NAME) || "arguments";
}

function pathsThatFit(paths: readonly string[]): Set<string> {
  const named = new Set<string>();
  let room = MAX_LINE / 2;
  for (const path of new Set(paths)) {
    room -= fieldName(path).length + 2;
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
    const line = `- ${[...named].map(fieldName).join(", ")}: ${clip(detail, MAX_LINE)}${/[.?]$/.test(detail) ? "" : "."}`;
    if (line.length >= room) break;
    room -= line.length + 1;
    unsaid -= paths.filter((path) => named.has(path)).length;
    lines.push(line);
  }
  if (unsaid > 0) lines.push(`- and ${unsaid} more.`);
  return [...lines, ending].join("\n").trimEnd();
}

export function repairedMessage(tool: string, changes: readonly Change[], corrected: string): string {
  const ending = canShow(corrected, MAX_SHOWN_CALL)
    ? `Corrected call: ${corrected}`
    : "The corrected call has these changes, and every other value whole and as it was.";
  return compose(`The ${clip(tool, MAX_NAME)} call has faulty arguments.`, changes, ending);
}

export function rejectedMessage(tool: string, findings: readonly Finding[], changes: readonly Change[]): string {
  return compose(
    `The ${clip(tool, MAX_NAME)} call has faulty arguments, with no safe repair.`,
    [...findings, ...changes],
    "",
  );
}

export function suspectMessage(tool: string, remarks: readonly Remark[]): string {
  return compose(
    `No schema is known for ${clip(tool, MAX_NAME)}, so the call is left as sent. This may be a mistake:`,
    remarks,
    "",
  );
}

export function unknownToolMessage(tool: string, near: string): string {
  return `${PREFIX} This session has no tool named "${clip(tool, MAX_NAME)}"; did you mean "${clip(near, MAX_NAME)}"?`;
}

const FATES = {
  stopped: "It did not run.",
  unrepaired: "It went on as sent, so check its result before sending it again.",
};

/** Adds what became of the call to a message's first line. */
export function withFate(message: string, fate: keyof typeof FATES): string {
  return message.replace(/\n|$/, ` ${FATES[fate]}$&`);
}

const LESSONS: Readonly<Record<RuleName, string>> = {
  "glm-pairs": "send a JSON object, not template tags",
  "json-syntax": "send strict JSON",
  envelope: "send the fields as one object, at the top level",
  "template-markers": "send no template tags",
  alias: "use the schema's name for the field",
  "optional-null": "leave an optional field out instead of sending null",
  "stringified-collection": "send a list or object as JSON, not inside a string",
  "quoted-scalar": "quote strings, and only strings",
  "empty-object": "send [] for an empty list",
  "wrap-item": "send a list even for one item",
  autolink: "send a plain path, not a Markdown link",
  "tool-name": "use the tool's name exactly as it is offered",
  "leaked-call": "send a real tool call, not text",
};

/** One line on a repair that has been made, for the first repair by each rule. */
export function repairNote(tool: string, repairs: readonly Repair[]): string {
  const lessons = repairs.map(({ rule, path }) => `${fieldName(path)}: ${LESSONS[rule]} (${rule})`);
  return `${PREFIX} Repaired this ${clip(tool, MAX_NAME)} call, so it need not be sent again. ${clip(lessons.join("; "), 1200)}.`;
}
