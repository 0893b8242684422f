/** Canonical field name to the names that models send in its place. */
export type FieldAliases = Readonly<Record<string, readonly string[]>>;

/** How a tool reads, writes or edits one file. A string is a field's name, which is the key itself by default. */
export interface FileTool {
  action: "read" | "write" | "edit";
  path?: string;
  content?: string;
  oldText?: string;
  newText?: string;
  replaceAll?: string;
  /** A list of several edits, each with the fields of one. */
  edits?: string;
  /** It takes CRLF and LF for the same. */
  evensLineEnds?: boolean;
}

/**
 * Paths that a tool takes beside absolute ones: from the working folder, and from `~`. With `mention`, some versions of
 * the host drop a leading `@`: pi did until 1.11.
 */
export type PathForm = "relative" | "home" | "mention";

/** What is known of a host's own file tool beyond that. */
export interface BuiltInFileTool extends FileTool {
  /** For a tool that does several things: the value of `command` for which this row holds. */
  command?: string;
  pathForms?: readonly PathForm[];
  /** It evens out the file's line ends, but not those of the old text. */
  refusesCarriageReturns?: true;
  /** It finds a text whose quote marks, or also dashes and spaces, are typographic on one side only. */
  straightens?: "quotes" | "punctuation";
  /** What its result holds on success, where a hook or the proxy is not told of each failure. */
  success?: RegExp;
  /** Each of its edits is looked for in the file as it was before the call. */
  editsAtOnce?: true;
}

/** What a host's table says of one of its built-in tools. */
export interface BuiltIn {
  /** Other hosts' names for the same tool. */
  names?: readonly string[];
  /** The tool ignores a field that it does not declare, so these are renamed even in a call that passes. */
  aliases?: FieldAliases;
  /** Undeclared fields that only explain the call. They are dropped where the schema refuses them. */
  commentary?: readonly string[];
  /** Optional text fields for which `""` can only mean "left out". */
  blanks?: readonly string[];
  /** A required field that is only displayed, and the field to take it from when it is missing. */
  labels?: Readonly<Record<string, string>>;
  /** It only reads local files, so running it unasked can do no harm. */
  readsOnly?: true;
  /** It waits for something else to finish, so calling it again and again is no loop. */
  waits?: true;
  /** It runs commands or an agent, and so may change any file. */
  runsCommands?: true;
  files?: readonly BuiltInFileTool[];
}

export type BuiltIns = Readonly<Record<string, BuiltIn>>;
