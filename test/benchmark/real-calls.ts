// What becomes of real models' calls from four public sets, with default settings.
import { checkRealCalls, countAnswers, lacksData, NEEDS_DATA } from "../engine/shared-data.ts";
import { printTable } from "./markdown.ts";

const SETS = ["bfcl-8b", "bfcl-deepseek", "livemcpbench", "vendor-verifier-deepseek"];
const STATUSES = ["valid", "repaired", "rejected", "unchecked"];

export function benchmark() {
  if (lacksData) return console.log(`Skipped ${NEEDS_DATA}.\n`);
  const rows = SETS.map((set) => {
    const results = checkRealCalls(set);
    const counts = STATUSES.map((status) => results.filter(({ outcome }) => outcome.status === status).length);
    const { answered, matching } = countAnswers(results);
    return [set, results.length, ...counts, answered, matching].map(String);
  });
  printTable(["set", "calls", ...STATUSES, "repairs with a known answer", "matching it"], rows);
}
