// Reads the names of fields: what kind of value a name stands for, and whether two names differ only in spelling.
import { distance } from "fastest-levenshtein";
import { isRecord } from "../util/values.ts";

// A name's last word tells what a field holds. An item of a list goes by its list's name.
const PATH_WORD = /(?:^| )(?:(?:path|file|file ?name|filepath|dir|folder|cwd|workdir)s?|director(?:y|ies))$/;
const CONTENT_WORD = /(?:^| )(?:contents?|texts?|body)$|^(?:old|new)(?: ?(?:string|str|text|source|code|lines?))?$/;
const PATTERN_WORD = /(?:^| )(?:pattern|regex|regexp|glob|include|exclude|ignore)(?:e?s)?$/;
const COMMAND_WORD = /(?:^| )(?:command|cmd|args|argv|arguments)$/;
const LOCATION_WORD = /(?:^| )(?:src|dst|dest|destination|url|uri)s?$/;
/** Only the end of a name is read. Otherwise a huge name would be read again for every item of a long list. */
const NAME_END = -64;

/** `filePath`, `file_path` and `FILE-PATH` all give `file path`. */
export function wordsOf(name: string): string {
  return name
    .replace(/([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z]{2})/g, "$1$3 $2$4")
    .replace(/[^A-Za-z0-9]+/g, " ")
    .trim()
    .toLowerCase();
}

/** Whether the last words of a field's name match `word`. */
export function nameEndsIn(word: RegExp, name: string): boolean {
  return word.test(wordsOf(name.slice(NAME_END)));
}

/** Whether a field holds free text, which no rule edits. Any value of several lines counts as that. */
export function isContent(name: string, value = ""): boolean {
  return value.includes("\n") || nameEndsIn(CONTENT_WORD, name);
}

export function isPath(name: string, value = ""): boolean {
  return nameEndsIn(PATH_WORD, name) && !value.includes("\n");
}

/** Whether a field holds a path, a URL, or the source or destination of a copy. */
export function isLocation(name: string): boolean {
  return isPath(name) || nameEndsIn(LOCATION_WORD, name);
}

export function isPattern(name: string): boolean {
  return nameEndsIn(PATTERN_WORD, name);
}

export function isCommand(name: string): boolean {
  return nameEndsIn(COMMAND_WORD, name);
}

const DRY_RUN = /(?:^| )(?:dry ?run|what ?if|no ?op)(?: only| mode)?$|^dry$/;
/** These names may also hold data, such as a preview's text, so they count only with a value like `true`. */
const LIKE_DRY_RUN =
  /^(?:is |only )?(?:preview|simulate|simulation|pretend)(?: only| mode| changes)?$|^(?:check|validate|plan|test) (?:only|mode)$/;
const YES = /^(?:true|yes|on|1)$/i;
const NO = /^(?:false|no|off|0|none|null|)$/i;

/**
 * Whether a field of this name asks a tool to show what it would do, without doing it. No rule drops such a field, even
 * an empty one, since the tool would then act for real.
 */
export function asksForDryRun(name: string, { takesText = false } = {}): boolean {
  const words = wordsOf(name);
  return DRY_RUN.test(words) || (!takesText && LIKE_DRY_RUN.test(words));
}

/** Whether this field, or one inside it, turns a dry run on. */
export function holdsDryRun(name: string, value: unknown): boolean {
  if (Array.isArray(value)) return value.some((item) => holdsDryRun(name, item));
  if (isRecord(value)) return Object.entries(value).some(([key, inner]) => holdsDryRun(key, inner));
  const text = String(value).trim();
  return YES.test(text) ? asksForDryRun(name) : !NO.test(text) && DRY_RUN.test(wordsOf(name));
}

/** Separators between words. One at either end (`-created`, `_id`) or between digits (`1-2`) means something. */
const SEPARATORS = /(?<=\p{L})[\s_-]{1,4}(?=[\p{L}\p{N}])|(?<=\p{N})[\s_-]{1,4}(?=\p{L})/gu;
const QUOTED = /^\\?(["'`])(.*?)\\?\1$/;

function withoutSeparators(text: string): string {
  return text.replace(SEPARATORS, "").replace(/[ _]/g, "-");
}

/** Normalises a key, so that keys which differ only in case, separators, padding or quotes become equal. */
export function normaliseKey(key: string): string {
  const bare = withoutSeparators(key.trim().replace(QUOTED, "$2").trim());
  // `-c` and `-C` are different options.
  return /^-*.$/.test(bare) ? bare : bare.toLowerCase();
}

/** Normalises an enum member, so that members which differ only in case, separators or padding become equal. */
export function normaliseMember(member: string): string {
  const bare = withoutSeparators(member.trim());
  // `1m` is a minute and `1M` a month.
  return /^\d+M$/.test(bare) ? bare : bare.toLowerCase();
}

const LONGEST_NAME = 128;

/** The edit distance between two names, or infinity if they are too different for a suggestion. */
function distanceIfClose(sent: string, known: string): number {
  const [a, b] = [sent.replaceAll(" ", ""), known.replaceAll(" ", "")];
  const edits = distance(a, b);
  if (edits <= Math.min(a.length, b.length) / 4) return edits;
  const swapped = edits === 2 && [...a].sort().join("") === [...b].sort().join("");
  const contained = ` ${sent} `.includes(` ${known} `) || ` ${known} `.includes(` ${sent} `);
  return swapped || contained ? edits : Number.POSITIVE_INFINITY;
}

/** The known name closest to `name`, if one is close. Use it only for a suggestion, never for a repair. */
export function closestName(name: string, known: readonly string[]): string | undefined {
  if (name.length > LONGEST_NAME) return undefined;
  const words = wordsOf(name);
  const distances = words ? known.map((candidate) => distanceIfClose(words, wordsOf(candidate))) : [];
  const least = distances.reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY);
  return Number.isFinite(least) ? known[distances.indexOf(least)] : undefined;
}
