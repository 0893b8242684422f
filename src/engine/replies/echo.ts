// Detects an echo: a call sent as text that may only repeat what the model was shown, such as a file or a web page.
import { type Leak, MAX_CALLS } from "../check-reply.ts";

/** Any number of backslashes, so that text reads the same however many times it was put into JSON. */
const ESCAPE = /\\+(?:u([\da-fA-F]{4})|([nrt]))?/g;
const ESCAPED_SPACE: Readonly<Record<string, string>> = { n: "\n", r: "\n", t: "\t" };
const ENTITY = /&(?:amp;)*(lt|gt|quot|#39|amp);/g;
const ENTITIES: Readonly<Record<string, string>> = { lt: "<", gt: ">", quot: '"', "#39": "'", amp: "&" };
/** What a host or tool puts before a line: marks of a diff or quote, a line's number, and grep's file name. */
const LINE_PREFIX =
  /[\s>+-]+|< |(?:Line |L)?\d{1,9}(?: ?[→:|│]|[\t-]| +(?=\S))|[^:<>"]{1,260}:\d{1,9}:|[^\s:<>"]{1,260}?(?:-\d{1,9}-|\.\w{1,8}:(?!\d))/gy;
const INVISIBLE = /[\s\p{Cf}]+/gu;

function unescaped(text: string): string {
  return text.replace(ESCAPE, (_, code: string | undefined, letter = "") =>
    code === undefined ? (ESCAPED_SPACE[letter] ?? "") : String.fromCharCode(Number.parseInt(code, 16)),
  );
}

/**
 * Normalises a text twice, without and with the prefixes of its lines. Both are needed, because if the model joins
 * lines, what looked like a prefix stays in the middle of one.
 */
function normalisedForms(text: string): string[] {
  const plain = unescaped(text).replace(ENTITY, (_, name: string) => ENTITIES[name] ?? "");
  const lines = plain.split(/[\r\n]/).map((line) => line.replace(LINE_PREFIX, ""));
  return [lines.join(""), plain].map((form) => form.replace(INVISIBLE, ""));
}

/** Whether any of a leak's calls repeats a block that one of `texts` holds. */
export function isEcho({ written, callTexts }: Leak, texts: readonly string[]): boolean {
  const calls = [...new Set([written, ...callTexts.slice(0, MAX_CALLS)].flatMap(normalisedForms))].filter(Boolean);
  return texts.some((text) => normalisedForms(text).some((form) => calls.some((call) => form.includes(call))));
}

/** Whatever an escape, an entity, a colour code or a look-alike character may have put in place of punctuation. */
const ANY_ESCAPE = String.raw`(?:\\{1,8}(?![\\nrt])|[&%\x1b]|[^\x00-\x7f\s])\S{0,40}?`;

/** A pattern for `text` however it is escaped. Escaping keeps letters and digits, so only those must match exactly. */
function anyEscapingOf(text: string): string {
  return text.replace(/[^A-Za-z\d]+/g, (marks) => {
    const literal = marks.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    return `(?:${literal}|${marks.length > 1 ? String.raw`\S?` : ""}${ANY_ESCAPE})`;
  });
}

/**
 * Whether one of `texts` holds both the markup of a leak's family and the name of a tool that it calls. The model may
 * then have copied the call from a log, a table or a web page, in a form that `isEcho` cannot match.
 */
export function mayBeEcho({ markup, toolNames }: Leak, texts: readonly string[]): boolean {
  if (markup.length === 0) return false;
  const names = new Set(toolNames);
  const anyName = [...names].map((name) => name.split(/[^A-Za-z\d]+/).join(`(?:[_.-]|${ANY_ESCAPE})?`)).join("|");
  const [hasMarkup, hasName] = [
    new RegExp(markup.map(anyEscapingOf).join("|")),
    new RegExp(`(?:${anyName})(?![a-z])`, "i"),
  ];
  return texts.map((text) => text.replace(/\p{Cf}/gu, "")).some((text) => hasMarkup.test(text) && hasName.test(text));
}
