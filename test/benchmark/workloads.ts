import { RECORD, RECORD_SCHEMA } from "../support/logs.ts";

let seed = 1;
const WORDS = "const return value index await export schema function string error result the of { } = ; \n".split(" ");

/** Seeded text that packs about as well as source code does. */
export function prose(length: number): string {
  const words = [];
  for (let size = 0; size < length; size += words.at(-1).length + 1) {
    seed = (seed * 48271) % 2147483647;
    words.push(seed % 5 === 0 ? seed.toString(36) : WORDS[seed % WORDS.length]);
  }
  return words.join(" ").slice(0, length);
}

const objectOf = (types: Record<string, string>, required: string[], description: string) => ({
  type: "object",
  description,
  properties: Object.fromEntries(Object.entries(types).map(([name, type]) => [name, { type, description: prose(80) }])),
  required,
  additionalProperties: false,
});

/** The tools that the cases call, among others. Thirty take about 65 KB of a log, as a host's own do. */
export function toolList(count: number) {
  const file = () => objectOf({ file_path: "string", content: "string" }, ["file_path"], prose(800));
  const tools = { Read: file(), Write: file(), write: file(), [RECORD]: RECORD_SCHEMA };
  for (let index = Object.keys(tools).length; index < count; index++)
    tools[`mcp__other__tool_${index}`] = objectOf(
      { query: "string", [`limit_${index}`]: "integer", exact: "boolean" },
      ["query"],
      prose(800),
    );
  return tools;
}

/** Adds this many bytes of conversation, before packing, to a session's log. */
export function converse(session, bytes: number): void {
  const texts = Array.from({ length: 50 }, () => prose(2000));
  const replies = Array.from({ length: Math.ceil(bytes / 2200) }, (_, index) => texts[index % texts.length]);
  for (let at = 0; at < replies.length; at += 1000)
    session.append(...replies.slice(at, at + 1000).map((text) => session.records.reply(text)));
}
