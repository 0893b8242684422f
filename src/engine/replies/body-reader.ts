import type { Body } from "./grammar.ts";

/** No closing tag or quote is longer. */
const LONGEST_STOP = 40;

const literal = (text: string): string => text.replace(/[|\\]/g, "\\$&");
const patterns = new Map<string, RegExp>();

function patternOf(parts: readonly (string | undefined)[]): RegExp {
  const source = parts.filter(Boolean).join("|");
  const pattern = patterns.get(source) ?? new RegExp(source, "gs");
  patterns.set(source, pattern);
  return pattern;
}

/** Finds where a tag's body ends, in text that comes piece by piece. */
export class BodyReader {
  text = "";
  isClosed = false;
  private quote: string | undefined;
  private depth = 0;
  private readonly stops: RegExp;
  private stopsInString: RegExp | undefined;

  constructor(private readonly body: Body) {
    const { until, quotes = [], isBracketed, hasEscapes } = body;
    const ends = [until && `(${until})`, isBracketed && String.raw`[[\]{}]`];
    this.stops = patternOf([...ends, hasEscapes && String.raw`\\.`, ...quotes.map(literal)]);
  }

  /** Gives the position that it reached, or `undefined` when it needs more text. */
  read(text: string, at: number): number | undefined {
    const stops = this.stopsInString ?? this.stops;
    stops.lastIndex = at;
    const stop = stops.exec(text);
    const end = stop ? stops.lastIndex : text.length - LONGEST_STOP;
    if (end <= at || (stop && this.mayBeLongerQuote(text, stop.index))) return undefined;
    const isClosingTag = stop?.[1] !== undefined;
    this.text += text.slice(at, isClosingTag ? stop.index : end);
    if (isClosingTag) this.isClosed = true;
    else if (stop) this.pass(stop[0]);
    return end;
  }

  private mayBeLongerQuote(text: string, at: number): boolean {
    const isStart = (quote: string): boolean => text.length - at < quote.length && quote.startsWith(text.slice(at));
    return this.quote === undefined && !!this.body.quotes?.some(isStart);
  }

  private pass(stop: string): void {
    if (stop === this.quote) this.quote = this.stopsInString = undefined;
    else if (this.body.quotes?.includes(stop)) {
      this.quote = stop;
      this.stopsInString = patternOf([this.body.hasEscapes && String.raw`\\.`, literal(stop)]);
    } else if (stop === "[" || stop === "{") this.depth++;
    else if (stop === "]" || stop === "}") this.isClosed = --this.depth === 0;
  }
}
