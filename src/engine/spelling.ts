/** A mark at either end, as in `-created` or `_id`, or between digits, as in `1-2`, has a meaning. */
const SEPARATORS = /(?<=\p{L})[\s_-]{1,4}(?=[\p{L}\p{N}])|(?<=\p{N})[\s_-]{1,4}(?=\p{L})/gu;
const QUOTED = /^\\?(["'`])(.*?)\\?\1$/;

function withoutSeparators(text: string): string {
  return text.replace(SEPARATORS, "").replace(/[ _]/g, "-");
}

/** The same text for keys that differ only in case, separators, padding or quotes. */
export function foldKey(key: string): string {
  const bare = withoutSeparators(key.trim().replace(QUOTED, "$2").trim());
  // `-c` and `-C` are different options.
  return /^-*.$/.test(bare) ? bare : bare.toLowerCase();
}

/** The same text for enum members that differ only in case, separators or padding. */
export function foldMember(member: string): string {
  const bare = withoutSeparators(member.trim());
  // `1m` is a minute and `1M` a month.
  return /^\d+M$/.test(bare) ? bare : bare.toLowerCase();
}
