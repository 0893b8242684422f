// Cuts and insertions in YAML text. Each is a proposal, which the caller checks by parsing it.
import { isNode, isPair, type Node, stringify, type YAMLMap, type YAMLSeq } from "yaml";

type Collection = YAMLMap | YAMLSeq;

const spanOf = (node: unknown): [start: number, end: number] =>
  isNode(node) && node.range ? [node.range[0], node.range[1]] : [0, 0];
const splice = (text: string, start: number, end: number, content = ""): string =>
  text.slice(0, start) + content + text.slice(end);
const lineStart = (text: string, offset: number): number => text.slice(0, offset).lastIndexOf("\n") + 1;

function lineEnd(text: string, offset: number): number {
  const newline = text.indexOf("\n", offset - 1);
  return newline < 0 ? text.length : newline + 1;
}

function insertLines(text: string, offset: number, indent: number, value: unknown): string {
  const eol = text.includes("\r\n") ? "\r\n" : "\n";
  const lines = stringify(value, { lineWidth: 0 }).trimEnd().split("\n");
  const lead = offset > 0 && text[offset - 1] !== "\n" ? eol : "";
  return splice(text, offset, offset, lead + lines.map((line) => " ".repeat(indent) + line + eol).join(""));
}

const printFlow = (value: unknown): string =>
  stringify(value, { collectionStyle: "flow", flowCollectionPadding: false, lineWidth: 0 }).trimEnd();

/** Ways to give `holder` the one entry of `entry`. */
export function withEntry(text: string, holder: Collection, entry: unknown): string[] {
  const [start, end] = spanOf(holder);
  if (holder.flow) {
    const inner = printFlow(entry).slice(1, -1);
    const last = holder.items.at(-1);
    const [, after] = spanOf(isPair(last) ? (last.value ?? last.key) : last);
    return [last ? splice(text, after, after, `, ${inner}`) : splice(text, start + 1, start + 1, inner)];
  }
  const indent = start - lineStart(text, start);
  // Where the last value is a block of text, lines after it can change it.
  return [lineEnd(text, end), lineStart(text, start)].map((offset) => insertLines(text, offset, indent, entry));
}

/** Ways to put `value` where a key of `holder` has none, or has `null` or `~`. */
export function withValue(text: string, holder: Collection, key: Node, empty: unknown, value: unknown): string[] {
  const [keyStart, keyEnd] = spanOf(key);
  if (!empty) return [splice(text, keyEnd, keyEnd, `: ${printFlow(value)}`)];
  const [start, end] = spanOf(empty);
  const afterColon = text.indexOf(":", keyEnd) + 1;
  if (holder.flow) return [splice(splice(text, start, end), afterColon, afterColon, ` ${printFlow(value)}`)];
  const cut = splice(text, start < end && text[start - 1] === " " ? start - 1 : start, end);
  return [insertLines(cut, lineEnd(cut, afterColon), keyStart - lineStart(text, keyStart) + 2, value)];
}

/** Ways to put `value` in a document that holds nothing. A block is tried first, since people add to it by hand. */
export function withContents(text: string, contents: unknown, value: unknown): string[] {
  const [start, end] = spanOf(contents);
  const wholeLine = start < end && start === lineStart(text, start) && /^[ \t]*\r?\n/.test(text.slice(end));
  const cut = splice(text, start, wholeLine ? lineEnd(text, end) : end);
  return [insertLines(cut, /^\.\.\.(?:\s|$)/m.exec(cut)?.index ?? cut.length, 0, value)];
}

export function withoutItem(text: string, list: YAMLSeq, index: number, isNested: boolean): string {
  const [start, end] = spanOf(list.items[index]);
  const [head, tail] = [text.slice(0, start), text.slice(end)];
  if (list.flow) return index > 0 ? head.replace(/,\s*$/, "") + tail : head + tail.replace(/^\s*,[ \t]*/, "");
  const dash = head.lastIndexOf("-");
  const from = lineStart(text, dash);
  const cut = splice(text, from, lineEnd(text, end));
  return list.items.length > 1 ? cut : insertLines(cut, from, dash - from + (isNested ? 2 : 0), []);
}
