// Usage: npm run bench:model -- [SECTION...]
import { spawn } from "node:child_process";
import { cpus } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { summaryLines } from "../../src/eval/report.ts";
import { printTable } from "../benchmark/markdown.ts";
import { BINARY, createSandbox, removeSandboxes, write } from "../support/sandbox.ts";
import { measure } from "./measure-words.ts";
import { PROBES } from "./probes.ts";
import { FOLDER, isSetUp, startLlamaServer } from "./server.ts";

async function runEval(url, name) {
  const args = ["eval", "--upstream", `${url}/v1`, "--max-tokens", "160", "--json"];
  const child = spawn(BINARY, args, { env: createSandbox().env, stdio: ["ignore", "pipe", "inherit"] });
  const report = await json(child.stdout);
  const path = write(join(FOLDER, `${name}.json`), report);
  const checks = report.checks.map((check) => `${check.name}: ${check.status}`).join(", ");
  console.log([checks, "", ...summaryLines(report), "", `Every message is in ${path}.`, ""].join("\n"));
}

async function measureWords(url) {
  const rows = [];
  for (const [name, probe] of Object.entries(PROBES)) {
    const scores = Object.entries(await measure(url, probe)).map(([label, replies]) => ({
      label,
      score: `${replies.filter(({ isGood }) => isGood).length} of ${replies.length}`,
    }));
    const [ours, ...others] = scores;
    rows.push([name, probe.goal, ours.score, others.map(({ label, score }) => `${label}: ${score}`).join("; ")]);
  }
  printTable(["after our", "the model", "with our words", "with other words"], rows);
}

const SECTIONS = {
  "smollm2-on": { model: "smollm2", parser: true, run: runEval },
  "smollm2-off": { model: "smollm2", parser: false, run: runEval },
  "smollm3-on": { model: "smollm3", parser: true, run: runEval },
  "smollm3-off": { model: "smollm3", parser: false, run: runEval },
  words: { model: "smollm3", parser: true, run: measureWords },
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SECTIONS);
const unknown = names.find((name) => !Object.hasOwn(SECTIONS, name));
if (unknown !== undefined) {
  console.error(`There is no section "${unknown}". Choose from: ${Object.keys(SECTIONS).join(", ")}.`);
  process.exit(1);
}

console.log(`Measured on ${cpus().length} x ${cpus()[0].model}.\n`);
for (const name of names) {
  console.log(`### ${name}\n`);
  const { model, parser, run } = SECTIONS[name];
  if (!isSetUp(model)) {
    console.log(`Skipped: the weights or the chat template of ${model} are missing. See server.ts.\n`);
    continue;
  }
  const server = await startLlamaServer(model, { parser });
  try {
    await run(server.url, name);
  } finally {
    await server.stop();
    removeSandboxes();
  }
}
