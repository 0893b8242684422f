// Edits a YAML file by cutting and inserting text. Printing the document again would round long numbers, respell others
// and lose comments. Each edit is parsed to check that it changed nothing else, and is refused if it did.
import {
  type Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  type Node,
  parseDocument,
  stringify,
  type YAMLMap,
  type YAMLSeq,
} from "yaml";
import { canonicalText } from "../util/values.ts";

type YamlPath = (string | number)[];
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

/** Candidate texts in which `holder` has gained the one item or key of `entry`. */
function withEntry(text: string, holder: Collection, entry: unknown): string[] {
  const [start, end] = spanOf(holder);
  if (holder.flow) {
    const inner = printFlow(entry).slice(1, -1);
    const last = holder.items.at(-1);
    const [, after] = spanOf(isPair(last) ? (last.value ?? last.key) : last);
    return [last ? splice(text, after, after, `, ${inner}`) : splice(text, start + 1, start + 1, inner)];
  }
  const indent = start - lineStart(text, start);
  // A line added after a block scalar can change that scalar, so adding at the start is the second candidate.
  return [lineEnd(text, end), lineStart(text, start)].map((offset) => insertLines(text, offset, indent, entry));
}

/** Candidate texts in which a key that has no value, or has `null` or `~`, has `value`. */
function withValue(text: string, holder: Collection, key: Node, empty: unknown, value: unknown): string[] {
  const [keyStart, keyEnd] = spanOf(key);
  if (!empty) return [splice(text, keyEnd, keyEnd, `: ${printFlow(value)}`)];
  const [start, end] = spanOf(empty);
  const afterColon = text.indexOf(":", keyEnd) + 1;
  if (holder.flow) return [splice(splice(text, start, end), afterColon, afterColon, ` ${printFlow(value)}`)];
  const cut = splice(text, start < end && text[start - 1] === " " ? start - 1 : start, end);
  return [insertLines(cut, lineEnd(cut, afterColon), keyStart - lineStart(text, keyStart) + 2, value)];
}

/** Candidate texts in which an empty document holds `value`. It is in block style, since people add to it by hand. */
function withContents(text: string, contents: unknown, value: unknown): string[] {
  const [start, end] = spanOf(contents);
  const wholeLine = start < end && start === lineStart(text, start) && /^[ \t]*\r?\n/.test(text.slice(end));
  const cut = splice(text, start, wholeLine ? lineEnd(text, end) : end);
  return [insertLines(cut, /^\.\.\.(?:\s|$)/m.exec(cut)?.index ?? cut.length, 0, value)];
}

function withoutItem(text: string, list: YAMLSeq, index: number, isNested: boolean): string {
  const [start, end] = spanOf(list.items[index]);
  const [head, tail] = [text.slice(0, start), text.slice(end)];
  if (list.flow) return index > 0 ? head.replace(/,\s*$/, "") + tail : head + tail.replace(/^\s*,[ \t]*/, "");
  const dash = head.lastIndexOf("-");
  const from = lineStart(text, dash);
  const cut = splice(text, from, lineEnd(text, end));
  return list.items.length > 1 ? cut : insertLines(cut, from, dash - from + (isNested ? 2 : 0), []);
}

// Unknown tags, such as `!!js`, are only warnings, and are kept.
const parseLeniently = (text: string): Document => parseDocument(text, { logLevel: "error", merge: true });

export function parseYaml(text: string): Document {
  // Hosts take a lone CR for the end of a line and this parser does not, so it would see other entries than they do.
  if (/\r(?!\n)/.test(text)) throw new Error("a line ends in a lone CR; save it with LF or CRLF line endings");
  const document = parseLeniently(text);
  const [error] = document.errors;
  if (error) throw new Error(`not valid YAML: ${error.message.split("\n")[0]?.replace(/:$/, "")}`);
  return document;
}

/** The first candidate that parses to the original's value with `change` applied to the list at `path`. */
function firstCorrect(
  candidates: readonly string[],
  original: Document,
  path: YamlPath,
  change: (list: unknown[]) => unknown[],
): string | undefined {
  const changed = (value: unknown, [key, ...rest]: YamlPath): unknown => {
    if (key === undefined) return change(Array.isArray(value) ? value : []);
    const inner = changed((value as Record<string, unknown> | null)?.[key], rest);
    return Array.isArray(value) ? value.with(Number(key), inner) : { ...(value as object), [key]: inner };
  };
  const wanted = canonicalText(changed(original.toJS(), path));
  return candidates.find((text) => {
    const document = parseLeniently(text);
    return document.errors.length === 0 && canonicalText(document.toJS()) === wanted;
  });
}

const nameOf = (path: YamlPath): string => (path.length > 0 ? `"${path.join(".")}"` : "its top level");

function refuse(path: YamlPath, byHand: string): never {
  throw new Error(
    `${nameOf(path)} is written in a way that cannot be edited in place, such as with an anchor. ${byHand}`,
  );
}

const isNull = (node: unknown): boolean => !node || (isScalar(node) && node.value === null);

function withItem(text: string, node: unknown, path: YamlPath, depth: number, item: unknown): string[] {
  const nested = (from: number): unknown =>
    path.slice(from).reduceRight<unknown>((inner, key) => ({ [key]: inner }), [item]);
  const wantsList = depth === path.length;
  if (isNull(node)) return withContents(text, node, nested(0));
  if (isAlias(node)) return [];
  if (!isCollection(node) || isSeq(node) !== wantsList) {
    throw new Error(`${nameOf(path.slice(0, depth))} is not a ${wantsList ? "list" : "mapping"}`);
  }
  if (depth === 0 && node.items.length === 0) return withContents(text, node, nested(0));
  const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === path[depth]) : undefined;
  if (!pair) return withEntry(text, node, nested(depth));
  if (isNull(pair.value)) return withValue(text, node, pair.key as Node, pair.value, nested(depth + 1));
  return withItem(text, pair.value, path, depth + 1, item);
}

/** Adds an item to the list at `path`, making the list and the maps above it if need be. */
export function appendItem(text: string, path: YamlPath, item: unknown): string {
  const document = parseYaml(text);
  const candidates = withItem(text, document.contents, path, 0, item);
  return (
    firstCorrect(candidates, document, path, (list) => [...list, item]) ??
    refuse(path, "Write it as a plain list, then install again")
  );
}

/** Removes one item from the list at `path`. A list that it leaves empty stays a list. */
export function removeItem(text: string, path: YamlPath, index: number): string {
  const document = parseYaml(text);
  const list = path.length === 0 ? document.contents : document.getIn(path, true);
  const candidates = isSeq(list) ? [withoutItem(text, list, index, path.length > 0)] : [];
  return (
    firstCorrect(candidates, document, path, (items) => items.toSpliced(index, 1)) ??
    refuse(path, "Remove tool-repair's entry by hand")
  );
}
