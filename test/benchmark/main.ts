// Usage: npm run bench -- [--pairs N] [--only PATTERN]
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { removeSandboxes } from "../support/sandbox.ts";
import { CASES, type Case, compiled, VALID_CALLS } from "./cases.ts";
import { compare, peakMegabytes } from "./measure.ts";

const MAX_MEGABYTES = 30;

const { values } = parseArgs({ options: { pairs: { type: "string", default: "61" }, only: { type: "string" } } });
const pairs = Number(values.pairs);
const printRow = (...cells) => console.log(`| ${cells.join(" | ")} |`);
const verdict = (value, target) => (target === undefined ? "" : `${target} ${value <= target ? "met" : "**missed**"}`);

async function report(each: Case): Promise<void> {
  const [subject, reference] = await each.programs();
  const { milliseconds, ratio, quartiles, cpuRatio } = await compare(
    subject,
    reference,
    each.slow ? Math.ceil(pairs / 6) : pairs,
  );
  const peak = await peakMegabytes(subject);
  const memoryTarget =
    peak && VALID_CALLS.includes(each) ? `; ${verdict(peak, MAX_MEGABYTES).replace(" ", " MB ")}` : "";
  printRow(
    each.name,
    milliseconds.toFixed(1),
    each.against,
    `${ratio.toFixed(2)} (${quartiles.map((value) => value.toFixed(2)).join("–")})`,
    cpuRatio.toFixed(2),
    peak?.toFixed(0) ?? "",
    verdict(ratio, each.target) + memoryTarget,
  );
}

try {
  if (!Number.isInteger(pairs) || pairs < 1) throw new Error("--pairs must be a whole number above 0");
  console.log(
    `${cpus().length} x ${cpus()[0].model}, ${process.platform} ${process.arch}, Bun ${Bun.version}, ${pairs} pairs\n`,
  );
  printRow("case", "ms", "against", "ratio (quartiles)", "CPU ratio", "peak MB", "target");
  printRow(...Array(7).fill("---"));
  const floor = await compiled("floor", "{}");
  await report({ name: "floor", against: "itself", programs: async () => [floor, floor] });
  for (const each of CASES) if (new RegExp(values.only ?? "", "i").test(each.name)) await report(each);
} finally {
  removeSandboxes();
}
