// Parses JSON with comments and trailing commas. A repeated key is an error, and errors name the line and column.
import { type Node, type ParseError, type ParseOptions, parseTree, printParseErrorCode } from "jsonc-parser";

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

export function parseJsoncTree(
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
