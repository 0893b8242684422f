const PATH_WORD = /(?:^| )(?:(?:path|file|file ?name|filepath|dir|folder|cwd|workdir)s?|director(?:y|ies))$/;
const CONTENT_WORD = /(?:^| )(?:contents?|texts?|body)$|^(?:old|new)(?: ?(?:string|str|text|source|code|lines?))?$/;
const PATTERN_WORD = /(?:^| )(?:pattern|regex|regexp|glob|include|exclude|ignore)(?:e?s)?$/;
const COMMAND_WORD = /(?:^| )(?:command|cmd|args|argv|arguments)$/;
const LOCATION_WORD = /(?:^| )(?:src|dst|dest|destination|url|uri)s?$/;
/** Only the end of a name is read, so that a huge name over a long list does not cost their product. */
const NAME_END = -64;

/** `filePath`, `file_path` and `FILE-PATH` all give `file path`. */
export function wordsOf(name: string): string {
  return name
    .replace(/([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z]{2})/g, "$1$3 $2$4")
    .replace(/[^A-Za-z0-9]+/g, " ")
    .trim()
    .toLowerCase();
}

export function nameEndsIn(word: RegExp, name: string): boolean {
  return word.test(wordsOf(name.slice(NAME_END)));
}

/** Free text, which no rule edits. An item of a list has the list's name. */
export function isContent(name: string, value = ""): boolean {
  return value.includes("\n") || nameEndsIn(CONTENT_WORD, name);
}

export function isPath(name: string, value = ""): boolean {
  return nameEndsIn(PATH_WORD, name) && !value.includes("\n");
}

/** A path, a URL, or either end of a copy. */
export function isLocation(name: string): boolean {
  return isPath(name) || nameEndsIn(LOCATION_WORD, name);
}

export function isPattern(name: string): boolean {
  return nameEndsIn(PATTERN_WORD, name);
}

export function isCommand(name: string): boolean {
  return nameEndsIn(COMMAND_WORD, name);
}

/** A field such as `env_file` may hold the file itself. */
const FILE_WORD = /(?:^| )files?$/;
const FILE_NAME = /^[^\s=]+(?:[\r\n]+[^\s=]*)?\.\w{1,5}$/;
const LONGEST_FILE_NAME = 1024;
/** The first line of a drawing's path, or of prose. */
const NAMES_NO_FILE = /^[Mm] ?-?[\d.]+[ ,]|^(?!.*(?:[/\\]|\.\w+$)).* /;

/** Whether text that is meant as one path holds a line break. */
export function isBrokenPath(name: string, text: string, isItem: boolean): boolean {
  if (!(text.includes("\n") || text.includes("\r")) || !isPath(name)) return false;
  // One string for `paths` may hold one on each line.
  if (!isItem && /s$/i.test(name)) return false;
  const start = text.trim().slice(0, LONGEST_FILE_NAME);
  if (nameEndsIn(FILE_WORD, name)) return start.length < LONGEST_FILE_NAME && FILE_NAME.test(start);
  const [firstLine = ""] = start.split(/[\r\n]/, 1);
  return firstLine === start || !NAMES_NO_FILE.test(firstLine);
}
