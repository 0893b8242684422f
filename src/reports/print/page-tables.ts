import { checkedCalls, FEWEST_TO_RANK, type Figures, isRanked, type KindRow } from "../report.ts";
import { addressOf, breakable, each, section, text } from "./page-html.ts";
import { type Cell, NO_RATE, named, type Table } from "./tables.ts";
import { percent, whole } from "./wording.ts";

export interface TableStyle {
  /** How many rows show until the reader asks for the rest. */
  limit?: number;
  /** The heading of the column that the rows are sorted by already. */
  sortedBy?: string;
  /** The first column names models, and links to them. */
  ofModels?: boolean;
  /** Shades each figure by its size. */
  isHeatMap?: boolean;
  /** Says how to read the table. */
  aside?: string;
}

function asidesOn(rows: readonly Cell[][], aside: string | undefined): string {
  const cells = rows.flat();
  const asides = [
    aside,
    cells.some((cell) => cell.isWeak && cell !== NO_RATE) &&
      `A rate in italics rests on fewer than ${FEWEST_TO_RANK} checked calls, and is ranked last.`,
    cells.includes(NO_RATE) && `${NO_RATE.text}: no call was checked, so there is no rate.`,
  ].filter(Boolean);
  return asides.length > 0 ? `<p class="aside">${text(asides.join(" "))}</p>` : "";
}

export function table({ title, headings, nameColumns, rows }: Table, style: TableStyle = {}): string {
  if (rows.length === 0) return "";
  const { limit = rows.length, sortedBy, ofModels, isHeatMap } = style;
  const highest = rows.flat().reduce((most, { value = 0, isWeak }) => (isWeak ? most : Math.max(most, value)), 0);
  const heading = (name: string, column: number): string =>
    `<th${column < nameColumns ? ' class="name"' : ""}${name === sortedBy ? ' aria-sort="descending"' : ""}><button>${text(name)}</button></th>`;
  const cell = ({ text: content, value = 0, isWeak }: Cell, column: number): string => {
    if (column === 0 && ofModels)
      return `<td class="name"><a href="${text(addressOf(content))}">${breakable(content)}</a></td>`;
    if (column < nameColumns) return `<td class="name">${breakable(content)}</td>`;
    const share = isWeak || highest === 0 ? 0 : value / highest;
    const heat = isHeatMap ? ` data-label="${text(headings[column] ?? "")}" style="--share:${share.toFixed(3)}"` : "";
    return `<td data-value="${value}"${isWeak ? ' class="weak"' : ""}${heat}>${text(content)}</td>`;
  };
  const body = each(rows, (row, index) => `<tr${index < limit ? "" : " hidden"}>${each(row, cell)}</tr>`);
  const more =
    rows.length > limit
      ? `<p class="more">Showing ${limit} of ${whole(rows.length)} rows. <button>Show all</button></p>`
      : "";
  const layout = isHeatMap ? "heat" : headings.length > 4 ? "wide" : "narrow";
  return section(
    title,
    `<table class="${layout}" style="--figures:${headings.length - nameColumns}"><thead><tr>${each(headings, heading)}</tr></thead><tbody>${body}</tbody></table>${more}${asidesOn(rows, style.aside)}`,
  );
}

/** As many columns as fit a page. */
const FIRST_KINDS = 10;

/** A row for each model or provider, with the share of its checked calls that had each of `everyKind`. */
export function kindGrid(
  subject: string,
  rows: readonly (Figures & { name: string; kinds: KindRow[] })[],
  everyKind: readonly KindRow[],
  all: boolean,
): Table {
  const columns = (all ? everyKind : everyKind.slice(0, FIRST_KINDS)).map(({ name }) => name);
  const leftOut =
    columns.length < everyKind.length
      ? ` (the top ${columns.length} of ${everyKind.length}; --all shows the rest)`
      : "";
  const cellsOf = (row: (typeof rows)[number]): Cell[] =>
    columns.map((kind) => {
      const value = (row.kinds.find(({ name }) => name === kind)?.faults ?? 0) / checkedCalls(row);
      return { text: value > 0 ? percent(value) : "–", value, isWeak: !isRanked(row) };
    });
  return {
    title: `Kinds of fault, as a share of each ${subject.toLowerCase()}'s checked calls${leftOut}`,
    headings: [subject, ...columns],
    nameColumns: 1,
    rows:
      columns.length > 0
        ? rows.filter((row) => checkedCalls(row) > 0).map((row) => [named(row.name), ...cellsOf(row)])
        : [],
  };
}
