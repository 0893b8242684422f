/** Canonical field name to the names that models send in its place. */
export type FieldAliases = Readonly<Record<string, readonly string[]>>;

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
}

export type BuiltIns = Readonly<Record<string, BuiltIn>>;
