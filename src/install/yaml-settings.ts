// Edits to a YAML file are cuts and insertions in its text. Printing the document again would round long numbers,
// respell others and lose comments, so an edit that cannot be spliced is refused.
import { type Document, isAlias, isCollection, isMap, isScalar, isSeq, type Node, parseDocument } from "yaml";
import { canonicalText } from "../util/values.ts";
import { withContents, withEntry, withoutItem, withValue } from "./yaml-splices.ts";

export type YamlPath = (string | number)[];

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

/** The first of the edited texts that differs from the original only as `change` makes the list at `path` differ. */
function firstFaithful(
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
    firstFaithful(candidates, document, path, (list) => [...list, item]) ??
    refuse(path, "Write it as a plain list, then install again")
  );
}

/** Removes one item from the list at `path`. A list that it leaves empty stays a list. */
export function removeItem(text: string, path: YamlPath, index: number): string {
  const document = parseYaml(text);
  const list = path.length === 0 ? document.contents : document.getIn(path, true);
  const candidates = isSeq(list) ? [withoutItem(text, list, index, path.length > 0)] : [];
  return (
    firstFaithful(candidates, document, path, (items) => items.toSpliced(index, 1)) ??
    refuse(path, "Remove tool-repair's entry by hand")
  );
}
