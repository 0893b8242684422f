// Prints text and tables so that untrusted text cannot steer the terminal.

// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point
const UNPRINTABLE = /[\u0000-\u001f\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

/** Escapes the control and text-direction characters with which untrusted text could steer a terminal. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Like `printable`, but keeps line breaks. */
export function printableLines(text: string): string {
  return text.split("\n").map(printable).join("\n");
}

/** JSON that is safe on a terminal, and parses to the same value. */
export function printableJson(value: unknown): string {
  return printableLines(JSON.stringify(value, null, 2));
}

// These avoid `process.stdout` and `process.stderr`, which take longer to load than the whole hook takes to run.

export async function printLine(text: string): Promise<void> {
  await Bun.write(Bun.stdout, `${text}\n`);
}

export async function printErrorLine(text: string): Promise<void> {
  await Bun.write(Bun.stderr, `${text}\n`).catch(() => 0);
}

/** Whether a person is at the other end of a standard stream. */
export function isTerminal(descriptor: 0 | 1 | 2): boolean {
  // `node:tty` calls this binding too, but loading that module takes longer than the whole hook.
  const bindings = process as unknown as { binding(name: "tty_wrap"): { isTTY(descriptor: number): boolean } };
  return bindings.binding("tty_wrap").isTTY(descriptor);
}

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
