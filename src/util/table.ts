import { printable } from "./terminal.ts";

export interface Layout {
  /** The first column that holds figures. It and those after it are aligned to the right. */
  firstFigure?: number;
}

const GAP = "  ";
/** A longer cell pushes its own row out instead of widening every row. */
const WIDEST_COLUMN = 64;

/** One aligned line for each row, safe to print on a terminal. */
export function tableLines(rows: readonly (readonly string[])[], layout: Layout = {}): string[] {
  const { firstFigure = Number.POSITIVE_INFINITY } = layout;
  const cells = rows.map((row) => row.map(printable));
  const widths = (cells[0] ?? []).map((_cell, column) =>
    cells.reduce((widest, row) => Math.max(widest, Math.min(Bun.stringWidth(row[column] ?? ""), WIDEST_COLUMN)), 0),
  );
  const align = (cell: string, column: number): string => {
    const padding = " ".repeat(Math.max(0, (widths[column] ?? 0) - Bun.stringWidth(cell)));
    return column < firstFigure ? cell + padding : padding + cell;
  };
  return cells.map((row) => row.map(align).join(GAP).trimEnd());
}
