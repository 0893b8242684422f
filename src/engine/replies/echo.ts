// Tells whether a call that came as text may only repeat something that the model was shown.
import type { Leak } from "./outcome.ts";

/** No more calls than this are recovered from one reply, which keeps the search for their echoes linear. */
export const MAX_CALLS = 128;

/** Any number of backslashes, so that text reads the same however many times it was put into JSON. */
const ESCAPE = /\\+(?:u([\da-fA-F]{4})|([nrt]))?/g;
const ESCAPED_SPACE: Readonly<Record<string, string>> = { n: "\n", r: "\n", t: "\t" };
const ENTITY = /&(?:amp;)*(lt|gt|quot|#39|amp);/g;
const ENTITIES: Readonly<Record<string, string>> = { lt: "<", gt: ">", quot: '"', "#39": "'", amp: "&" };
/** What a host or tool puts before a line: marks of a diff or quote, a line's number, and grep's file name. */
const MARGIN =
  /[\s>+-]+|< |(?:Line |L)?\d{1,9}(?: ?[→:|│]|[\t-]| +(?=\S))|[^:<>"]{1,260}:\d{1,9}:|[^\s:<>"]{1,260}?(?:-\d{1,9}-|\.\w{1,8}:(?!\d))/gy;
const INVISIBLE = /[\s\p{Cf}]+/gu;

function unescaped(text: string): string {
  return text.replace(ESCAPE, (_, code: string | undefined, letter = "") =>
    code === undefined ? (ESCAPED_SPACE[letter] ?? "") : String.fromCharCode(Number.parseInt(code, 16)),
  );
}

/** A text without its margins, and with them: a model that joins lines moves what looked like a margin. */
function readings(text: string): string[] {
  const plain = unescaped(text).replace(ENTITY, (_, name: string) => ENTITIES[name] ?? "");
  const lines = plain.split(/[\r\n]/).map((line) => line.replace(MARGIN, ""));
  return [lines.join(""), plain].map((reading) => reading.replace(INVISIBLE, ""));
}

/** Whether any of a leak's calls repeats a block that one of `texts` holds. */
export function isEcho({ written, writtenCalls }: Leak, texts: readonly string[]): boolean {
  const calls = [...new Set([written, ...writtenCalls.slice(0, MAX_CALLS)].flatMap(readings))].filter(Boolean);
  return texts.some((text) => readings(text).some((reading) => calls.some((call) => reading.includes(call))));
}

/** Whatever an escape, an entity, a colour code or a look-alike character may have put in a punctuation mark's place. */
const ANY_ESCAPE = String.raw`(?:\\{1,8}(?![\\nrt])|[&%\x1b]|[^\x00-\x7f\s])\S{0,40}?`;

/** Every way to escape a text keeps its letters and digits, so only those must be there as they are. */
function howeverEscaped(text: string): string {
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
    new RegExp(markup.map(howeverEscaped).join("|")),
    new RegExp(`(?:${anyName})(?![a-z])`, "i"),
  ];
  return texts.map((text) => text.replace(/\p{Cf}/gu, "")).some((text) => hasMarkup.test(text) && hasName.test(text));
}
