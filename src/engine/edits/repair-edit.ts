import { type Alignment, align, isSameLine } from "./align.ts";
import { appliedPlace } from "./applied.ts";
import { carryOver, type Texts } from "./carry-over.ts";
import { type Reading, readingsOf } from "./escapes.ts";
import { type Reindent, reindentsOf } from "./indentation.ts";
import { likelyPlaces } from "./likeness.ts";
import { FileLines, isBlank, linesOf, MAX_MATCHES, type Match, type Place, withLineFeeds } from "./lines.ts";
import { type Miss, missMessage, type Wording } from "./messages.ts";
import { occurrences } from "./search.ts";

export interface Edit extends Wording {
  /** The whole file. */
  text: string;
  oldText: string;
  newText: string;
  /** `true` if every match is to be replaced. With `false`, an old text that is there twice as sent is rejected. */
  replaceAll?: boolean | undefined;
  /** The tool takes CRLF and LF for the same, so a difference in line ends is none. */
  evensLineEnds?: boolean | undefined;
  /** With `false`, an edit that could be repaired is rejected with the file's lines. */
  mayRepair?: boolean | undefined;
}

export interface EditOutcome {
  /** An edit that resembles nothing in the file is `valid` too: the tool's own error says all that can be said. */
  status: "valid" | "repaired" | "rejected";
  /** As sent, unless the edit is `repaired`. */
  oldText: string;
  newText: string;
  /** For the model, if the edit is `rejected`. */
  message?: string;
}

/** A place that has one reading of the old text, but for white space, backslashes and quote marks. */
interface Candidate {
  match: Match;
  reading: Reading;
  alignment: Alignment | undefined;
  reindents: Reindent[];
}

const BYTE_ORDER_MARK = /^\ufeff/;
/** As the hosts' read tools number lines, and as our own messages do. */
const LINE_NUMBER = /^ *\d+(?:[\t→]|: ?|\|)/;

function candidatesOf(file: FileLines, readings: readonly Reading[]): Candidate[] {
  return readings.flatMap((reading) => {
    const matches = file.matchesOf(reading.oldText);
    const [sent, written] = [linesOf(reading.oldText), linesOf(reading.newText)];
    return matches.map((match) => {
      const alignment = matches.length > MAX_MATCHES ? undefined : align(file, match, sent);
      return { match, reading, alignment, reindents: alignment ? reindentsOf(alignment, written, file) : [] };
    });
  });
}

/** The candidates of the closest kind that has any, one for each place. */
function closest(file: FileLines, candidates: readonly Candidate[], sent: string): Candidate[] {
  // With line feeds in the file, such a match would have been exact.
  const differsInLineEnds = ({ alignment }: Candidate): boolean =>
    alignment !== undefined && withLineFeeds(alignment.own).endsWith(withLineFeeds(sent));
  const isUniform = ({ alignment, reindents }: Candidate): boolean =>
    reindents.length > 0 && alignment?.pairs.every(isSameLine) === true;
  const isWhole = ({ match }: Candidate): boolean => !file.cutsWord(match);
  const kinds = [...[differsInLineEnds, isUniform, isWhole].map((kind) => candidates.filter(kind)), candidates];
  const found = kinds.find(({ length }) => length > 0) ?? [];
  const places = found.map(({ match }) => `${match.first} ${match.before}`);
  return found.filter((_, at) => places.indexOf(places[at] as string) === at);
}

function sole(results: readonly (Texts | undefined)[]): Texts | undefined {
  const [first] = results;
  return results.every((each) => each?.oldText === first?.oldText && each?.newText === first?.newText)
    ? first
    : undefined;
}

function repairAt(file: FileLines, { match, reading, alignment, reindents }: Candidate): Texts | undefined {
  if (!alignment || reading.isDoubtful || file.cutsWord(match)) return undefined;
  const written = linesOf(reading.newText);
  if (reindents.length === 0) return carryOver(alignment, written);
  return sole(reindents.flatMap((reindent) => carryOver(alignment, written, reindent) ?? []));
}

function exactPlaces(file: FileLines, part: string): Place[] {
  return occurrences(file.text, part, MAX_MATCHES + 1).map((start) => file.placeAt(start, part.length));
}

/** The old text with no line numbers, if every line has one. */
function unnumbered(oldText: string): string | undefined {
  const lines = linesOf(oldText.trimEnd());
  const isNumbered = lines.every(
    (line, at) => LINE_NUMBER.test(line) || (lines.length > 1 && (at === 0 || isBlank(line))),
  );
  return isNumbered ? lines.map((line) => line.replace(LINE_NUMBER, "")).join("\n") : undefined;
}

/** For an old text that has no match, whatever its white space, backslashes and quote marks. */
function misquoted(file: FileLines, readings: readonly Reading[]): Miss | undefined {
  const [sent, unescaped = sent] = readings as [Reading, Reading?];
  const bare = unnumbered(sent.oldText);
  const matches = bare === undefined ? [] : file.matchesOf(bare);
  if (bare !== undefined && matches.length > 0) return { fault: "numbered", places: matches, quoted: bare };
  const quoted = bare ?? (sent.oldText.includes("\n") ? sent : unescaped).oldText;
  const places = likelyPlaces(file, quoted);
  return (
    appliedPlace(file, readings, places) ?? (places.length > 0 ? { fault: "misquoted", places, quoted } : undefined)
  );
}

/** For an old text that is not there exactly once, or is the same as the new text. */
function judge(file: FileLines, sent: Texts, { replaceAll, mayRepair = true }: Edit): Texts | Miss | undefined {
  const { oldText: quoted } = sent;
  const exact = exactPlaces(file, quoted);
  const isEqual = quoted === sent.newText;
  if (exact.length > 0) return { fault: isEqual ? "equal" : "several", places: exact, quoted };
  const readings = readingsOf(sent);
  const candidates = closest(file, candidatesOf(file, readings), quoted);
  const places = candidates.map(({ match }) => match);
  if (isEqual)
    return { fault: "equal", quoted, places: places[0] ? places : (misquoted(file, readings)?.places ?? []) };
  const [first] = candidates;
  if (!first) return misquoted(file, readings);

  const miss = { places, quoted: first.reading.oldText };
  const applied = appliedPlace(file, readings, places);
  if (applied) return applied;
  const isApart = places.every(({ first: line }, at) => line > (places[at - 1]?.last ?? -1));
  if (candidates.length > 1 && !(replaceAll && isApart)) return { fault: "several", ...miss };
  const repaired = sole(candidates.map((candidate) => repairAt(file, candidate)));
  if (!repaired || !mayRepair) return { fault: "inexact", ...miss };
  if (repaired.oldText === repaired.newText) return { fault: "applied", ...miss };
  const repairedPlaces = exactPlaces(file, repaired.oldText);
  return repairedPlaces.length === candidates.length ? repaired : { fault: "several", ...miss, places: repairedPlaces };
}

/** Most edits are exact, so this does not index the file, or even copy it. */
export function isExact({ text, oldText, replaceAll, evensLineEnds }: Edit): boolean {
  const plain = evensLineEnds ? withLineFeeds(oldText) : oldText;
  const hasTwoForms = evensLineEnds && plain.includes("\n") && text.includes("\r");
  const forms = hasTwoForms ? [plain.replaceAll("\n", "\r\n"), plain] : [plain];
  const most = replaceAll === false ? 2 : 1;
  return forms.some((form) => occurrences(text, form, most).length === 1);
}

/** Checks an edit against the file's text. A repaired edit's old text is the file's own, and is there exactly once. */
export function repairEdit(edit: Edit): EditOutcome {
  const { text, oldText, newText, replaceAll, evensLineEnds } = edit;
  const asSent: EditOutcome = { status: "valid", oldText, newText };
  if (oldText === "" || (oldText !== newText && isExact(edit))) return asSent;

  const even = evensLineEnds ? withLineFeeds : (part: string): string => part;
  const file = new FileLines(even(text.replace(BYTE_ORDER_MARK, "")));
  const evened = { oldText: even(oldText), newText: even(newText) };
  // A file with both kinds of line end has an exact edit that only now shows as one.
  if (evensLineEnds && oldText !== newText && isExact({ text: file.text, ...evened, replaceAll })) return asSent;
  const result = judge(file, evened, edit);
  if (!result) return asSent;
  if (!("fault" in result)) return { status: "repaired", ...result };
  return { ...asSent, status: "rejected", message: missMessage(file, result, edit) };
}
