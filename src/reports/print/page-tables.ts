import { printable } from "../../util/terminal.ts";
import { byFaultRate, type ModelBreakdown, type Report } from "../report.ts";
import { type Cell, NO_RATE, percent, type Table, whole } from "./tables.ts";

export const text = (value: string): string => Bun.escapeHTML(printable(value));
export const each = <T>(items: readonly T[], print: (item: T, index: number) => string): string =>
  items.map(print).join("");
export const section = (title: string, body: string): string => `<section><h3>${text(title)}</h3>${body}</section>`;

/** The part of the page's address that selects a model. */
export const addressOf = (model: string): string => `#${new URLSearchParams({ model })}`;

export interface TableStyle {
  /** How many rows show until the reader asks for the rest. */
  limit?: number;
  /** The heading of the column that the rows are sorted by already. */
  sortedBy?: string;
  /** The first column names models, and links to them. */
  ofModels?: boolean;
  /** Shades each figure by its size. */
  isHeatMap?: boolean;
}

export function table({ title, headings, nameColumns, rows }: Table, style: TableStyle = {}): string {
  if (rows.length === 0) return "";
  const { limit = rows.length, sortedBy, ofModels, isHeatMap } = style;
  const highest = rows.flat().reduce((most, { value = 0 }) => Math.max(most, value), 0);
  const heading = (name: string, column: number): string =>
    `<th${column < nameColumns ? ' class="name"' : ""}${name === sortedBy ? ' aria-sort="descending"' : ""}><button>${text(name)}</button></th>`;
  const cell = ({ text: content, value = 0 }: Cell, column: number): string => {
    if (column === 0 && ofModels)
      return `<td class="name"><a href="${text(addressOf(content))}">${text(content)}</a></td>`;
    if (column < nameColumns) return `<td class="name">${text(content)}</td>`;
    const heat =
      isHeatMap && ` data-label="${text(headings[column] ?? "")}" style="--share:${(value / highest).toFixed(3)}"`;
    return `<td data-value="${value}"${heat || ""}>${text(content)}</td>`;
  };
  const body = each(rows, (row, index) => `<tr${index < limit ? "" : " hidden"}>${each(row, cell)}</tr>`);
  const more =
    rows.length > limit
      ? `<p class="more">Showing ${limit} of ${whole(rows.length)} rows. <button>Show all</button></p>`
      : "";
  const hasNoRate = rows.some((row) => row.includes(NO_RATE));
  const noRate = hasNoRate ? `<p class="aside">${NO_RATE.text}: no call was checked, so there is no rate.</p>` : "";
  const kind = isHeatMap ? "heat" : headings.length > 4 ? "wide" : "narrow";
  return section(
    title,
    `<table class="${kind}" style="--figures:${headings.length - nameColumns}"><thead><tr>${each(headings, heading)}</tr></thead><tbody>${body}</tbody></table>${more}${noRate}`,
  );
}

/** As many columns as fit a page. */
const FIRST_RULES = 10;

export function ruleGrid({ models, rules: everyRule }: Report, all: boolean): Table {
  const rules = all ? everyRule : everyRule.slice(0, FIRST_RULES);
  const leftOut =
    rules.length < everyRule.length ? ` (the top ${rules.length} of ${everyRule.length}; --all shows the rest)` : "";
  const share = (model: ModelBreakdown, rule: string): Cell => {
    const value = (model.rules.find(({ name }) => name === rule)?.faults ?? 0) / model.total.calls;
    return { text: value > 0 ? percent(value) : "–", value };
  };
  return {
    title: `Share of each model's calls that needed a rule${leftOut}`,
    headings: ["Model", ...rules.map(({ name }) => name)],
    nameColumns: 1,
    rows: byFaultRate(models)
      .filter(({ total }) => total.faults > 0)
      .map((model) => [{ text: model.name }, ...rules.map(({ name }) => share(model, name))]),
  };
}
