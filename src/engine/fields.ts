const PATH_WORD = /(?:^| )(?:(?:path|file|file ?name|filepath|dir|folder|cwd|workdir)s?|director(?:y|ies))$/;
const CONTENT_WORD = /(?:^| )(?:contents?|texts?|body)$|^(?:old|new)(?: ?(?:string|str|text|source|code|lines?))?$/;
/** Only a name's end tells its kind, and a list asks once for each item. */
const NAME_END = -64;

/** `filePath`, `file_path` and `FILE-PATH` all give `file path`. */
export function wordsOf(name: string): string {
  return name
    .replace(/([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z]{2})/g, "$1$3 $2$4")
    .replace(/[^A-Za-z0-9]+/g, " ")
    .trim()
    .toLowerCase();
}

/** Free text, which no rule edits. An item of a list has the list's name. */
export function isContent(name: string, value: string): boolean {
  return value.includes("\n") || CONTENT_WORD.test(wordsOf(name.slice(NAME_END)));
}

export function isPath(name: string, value: string): boolean {
  return PATH_WORD.test(wordsOf(name.slice(NAME_END))) && !value.includes("\n");
}
