// The small pieces that the page is written with. Each escapes the text that it is given.
import { printable } from "../../util/terminal.ts";

/** After a separator. Only a word too long for a phone's line is broken within. */
const BREAKS = /(?<=[/_:.@,])(?![/_:.@,\d])/;
const LONG_RUN = /[^\s-]{30}(?=[^\s-])/gu;

export const text = (value: string): string => Bun.escapeHTML(printable(value));

/** Text with names in it, which may then break between their parts rather than in mid-word. */
export const breakable = (value: string): string =>
  printable(value)
    .split(BREAKS)
    .map((part) => Bun.escapeHTML(part.replace(LONG_RUN, "$&\0")).replaceAll("\0", "<wbr>"))
    .join("<wbr>");

export const each = <T>(items: readonly T[], print: (item: T, index: number) => string): string =>
  items.map(print).join("");

export const section = (title: string, body: string): string => `<section><h3>${text(title)}</h3>${body}</section>`;

/** Backticks mark code, and a leading dash an item of a list. */
export const sentence = (line: string): string =>
  `<p${line.startsWith("- ") ? ' class="item"' : ""}>${text(line.replace(/^- /, "")).replace(/`([^`]+)`/g, "<code>$1</code>")}</p>`;

export const callout = (lines: readonly string[], title?: string): string =>
  lines.length > 0 ? `<div role="note">${title ? `<h3>${text(title)}</h3>` : ""}${each(lines, sentence)}</div>` : "";

/** The part of the page's address that selects a model. */
export const addressOf = (model: string): string => `#${new URLSearchParams({ model })}`;
