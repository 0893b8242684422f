// What one agent has been shown of a file, or has written to it. Only hashes are stored, of the path and of the lines.
import {
  hasWord,
  isBlank,
  LINE_NUMBER,
  linesOf,
  occurrences,
  withLineFeeds,
  withoutByteOrderMark,
} from "../../engine/edits/text.ts";
import type { Store } from "../../state/store.ts";
import { tryParse } from "../../util/values.ts";
import type { FileUse, Replacement } from "./file-use.ts";

/**
 * The hashes are stored in pages, so that each read of a file costs the same however many came before it. A page is one
 * string of hashes separated by spaces. When the last page is full, the oldest is overwritten.
 */
const PAGE_LENGTH = 64 * 1024;
const KEPT_PAGES = 32;
/** Most edits ask about a few lines, and searching the pages for those is cheaper than building an index. */
const LOOKUPS_WITHOUT_INDEX = 50;
/** The most lines that are remembered from one result. Hosts show far fewer at a time. */
const KEPT_LINES = 20_000;
/** The most matches whose surroundings are remembered, for an edit that replaces every match. */
const MAX_TRACKED_MATCHES = 20;

/**
 * Each line joined to the one before it, which records their order. The first is trimmed, since a quote may omit its
 * indentation.
 */
const linePairs = (lines: readonly string[]): string[] =>
  lines.slice(1).map((line, at) => `${lines[at]?.trimStart()}\n${line}`);

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

/** The file's text in a read's result. Hosts number its lines or do not, and some wrap it in JSON. */
function textsShownIn(result: string, depth = 2): string[] {
  const lines = linesOf(result);
  const jsonLines = depth > 0 ? lines.filter((line) => /^\s*(?:[{[].*\\n|\{")/.test(line)) : [];
  const wrapped = jsonLines.flatMap((line) => stringsIn(tryParse(line)));
  const numbered = lines.filter((line) => LINE_NUMBER.test(line)).length;
  return [
    // A few numbers at the start of lines may be the file's own.
    ...(numbered > lines.length / 2 ? [] : [result]),
    ...(numbered > 0 ? [lines.map((line) => withoutByteOrderMark(line.replace(LINE_NUMBER, ""))).join("\n")] : []),
    ...wrapped.flatMap((text) => textsShownIn(text, depth - 1)),
  ];
}

export class KnownFile {
  private readonly key: string;
  private pages: string[] | undefined;
  private index: Set<string> | undefined;
  private lookups = 0;

  constructor(
    private readonly store: Store,
    agent: string | undefined,
    path: string,
  ) {
    this.key = `file ${agent ?? ""} ${path}`;
  }

  /** Whether the agent has successfully read or written the file. We may open no other file. */
  get isKnown(): boolean {
    return this.store.read(this.key) !== undefined;
  }

  /** If the agent has seen no line of the file, its call may have failed, or have reached another machine's file. */
  hasSeenAnyOf(text: string): boolean {
    return linesOf(withoutByteOrderMark(text)).some((line) => hasWord(line) && this.has(line));
  }

  /** A line that the host masked or cut short has another hash, and so was not seen. */
  hasSeenLine(line: string): boolean {
    return isBlank(line) || this.has(line);
  }

  /** Whether the agent has seen exactly these lines, in this order. */
  hasSeenText(text: string): boolean {
    const lines = linesOf(text.replace(/\n$/, ""));
    const [first = ""] = lines;
    const mayLackIndent = lines.length > 1 && first === first.trimStart();
    return (mayLackIndent || this.has(first)) && linePairs(lines).every((pair) => this.has(pair));
  }

  /** Remembers what a successful call showed or wrote. `readText` gives the file as it is now. */
  rememberCall(
    { tool, content = "", replacements }: FileUse,
    result: string,
    readText: () => string | undefined,
  ): void {
    if (tool.action === "read") this.remember(textsShownIn(result));
    else if (tool.action === "write") this.remember([content]);
    else {
      const text = withLineFeeds((this.isKnown && readText()) || "");
      this.remember(replacements.flatMap((each) => [each.newText, ...this.surroundings(each, text)]));
    }
  }

  /**
   * The new text extended to whole lines, and then by one more line on each side, if the agent had seen those lines.
   */
  private surroundings({ oldText, newText }: Replacement, text: string): string[] {
    const part = withLineFeeds(newText);
    const startOfLine = (at: number): number => (at <= 0 ? 0 : text.lastIndexOf("\n", at - 1) + 1);
    const endOfLine = (at: number): number => (text.includes("\n", at) ? text.indexOf("\n", at) : text.length);
    return occurrences(text, part, MAX_TRACKED_MATCHES).flatMap((start) => {
      const end = start + part.length;
      const [from, to] = [startOfLine(start), part.endsWith("\n") ? end : endOfLine(end)];
      const ranges = [
        [from, to],
        [startOfLine(from - 1), endOfLine(to + 1)],
      ];
      return ranges.flatMap(([rangeStart, rangeEnd]) => {
        const [before, after] = [text.slice(rangeStart, start), text.slice(end, rangeEnd)];
        return linesOf(before + oldText + after).every((line) => this.hasSeenLine(line)) ? before + part + after : [];
      });
    });
  }

  private remember(texts: readonly string[]): void {
    const entries = texts.flatMap((text) => {
      const lines = linesOf(withoutByteOrderMark(text)).slice(0, KEPT_LINES);
      return [...lines, ...linePairs(lines)];
    });
    const added = [...new Set(entries)].map((entry) => `${this.store.digest(entry)} `).join("");
    const last = this.lastPage();
    const isFull = this.page(last).length >= PAGE_LENGTH;
    const lastPage = isFull ? last + 1 : last;
    this.store.write(this.pageKey(lastPage), { hashes: (isFull ? " " : this.page(last)) + added });
    this.store.write(this.key, { lastPage });
    [this.pages, this.index] = [undefined, undefined];
  }

  private has(entry: string): boolean {
    const hash = this.store.digest(entry);
    if (++this.lookups <= LOOKUPS_WITHOUT_INDEX) return this.allPages().some((page) => page.includes(` ${hash} `));
    this.index ??= new Set(this.allPages().join("").split(" "));
    return this.index.has(hash);
  }

  /** The newest first. */
  private allPages(): string[] {
    if (this.pages) return this.pages;
    const last = this.lastPage();
    this.pages = Array.from({ length: Math.min(last + 1, KEPT_PAGES) }, (_, age) => this.page(last - age));
    return this.pages;
  }

  private lastPage(): number {
    return this.store.read<{ lastPage?: number }>(this.key)?.lastPage ?? 0;
  }

  private page(number: number): string {
    return this.store.read<{ hashes: string }>(this.pageKey(number))?.hashes ?? " ";
  }

  private pageKey(number: number): string {
    return `page ${number % KEPT_PAGES} ${this.key}`;
  }
}
