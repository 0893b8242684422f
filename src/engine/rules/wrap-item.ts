// Puts a single item into a list, where the schema takes a list and the value cannot be several items.
import { arrayNode, type JsonNode, soleMember } from "../json/tree.ts";
import { isCommand, isLocation, isPattern, nameEndsIn } from "../names.ts";
import { declaredNames, type Subschemas } from "../schema/subschema.ts";
import type { SchemaView } from "../schema/view.ts";
import { unquoted } from "./quoted-scalar.ts";
import type { ValueRule } from "./rule.ts";

/** Text that may be several items, or none. */
const NOT_ONE_ITEM = /^$|[,，、;；]|^<\w+[ >]|^(?:null|None|undefined)$/;
/** Text that looks like an encoded list, object or string. The file name template `{name}.ts` does not. */
const LOOKS_ENCODED = /^\[|^\{\s*(?:["'“\\{}]|[\w$.-]+\s*:|\w*$)|^```|^".*"$|^'.*'$|^\(.*\)$/;
/** Lists whose items are phrases. */
const PHRASE_WORD =
  /(?:^| )(?:quer(?:y|ies)|(?:question|prompt|message|text|content|note|comment|observation|title|description|sentence|phrase|fact|step|task|todo|answer|instruction|reason|thought)s?)$/;
/** `New York`, `My Notes.txt`. */
const PROPER_NAME = /^(?:\p{Lu}\p{Ll}+ ){1,8}\p{Lu}\p{Ll}+(?:\.\w{1,5})?$/u;
/** An absolute path whose spaces all lie inside capitalised names, as in `/Users/me/My Documents/a.txt`. */
const PATH_WITH_SPACES = /^(?:~?\/|[A-Z]:\\)[^\s.]*(?:(?<=[/\\]\p{Lu}\p{L}{0,30}) \p{Lu}[^\s.]*)+(?:\.\w{1,5})?$/u;
const MAX_NAME_LENGTH = 300;

const QUOTE_PAIRS = [/"/g, /'/g, /[“”]/g];

function isBalanced(text: string, brackets: RegExp): boolean {
  let depth = 0;
  for (const [bracket] of text.matchAll(brackets)) {
    depth += "[{(".includes(bracket) ? 1 : -1;
    if (depth < 0) return false;
  }
  return depth === 0;
}

/**
 * Whether text is a piece of an encoded list, such as `later"]`, by an unmatched bracket or a lone quote at an edge.
 */
function isListFragment(sent: string, name: string): boolean {
  const text = isPattern(name) ? sent.replace(/\\[[\]{}()]/g, "_") : sent;
  const edges = text.replace(/^\\+/, "").charAt(0) + text.slice(-1);
  const hasLoneQuote = QUOTE_PAIRS.some((quote) => edges.match(quote) && (text.match(quote)?.length ?? 0) % 2 === 1);
  // Prose has lone parentheses, as in `1)`, so one counts only beside a quote.
  const isTupleEnd = /^\(["']|["']\)$/.test(text) && !isBalanced(text, /[()]/g);
  return hasLoneQuote || isTupleEnd || !isBalanced(text, /[[\]]/g) || !isBalanced(text, /[{}]/g);
}

/** Whether text is clearly one item. White space may separate several, so text with it needs further evidence. */
function isOneText(text: string, name: string): boolean {
  if (/\p{Cc}/u.test(text)) return false;
  const trimmed = text.trim();
  if (NOT_ONE_ITEM.test(trimmed) || LOOKS_ENCODED.test(trimmed) || (text.includes("|") && !isPattern(name)))
    return false;
  if (isListFragment(trimmed, name)) return false;
  if (!/\s/.test(text) || nameEndsIn(PHRASE_WORD, name)) return true;
  if (isCommand(name) || text.length > MAX_NAME_LENGTH) return false;
  return PROPER_NAME.test(trimmed) || (isLocation(name) && PATH_WITH_SPACES.test(trimmed));
}

/** The values that a string could become as an item, by `enum-spelling` or `quoted-scalar`. */
function itemCoercions(text: string, view: SchemaView, list: Subschemas): unknown[] {
  const json = unquoted(text);
  return [...view.matchingMembers(view.firstItem(list), text), ...(json === undefined ? [] : [JSON.parse(json)])];
}

function mayBeOneItem(node: JsonNode, name: string, fields: readonly string[]): boolean {
  if (node.kind === "object") {
    const [sole = "", inner] = soleMember(node) ?? [];
    // `{"todos": [...]}` is more likely the list under a name of its own than one item.
    if (inner?.kind === "array" && sole !== "item" && !fields.includes(sole)) return false;
    // An open item schema accepts any object, such as `{"0": ..., "1": ...}`.
    return node.members.some(([key]) =>
      fields.length === 0 ? !/^\d+$/.test(key) : key === "item" || fields.includes(key),
    );
  }
  return typeof node.value === "string" ? isOneText(node.value, name) : node.value !== null;
}

export const wrapItem: ValueRule = {
  name: "wrap-item",
  cause: "came without its list",
  lesson: "send a list even for one item",
  problem: "type",
  stage: "value",
  advice: "send a plain list of the items",
  coercions(node, { name, role, schemas }, { view }) {
    if (!view.takes(schemas, "array")) return [];
    const items = view.firstItem(schemas);
    const fields = declaredNames(view.possibleParts(items));
    const wrapped = (item: JsonNode): JsonNode[] => {
      const fitsType = item.kind === "scalar" || view.takesListOf(schemas, item.kind);
      const isMember = typeof item.value === "string" && view.matchingMembers(items, item.value).length > 0;
      return fitsType && (isMember || mayBeOneItem(item, name, fields)) ? [arrayNode([item])] : [];
    };
    // Models that know lists from XML write them as `{"item": ...}`.
    const [key, inner] = soleMember(node) ?? [];
    if (key === "item" && inner)
      return [...(inner.kind === "array" ? [inner] : []), ...wrapped(inner), ...wrapped(node)];
    // In a list of lists, `[1, 2]` may mean `[[1, 2]]` as well as `[[1], [2]]`.
    if (role === "item") return [];
    // Later rules may still repair an object's fields. They may repair a string too, if the schema takes only a list.
    const takesOnlyList = view.types(schemas).every((type) => type === "array" || type === "null");
    const others = takesOnlyList && typeof node.value === "string" ? itemCoercions(node.value, view, schemas) : [];
    const mayFit = node.kind === "object" || [node.value, ...others].some((item) => view.accepts(schemas, [item]));
    return mayFit ? wrapped(node) : [];
  },
};
