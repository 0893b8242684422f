import { type Document, isMap, isNode, isSeq, parseDocument, stringify, type YAMLSeq } from "yaml";
import { canonicalText } from "../util/values.ts";

export type YamlPath = (string | number)[];

export function parseYaml(text: string): Document {
  // Unknown tags, such as `!!js`, are only warnings, and are kept.
  const document = parseDocument(text, { logLevel: "silent" });
  const [error] = document.errors;
  if (error) throw new Error(`not valid YAML: ${error.message.split("\n")[0]?.replace(/:$/, "")}`);
  return document;
}

const lineStart = (text: string, offset: number): number => text.lastIndexOf("\n", offset - 1) + 1;

function lineEnd(text: string, offset: number): number {
  const newline = text.indexOf("\n", offset - 1);
  return newline < 0 ? text.length : newline + 1;
}

function insertLines(text: string, offset: number, indent: number, value: unknown): string {
  const eol = text.includes("\r\n") ? "\r\n" : "\n";
  const lines = stringify(value, { lineWidth: 0 }).trimEnd().split("\n");
  const lead = offset > 0 && text[offset - 1] !== "\n" ? eol : "";
  return (
    text.slice(0, offset) + lead + lines.map((line) => " ".repeat(indent) + line + eol).join("") + text.slice(offset)
  );
}

/** The spliced text keeps the user's layout; where it does not mean what it should, the document is printed afresh. */
function preferSplice(spliced: string | undefined, edited: Document, original: string): string {
  const reparsed = spliced === undefined ? undefined : parseDocument(spliced, { logLevel: "silent" });
  if (reparsed?.errors.length === 0 && canonicalText(reparsed.toJS()) === canonicalText(edited.toJS()))
    return spliced as string;
  const printed = edited.toString({ lineWidth: 0 });
  return original.includes("\r\n") ? printed.replace(/\r?\n/g, "\r\n") : printed;
}

function nodeAt(document: Document, path: YamlPath): unknown {
  return path.length === 0 ? document.contents : document.getIn(path, true);
}

/** Adds an item to the list at `path`, making the list and the maps above it if need be. */
export function appendItem(text: string, path: YamlPath, item: unknown): string {
  const document = parseYaml(text);
  const isEmpty = (node: unknown): boolean => !isNode(node) || node.toJS(document) === null;
  let depth = path.length;
  while (depth >= 0 && isEmpty(nodeAt(document, path.slice(0, depth)))) depth--;
  const holder = depth < 0 ? undefined : nodeAt(document, path.slice(0, depth));
  const nested = (keys: YamlPath): unknown => keys.reduceRight<unknown>((inner, key) => ({ [key]: inner }), [item]);
  if (holder === undefined) {
    document.contents = document.createNode(nested(path));
    return preferSplice(insertLines(text, text.length, 0, nested(path)), document, text);
  }
  const isList = depth === path.length;
  if (!(isSeq(holder) && isList) && !(isMap(holder) && !isList)) {
    throw new Error(
      `${depth > 0 ? `"${path.slice(0, depth).join(".")}"` : "its top level"} is not a ${isList ? "list" : "mapping"}`,
    );
  }
  const [start = 0, end = 0] = holder.range ?? [];
  let spliced: string | undefined;
  if (!holder.flow)
    spliced = insertLines(text, lineEnd(text, end), start - lineStart(text, start), nested(path.slice(depth)));
  else if (isList && holder.items.length === 0 && path.length === 0) {
    const without = text.slice(0, start) + text.slice(end).replace(/^[ \t]*\r?\n/, "");
    spliced = insertLines(without, without.length, 0, [item]);
  } else if (isList) {
    const last = holder.items.at(-1);
    const at = isNode(last) ? (last.range?.[1] ?? 0) : start + 1;
    spliced = `${text.slice(0, at)}${last ? ", " : ""}${JSON.stringify(item)}${text.slice(at)}`;
  }
  if (isSeq(holder)) holder.add(document.createNode(item));
  else holder.set(path[depth], document.createNode(nested(path.slice(depth + 1))));
  return preferSplice(spliced, document, text);
}

/** Removes one item from the list at `path`. A list that it leaves empty stays a list. */
export function removeItem(text: string, path: YamlPath, index: number): string {
  const document = parseYaml(text);
  const list = nodeAt(document, path) as YAMLSeq;
  const [item] = list.items.splice(index, 1);
  const [start = 0, end = 0] = (isNode(item) && item.range) || [];
  if (list.flow) {
    const [head, tail] = [text.slice(0, start), text.slice(end)];
    return preferSplice(
      index > 0 ? head.replace(/,\s*$/, "") + tail : head + tail.replace(/^\s*,\s*/, ""),
      document,
      text,
    );
  }
  const from = lineStart(text, text.lastIndexOf("-", start - 1) + 1);
  const emptyList =
    list.items.length === 0 ? `${" ".repeat(path.length * 2)}[]${text.includes("\r\n") ? "\r\n" : "\n"}` : "";
  return preferSplice(text.slice(0, from) + emptyList + text.slice(lineEnd(text, end)), document, text);
}
