import { printable } from "./terminal.ts";

export interface Layout {
  /** The first column that holds figures. It and those after it are aligned to the right. */
  firstFigure?: number;
  /** Names are shortened until a line is no wider than this. Without it nothing is cut. */
  width?: number | undefined;
}

const GAP = "  ";
/** A longer cell pushes its own row out instead of widening every row. */
const WIDEST_COLUMN = 64;
const NARROWEST_NAME = 8;

function startOf(characters: readonly string[], width: number): string[] {
  let used = 0;
  const end = characters.findIndex((character) => {
    used += Bun.stringWidth(character);
    return used > width;
  });
  return characters.slice(0, end < 0 ? undefined : end);
}

/** Cuts the middle, since long names of models and tools often differ only at their ends. */
function shorten(name: string, width: number): string {
  if (Bun.stringWidth(name) <= width) return name;
  const characters = [...name];
  const head = Math.floor((width - 1) / 3);
  const tail = startOf(characters.toReversed(), width - 1 - head).reverse();
  return `${startOf(characters, head).join("")}…${tail.join("")}`;
}

function columnWidths(rows: readonly string[][], firstFigure: number, width: number): number[] {
  const widths = (rows[0] ?? []).map((_cell, column) =>
    rows.reduce((widest, row) => Math.max(widest, Math.min(Bun.stringWidth(row[column] ?? ""), WIDEST_COLUMN)), 0),
  );
  for (let excess = widths.reduce((sum, one) => sum + one + GAP.length, -GAP.length) - width; excess > 0; excess--) {
    const widest = Math.max(...widths.slice(0, firstFigure));
    if (widest <= NARROWEST_NAME) break;
    widths[widths.indexOf(widest)] = widest - 1;
  }
  return widths;
}

/** One aligned line for each row, safe to print on a terminal. */
export function tableLines(rows: readonly (readonly string[])[], layout: Layout = {}): string[] {
  const { firstFigure = Number.POSITIVE_INFINITY, width } = layout;
  const cells = rows.map((row) => row.map(printable));
  const widths = columnWidths(cells, firstFigure, width ?? Number.POSITIVE_INFINITY);
  const align = (cell: string, column: number): string => {
    const room = widths[column] ?? 0;
    const text = width === undefined ? cell : shorten(cell, room);
    const padding = " ".repeat(Math.max(0, room - Bun.stringWidth(text)));
    return column < firstFigure ? text + padding : padding + text;
  };
  return cells.map((row) => row.map(align).join(GAP).trimEnd());
}
