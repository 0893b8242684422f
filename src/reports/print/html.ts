// The parts that the page is built from. Each escapes the text that it is given.
import { printable } from "../../util/terminal.ts";
import { MIN_CALLS_TO_RANK } from "../report.ts";
import type { Line } from "./browser.ts";
import { type Cell, notesOn, type Table } from "./tables.ts";
import { whole } from "./wording.ts";

/** A line may break after a separator, and within a word only if that is too long for a phone's line. */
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
  `<p${line.startsWith("- ") ? ' class="item"' : ""}>${breakable(line.replace(/^- /, "")).replace(/`([^`]+)`/g, "<code>$1</code>")}</p>`;

export const callout = (lines: readonly string[], title?: string): string =>
  lines.length > 0 ? `<div role="note">${title ? `<h3>${text(title)}</h3>` : ""}${each(lines, sentence)}</div>` : "";

/** The part of the page's address that selects a model. */
export const addressOf = (model: string): string => `#${new URLSearchParams({ model })}`;

export const modelLink = (model: string): string => `<a href="${text(addressOf(model))}">${breakable(model)}</a>`;

/** A screen shows `limit` rows until the reader asks for the rest. Paper gets them all. */
export function table(
  { title, headings, nameColumns, rows, sortedBy, note, isHeatMap }: Table,
  limit = rows.length,
): string {
  if (rows.length === 0) return "";
  const highest = rows.flat().reduce((most, { value = 0, isRough }) => (isRough ? most : Math.max(most, value)), 0);
  const heading = (name: string, column: number): string =>
    `<th${column < nameColumns ? ' class="name"' : ""}${name === sortedBy ? ' aria-sort="descending"' : ""}><button>${text(name)}</button></th>`;
  const cell = ({ text: content, value = 0, isRough }: Cell, column: number): string => {
    if (column < nameColumns)
      return `<td class="name">${(column === 0 && headings[0] === "Model" ? modelLink : breakable)(content)}</td>`;
    const share = isRough || highest === 0 ? 0 : value / highest;
    const heat = isHeatMap ? ` style="--share:${share.toFixed(3)}"` : "";
    return `<td data-label="${text(headings[column] ?? "")}" data-value="${value}"${isRough ? ' class="rough"' : ""}${heat}>${text(content)}</td>`;
  };
  const body = each(rows, (row, index) => `<tr${index < limit ? "" : ' class="extra"'}>${each(row, cell)}</tr>`);
  const more =
    rows.length > limit
      ? `<p class="more">Showing ${limit} of ${whole(rows.length)} rows. <button>Show all</button></p>`
      : "";
  return section(
    title,
    `<table${isHeatMap ? ' class="heat"' : ""}><thead><tr>${each(headings, heading)}</tr></thead><tbody>${body}</tbody></table>${more}<p class="aside">${text(notesOn(rows, note).join(" "))}</p>`,
  );
}

/** More lines than this cannot be told apart at a glance. */
const FIRST_LINES = 5;
/** Far apart, so that the first few lines are easy to tell from each other. */
const HUES = [15, 215, 145, 285, 48, 335, 185, 90, 250, 32, 310, 168];

/** The legend's boxes say which lines to draw. `plural` says what the lines are, as in "models". */
export function chart(title: string, plural: string, given: readonly Line[], all: boolean): string {
  const lines = given.filter(({ points }) => points.length > 0).sort((a, b) => Number(b.hasRisen) - Number(a.hasRisen));
  if (lines.length === 0) return "";
  // One fault in one call would flatten the other lines.
  const large = lines.filter(({ points }) => points.reduce((sum, [, , calls]) => sum + calls, 0) >= MIN_CALLS_TO_RANK);
  const first = (large.length > 0 ? large : lines).slice(0, FIRST_LINES);
  const key = (line: Line, index: number): string =>
    `<label style="--hue:${HUES[index % HUES.length]}"><input type="checkbox" autocomplete="off" value="${index}"${all || line.hasRisen || first.includes(line) ? " checked" : ""}><span>${breakable(line.label)}</span></label>`;
  const data = JSON.stringify(lines.map((line) => ({ ...line, label: printable(line.label) }))).replaceAll(
    "<",
    "\\u003c",
  );
  return section(
    title,
    `<div class="chart"><canvas role="img" aria-label="${text(title)}"></canvas></div><script type="application/json">${data}</script>
<div class="readout"><label>Day <input type="range" autocomplete="off" max="1e6" value="1e6"></label><output>Move the slider, or point at a day, for its figures. A line breaks where there were no checked calls.</output></div>
<p class="aside left-out" data-plural="${plural}"></p><div class="legend">${each(lines, key)}</div>`,
  );
}
