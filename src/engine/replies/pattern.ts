/** One piece of a pattern's source: a group's bracket or a bar, or else one character or class with its count. */
const PIECE = /(\((?:\?(?::|=|<\w+>))?|\)\??|\|)|(?:\\.|\[(?:\\.|[^\]])*\]|.)(?:\?|\{[\d,]+\})?/g;

/** `unfinished`: the text ends part of the way through a match. */
export type Match = RegExpExecArray | "unfinished" | undefined;

/**
 * A regular expression that can also tell when a text ends part of the way through it. Its source may hold groups,
 * a final lookahead and bounded counts. `*` and `+` are left out, so that a match has a bounded length.
 */
export class Pattern {
  readonly source: string;
  private whole: RegExp | undefined;
  private start: RegExp | undefined;

  constructor(source: string) {
    this.source = source;
  }

  occursIn(text: string): boolean {
    return new RegExp(this.source).test(text);
  }

  matchAt(text: string, index: number): Match {
    this.whole ??= new RegExp(this.source, "y");
    this.start ??= new RegExp(`(?:${this.source.replace(PIECE, orEnd)})$`, "y");
    this.whole.lastIndex = this.start.lastIndex = index;
    return this.whole.exec(text) ?? (this.start.test(text) ? "unfinished" : undefined);
  }
}

function orEnd(piece: string, bracket: string | undefined): string {
  if (bracket === undefined) return `(?:${piece}|$)`;
  return bracket.startsWith("(") ? "(?:" : bracket;
}

/** The source that matches any of `sources`. Groups lose their names, which may occur only once. */
export function anyOf(sources: readonly (string | undefined)[]): string {
  const distinct = new Set(sources.filter((source) => source !== undefined));
  return `(?:${[...distinct].join("|").replace(/\(\?<\w+>/g, "(?:")})`;
}
