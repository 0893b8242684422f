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

/** Whether any of a leak's calls repeats a block that one of `texts`, the user's messages and tools' results, holds. */
export function isEcho(leak: Leak, texts: readonly string[]): boolean {
  const calls = [...new Set([leak.written, ...(leak.writtenCalls ?? []).slice(0, MAX_CALLS)].flatMap(readings))].filter(
    Boolean,
  );
  return texts.some((text) => readings(text).some((reading) => calls.some((call) => reading.includes(call))));
}
