// Parses and edits JSON with comments and trailing commas. A repeated key is an error, and errors name the line and
// column. An edit reformats nothing, whereas jsonc-parser's own `modify` reprints the lines that it touches, and moves
// or drops the comments beside them.
import {
  applyEdits,
  createScanner,
  type Edit,
  findNodeAtLocation,
  type Node,
  type ParseError,
  type ParseOptions,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";

function failAt(text: string, offset: number, cause: string): never {
  const lines = text.slice(0, offset).split(/\r\n?|\n/);
  throw new Error(`line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}: ${cause}`);
}

function valueOfNode(node: Node, text: string): unknown {
  if (node.type === "array") return node.children?.map((child) => valueOfNode(child, text));
  if (node.type !== "object") return node.value;
  const members = new Map<string, unknown>();
  for (const { children = [], offset } of node.children ?? []) {
    const [key, value] = children as [Node, Node];
    if (members.has(key.value)) failAt(text, offset, `the key ${JSON.stringify(key.value)} appears twice`);
    members.set(key.value, valueOfNode(value, text));
  }
  return Object.fromEntries(members);
}

function parseJsoncTree(
  text: string,
  options: ParseOptions = { allowTrailingComma: true, allowEmptyContent: true },
): Node | undefined {
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, options);
  const [first] = errors;
  if (first) {
    const cause = printParseErrorCode(first.error)
      .replace(/\B[A-Z]/g, " $&")
      .toLowerCase();
    failAt(text, first.offset, `not valid JSON (${cause})`);
  }
  return tree;
}

export function parseJsonc(text: string): unknown {
  const tree = parseJsoncTree(text);
  return tree && valueOfNode(tree, text);
}

const LONGEST_EXPLAINED_TEXT = 1_000_000;

/** Says why `JSON.parse` refused a text, without quoting any of it, since it may hold secrets. */
export function explainStrictFailure(text: string): string {
  try {
    if (text.length <= LONGEST_EXPLAINED_TEXT) parseJsoncTree(text, { disallowComments: true });
  } catch (error) {
    if (!(error instanceof RangeError)) return (error as Error).message;
  }
  return "not valid JSON";
}

/** A negative index stands for the end of a list. */
export type JsonPath = readonly (string | number)[];

const endOf = (node: Node): number => node.offset + node.length;
const insertion = (offset: number, content: string): Edit => ({ offset, length: 0, content });
const lineEndingOf = (text: string): string => /\r\n?|\n/.exec(text)?.[0] ?? "\n";
const indentUnitOf = (text: string): string => /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";

function nodeAt(text: string, path: JsonPath): Node | undefined {
  const root = parseJsoncTree(text);
  return root && findNodeAtLocation(root, [...path]);
}

function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

function indentAt(text: string, offset: number): string {
  const line =
    text
      .slice(0, offset)
      .split(/[\r\n]/)
      .at(-1) ?? "";
  return line.slice(0, line.length - line.trimStart().length);
}

function printIndented(text: string, value: unknown, indent: string): string {
  return JSON.stringify(value, null, indentUnitOf(text)).replaceAll("\n", lineEndingOf(text) + indent);
}

/** The new member goes after any comment on the last one, and on the same line if the container is on one line. */
function addMember(text: string, container: Node, key: string | number, value: unknown): string {
  const label = container.type === "object" ? `${JSON.stringify(key)}: ` : "";
  const last = container.children?.at(-1);
  const inside = text.slice(container.offset, endOf(container) - 1);
  const at = container.offset + inside.trimEnd().length;
  const hasTrailingComma = last !== undefined && commaAfter(text, last) !== undefined;
  const comma = last && !hasTrailingComma ? [insertion(endOf(last), ",")] : [];
  if (last && !/[\r\n]/.test(inside))
    return applyEdits(text, [...comma, insertion(at, ` ${label}${JSON.stringify(value)}`)]);

  const eol = lineEndingOf(text);
  const outer = indentAt(text, container.offset);
  const indent = (last && indentAt(text, last.offset)) || outer + indentUnitOf(text);
  const member = label + printIndented(text, value, indent) + (hasTrailingComma ? "," : "");
  const closingLine = /[\r\n]/.test(text.slice(at, endOf(container))) ? "" : eol + outer;
  return applyEdits(text, [...comma, insertion(at, eol + indent + member + closingLine)]);
}

/** Sets the value at `path`, and makes the containers above it that are missing. */
export function setJsonValue(text: string, path: JsonPath, value: unknown): string {
  const node = nodeAt(text, path);
  if (node) {
    const content = printIndented(text, value, indentAt(text, node.offset));
    return applyEdits(text, [{ offset: node.offset, length: node.length, content }]);
  }
  const key = path.at(-1);
  if (key === undefined) {
    const eol = lineEndingOf(text);
    return text + (/[^\r\n]$/.test(text) ? eol : "") + printIndented(text, value, "") + eol;
  }
  const above = path.slice(0, -1);
  const container = nodeAt(text, above);
  const isKey = typeof key === "string";
  if (!container) return setJsonValue(text, above, isKey ? { [key]: value } : [value]);
  if (container.type !== (isKey ? "object" : "array"))
    throw new Error(`${above.length > 0 ? `"${above.join(".")}"` : "it"} is not ${isKey ? "an object" : "a list"}`);
  return addMember(text, container, key, value);
}

/** Cuts out the member at `path`, if there is one, and one comma. */
export function removeJsonValue(text: string, path: JsonPath): string {
  const value = nodeAt(text, path);
  if (!value) return text;
  const member = value.parent?.type === "property" ? value.parent : value;
  const siblings = member.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(member) - 1];
  const comma = commaAfter(text, member) ?? (previous && commaAfter(text, previous));
  const head = text.slice(0, member.offset);
  const lineStart = /(?:\r\n?|\n)[ \t]*$/.exec(head);
  const endsLine = /^,?[ \t]*[\r\n]/.test(text.slice(endOf(member)));
  const start = lineStart ? (endsLine ? lineStart.index : member.offset) : head.trimEnd().length;
  const cuts = [{ offset: start, length: endOf(member) - start, content: "" }];
  return applyEdits(text, comma === undefined ? cuts : [...cuts, { offset: comma, length: 1, content: "" }]);
}
