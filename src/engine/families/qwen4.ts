import type { Family, Field, Grammar } from "./family.ts";
import { qwen, qwenJson, qwenXml, withoutOwnLines } from "./qwen.ts";

const IS_ON_OWN_LINES = /^\r?\n(?:.*\n)?$/s;
/** A field's tag on a line of its own, inside a value, shows that the value has lost its closing tag. */
const SWALLOWS_FIELD = /^<parameter=[^<>\n]*>\r?$/m;

/**
 * Qwen's XML, in which a tag counts only on a line of its own, and is text anywhere else in a value. A value in which
 * `</parameter>` ends a line or stands before another tag is cut there by Qwen's tags, and so is not recovered.
 */
const xmlByLines: Grammar = {
  tags: qwenXml.tags,
  read({ groups: { tool = "" } }, fields) {
    if (fields.some(({ body }) => !IS_ON_OWN_LINES.test(body) || SWALLOWS_FIELD.test(body))) return undefined;
    const pairs = fields.map(
      ({ groups: { key = "" }, body }): Field => [key.trim(), { kind: "untyped", text: withoutOwnLines(body) }],
    );
    return [{ tool, arguments: pairs }];
  },
};

export const qwen4: Family = {
  ...qwen,
  name: "qwen4",
  models: ["qwen4", "qwen-4"],
  lookalikes: String.raw`qwen-?4\d*b`,
  grammars: [qwenJson, xmlByLines],
};
