import { tableLines } from "../src/util/table.ts";

export function alignColumns(rows: readonly (readonly string[])[]): string {
  return tableLines(rows).join("\n");
}
