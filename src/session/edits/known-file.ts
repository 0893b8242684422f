// What one agent has been shown of a file. Only digests are kept, of the path and of each line.
import { occurrences } from "../../engine/edits/search.ts";
import { tryParse } from "../../util/values.ts";
import type { Store } from "../store.ts";
import type { FileUse, Replacement } from "./file-use.ts";

interface Sighting {
  /** It is sure that a call reached this machine's file of that name. */
  isSure: boolean;
  /** The lines that edits wrote. Those of reads and writes are many, and lie under another key. */
  edited: string[];
}

const KEPT_LINES = 40_000;
const KEPT_EDITED_LINES = 2000;
const FOLLOWED_PLACES = 20;
/** What the hosts' read tools put before a line. */
const LINE_NUMBER = /^\d+[\s→:|]/;
const NUMBERED = /(?:^|") *\d+[\t→:|]/m;

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

/** Each line of a read's result, with and without a number. Some hosts give the result as one line of JSON. */
function linesShownIn(result: string, depth = 2): string[] {
  return result.split("\n").flatMap((whole) => {
    const line = whole.trim();
    const inner = depth > 0 && /^[{[].*\\n|^\{"/.test(line) ? stringsIn(tryParse(line)) : [];
    return [line, line.replace(LINE_NUMBER, ""), ...inner.flatMap((text) => linesShownIn(text, depth - 1))];
  });
}

export class KnownFile {
  private readonly key: string;
  private readonly sighting: Sighting | undefined;
  private seen: Set<string> | undefined;

  constructor(
    private readonly store: Store,
    agent: string | undefined,
    path: string,
  ) {
    this.key = `file ${agent ?? ""} ${path}`;
    this.sighting = store.read<Sighting>(this.key);
  }

  /** Whether the agent has read or written it with success. No other file may be opened. */
  get isKnown(): boolean {
    return this.sighting !== undefined;
  }

  /** Where it is not sure, the call may have failed or gone to another machine, unless a line of the text was seen. */
  isThis(text: string): boolean {
    return this.sighting?.isSure === true || text.split("\n").some((line) => /\w/.test(line) && this.hasSeen(line));
  }

  /** A line that the host masked or cut short has another digest, and so is not seen. */
  hasSeen(line: string): boolean {
    this.seen ??= new Set([...this.wholeLines(), ...(this.sighting?.edited ?? [])]);
    return line.trim() === "" || this.seen.has(this.store.digest(line.trim()));
  }

  /** Takes in a call that succeeded. `readText` gives the file as it is now. */
  follow(
    { tool, isBuiltIn, content = "", replacements }: FileUse,
    result: string,
    readText: () => string | undefined,
  ): void {
    let { edited = [], isSure = false } = this.sighting ?? {};
    // A read without line numbers cannot be told from an error's text.
    isSure ||= isBuiltIn && (tool.action !== "read" || NUMBERED.test(result));
    if (tool.action === "edit") {
      const text = (this.isKnown && readText()) || "";
      const lines = replacements.flatMap((each) => [...each.newText.split("\n"), ...this.linesAround(each, text)]);
      edited = this.joined(edited, lines, KEPT_EDITED_LINES);
    } else {
      const lines = tool.action === "read" ? linesShownIn(result) : content.split("\n");
      this.store.write(`lines ${this.key}`, this.joined(this.wholeLines(), lines, KEPT_LINES));
    }
    this.store.write(this.key, { isSure, edited } satisfies Sighting);
  }

  /** An edit of part of a line leaves a line that is as well known as the one before it. */
  private linesAround({ oldText, newText }: Replacement, text: string): string[] {
    const part = newText.includes("\n") && text.includes("\r\n") ? newText.replace(/\r?\n/g, "\r\n") : newText;
    return occurrences(text, part, FOLLOWED_PLACES).flatMap((start) => {
      const before = text.slice(start === 0 ? 0 : text.lastIndexOf("\n", start - 1) + 1, start);
      const [after = ""] = part.endsWith("\n") ? [] : text.slice(start + part.length).split("\n", 1);
      if ((before + after).trim() === "") return [];
      const wasSeen = (before + oldText + after).split("\n").every((line) => this.hasSeen(line));
      return wasSeen ? (before + newText + after).split("\n") : [];
    });
  }

  private wholeLines(): string[] {
    return this.store.read<string[]>(`lines ${this.key}`) ?? [];
  }

  private joined(digests: readonly string[], lines: readonly string[], most: number): string[] {
    const added = [...new Set(lines.map((line) => line.trim()))].slice(-most).map((line) => this.store.digest(line));
    return [...new Set([...added, ...digests])].slice(0, most);
  }
}
