// EDIT_SOURCES names further folders of source files, separated as in PATH. The project's own files are left out,
// so that the figures change only when the engine does.
import { delimiter } from "node:path";
import { repairEdit } from "../../src/engine/check-edit.ts";
import { misses, readSources, score } from "../engine/edits/spoiled-edits.ts";
import { printTable } from "./markdown.ts";

const MISSES = 20_000;
const SEED = 1;

export function benchmark() {
  const sources = readSources(process.env.EDIT_SOURCES?.split(delimiter));
  const all = [...misses(sources, MISSES, SEED)];
  const inSession = score(all, repairEdit);
  const alone = score(all, (edit) => repairEdit({ ...edit, wasShown: undefined }));
  const cells = ({ right, wrong }) => [String(right), String(wrong.length)];
  console.log(`From ${sources.flat().length} files.\n`);
  printTable(
    ["kind", "misses", "right", "wrong", "right without `wasShown`", "wrong without it"],
    [...inSession].map(([kind, row]) => [kind, String(row.misses), ...cells(row), ...cells(alone.get(kind))]),
  );
}
