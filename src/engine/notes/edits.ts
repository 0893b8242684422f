// The note on an edit that misses, with the file's real lines.
import { type FileLines, MAX_MATCHES, type Place, skeletonOf } from "../edits/match.ts";
import { isBlank, linesOf } from "../edits/text.ts";
import { canShow } from "../families/markers.ts";
import type { Note } from "../types.ts";

type Fault = "empty" | "changed" | "applied" | "inexact" | "misquoted" | "numbered" | "several" | "equal";

/** Why an edit misses the file's text, and where. */
export interface Miss {
  fault: Fault;
  /** The lines to show. */
  places: readonly Place[];
  /** The text that was found, or nearly found, at the places. */
  quoted: string;
}

export interface NoteOptions {
  /** Whether a message may hold this line of the file. Any other line is named by its number only. */
  mayShow?: ((line: string) => boolean) | undefined;
  /** What a message calls the tool. */
  tool?: string | undefined;
  /** What a message calls the old text. */
  field?: string | undefined;
}

/** The characters that a message may spend on the file's lines, so that it is no longer than our other messages. */
const ROOM_FOR_LINES = 950;
const SHOWN_PLACES = 3;
const NAMED_PLACES = 12;
const LEAD_IN = 80;

const COPY = "Send the edit again with the old text copied exactly from these lines, without their numbers.";
const READ = "Read those lines, and send the edit again with the old text copied exactly from them.";
const WIDEN = "Send the edit again with enough of the lines around the one place that you mean, copied exactly.";
const MOVE_ON = "If the file is as you want it, go on to the next step; otherwise edit its present text.";
const CHANGE = "If a change is still needed, send an edit whose new text differs; otherwise go on to the next step.";
const READ_AGAIN = "Read the file again, and edit its present text if the change is still needed.";
const ANCHOR =
  "To add text, send a line of the file as the old text, and that line with your addition as the new text.";

const WORDS: Readonly<Record<Fault, { cause: string; action?: string }>> = {
  empty: { cause: "is empty, but the file is not", action: ANCHOR },
  changed: { cause: "is no longer in the file: the file has changed since you saw that text", action: READ_AGAIN },
  inexact: { cause: "differs from the file in white space, backslashes or quote marks" },
  misquoted: { cause: "is not in the file" },
  numbered: { cause: "holds line numbers, which are not part of the file" },
  several: { cause: "fits several places in the file", action: WIDEN },
  applied: {
    cause: "is not in the file, but the new text is, so the edit seems to be applied already",
    action: MOVE_ON,
  },
  equal: { cause: "is the same as the new text, so the edit would change nothing", action: CHANGE },
};

/** The index of a line in the file, and the line of the quoted text that it is compared with. */
interface Difference {
  index: number;
  sent: string;
}

/** The first line that differs. A wrong word comes before wrong spacing, which is often the same in every line. */
function firstDifference(file: FileLines, { first, last }: Place, quoted: string): Difference | undefined {
  const sent = linesOf(quoted).filter((line) => !isBlank(line));
  const rows: Difference[] = [];
  for (let index = first; index <= last; index++)
    if (!isBlank(file.line(index))) rows.push({ index, sent: sent[rows.length] ?? "" });
  const differsAs = (form: (line: string) => string): Difference | undefined =>
    rows.find(({ index, sent: line }, row) => {
      const isEdge = row === 0 || row === sent.length - 1;
      return isEdge ? !form(file.line(index)).includes(form(line)) : form(file.line(index)) !== form(line);
    });
  // Going by position alone would name the wrong line after one that was left out.
  const known = new Set(sent.map(skeletonOf));
  const edges = [sent[0], sent.at(-1)].map((line = "") => skeletonOf(line)).filter((line) => /\w/.test(line));
  const isKnown = (line = ""): boolean => known.has(line) || edges.some((edge) => line.includes(edge));
  const unknown = rows.find(({ index }) => !isKnown(file.skeletons[index]));
  return unknown ?? differsAs(skeletonOf) ?? differsAs((line) => line.trim()) ?? differsAs((line) => line);
}

/** Of a line too long to show, the part where it first differs from `sent`. */
function excerpt(line: string, sent: string, room: number): string {
  if (line.length <= room) return line;
  const text = sent.trim();
  let at = Math.max(0, line.indexOf(text.slice(0, 16)));
  for (let offset = 0; offset < text.length && line[at] === text[offset]; offset++) at++;
  const start = Math.max(0, Math.min(at - Math.max(LEAD_IN, room / 2), line.length - room));
  const part = line.slice(start, start + room).replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, "");
  return `${start > 0 ? "…" : ""}${part}${start + room < line.length ? "…" : ""}`;
}

const span = ({ first, last }: Place): string =>
  first === last ? `line ${first + 1}` : `lines ${first + 1}-${last + 1}`;

/** A line of the file. It has no text if it may not be shown. */
type Row = [index: number, text?: string];

/** As many of a place's lines as fit, spreading from `focus`. */
function rowsOf(file: FileLines, place: Place, focus: Difference, room: number, { mayShow }: NoteOptions): Row[] {
  const rows: Row[] = [];
  let left = room;
  const take = (index: number, text = file.line(index)): boolean => {
    if (index < place.first || index > place.last) return false;
    const isShown = isBlank(text) || ((mayShow?.(file.line(index)) ?? true) && canShow(text, Number.POSITIVE_INFINITY));
    const length = isShown ? `${index + 1}|${text}\n`.length : `(${span(place)} not shown)\n`.length;
    if (length > left) return false;
    left -= length;
    rows.push(isShown ? [index, text] : [index]);
    return true;
  };
  take(focus.index, excerpt(file.line(focus.index), focus.sent, room - 20));
  for (let [up, down, grows] = [focus.index - 1, focus.index + 1, true]; grows; ) {
    const [tookUp, tookDown] = [take(up), take(down)];
    [up, down, grows] = [up - Number(tookUp), down + Number(tookDown), tookUp || tookDown];
  }
  return rows.sort(([a], [b]) => a - b);
}

function printRows(rows: readonly Row[]): string[] {
  let first = 0;
  return rows.flatMap(([index, text], row) => {
    if (text !== undefined) return `${index + 1}|${text}`;
    if (row === 0 || rows[row - 1]?.[1] !== undefined) first = index;
    const goesOn = row + 1 < rows.length && rows[row + 1]?.[1] === undefined;
    return goesOn ? [] : `(${span({ first, last: index })} not shown)`;
  });
}

function whereOf({ fault, places }: Miss, difference: Difference | undefined): string {
  const place = places[0] as Place;
  if (places.length > 1) {
    const starts = [...new Set(places.map(({ first }) => first + 1))];
    const more = starts.length > NAMED_PLACES || places.length > MAX_MATCHES ? " and more" : "";
    const named = `line${starts.length > 1 ? "s" : ""} ${starts.slice(0, NAMED_PLACES).join(", ")}${more}`;
    return `${fault === "several" ? "They" : "The closest places"} start at ${named}:`;
  }
  const isThere = fault === "applied" || (fault === "equal" && !difference);
  const differs = difference && !isThere ? `, and the first line that differs is ${difference.index + 1}` : "";
  return `${isThere ? "It is at" : "The closest place is"} ${span(place)}${differs}:`;
}

export function missNote(file: FileLines, miss: Miss, options: NoteOptions): Note {
  const { tool = "the edit", field = "The old text" } = options;
  const { cause, action: ownAction } = WORDS[miss.fault];
  const headline = { assumedFate: "stopped", tool, summary: `${field} ${cause}.` } as const;
  if (miss.places.length === 0) return { ...headline, advice: { again: ownAction ?? READ_AGAIN } };

  const shown = miss.places.slice(0, SHOWN_PLACES).filter(({ first }, at) => first !== miss.places[at - 1]?.first);
  const differences = shown.map((place) => firstDifference(file, place, miss.quoted));
  // With several places, the lines around each are shown too, so that the model can tell them apart.
  const margin = miss.fault === "several" ? 1 : 0;
  const blocks = shown.map(({ first, last }, at) => {
    const place = { first: Math.max(0, first - margin), last: Math.min(file.lines.length - 1, last + margin) };
    const focus = differences[at] ?? { index: first, sent: miss.quoted };
    return rowsOf(file, place, focus, Math.floor(ROOM_FOR_LINES / shown.length), options);
  });
  const rows = [...new Map(blocks.flat().map(([index, text]) => [index, text]))]
    .filter(([index]) => file.startOf(index) < file.text.length)
    .sort(([a], [b]) => a - b);
  const isPartial = rows.some(([, text]) => text === undefined);
  const isCut = shown.some(({ first, last }, at) => (blocks[at]?.length ?? 0) <= last - first);
  const action = ownAction ?? (isPartial ? READ : COPY);
  const hasText = rows.some(([, text = ""]) => !isBlank(text));
  const where = whereOf(miss, differences[0]);
  const details = [
    ...(hasText ? [where, ...printRows(rows)] : [where.replace(/:$/, ".")]),
    ...(hasText && isCut ? ["(the rest is left out)"] : []),
  ];
  const again = isPartial && action !== READ ? `Read those lines first. ${action}` : action;
  return { ...headline, details, advice: { again } };
}
