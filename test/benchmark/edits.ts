import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { requestLine } from "../../src/entries/jsonl/resident-engine.ts";
import { BINARY, createSandbox, write } from "../support/sandbox.ts";
import { against, printTable } from "./markdown.ts";
import { alternate, median, withQuartiles } from "./measure.ts";

const MB = 2 ** 20;
const EXACT_PAIRS = 201;
const MISS_PAIRS = 7;
/** Four times the file may take four times as long, and a half more for the caches. */
const LINEAR = 6;

const codeLine = (at) => `    const value${at} = compute(items[${at}], "label");`;
const equalLine = () => "    total += step(1);";
const linesOf = (lineAt, count, from = 0) => Array.from({ length: count }, (_, at) => lineAt(from + at));
const fileOf = (lineAt, bytes) =>
  linesOf(lineAt, bytes / 20)
    .join("\n")
    .slice(0, bytes);

const MISSES = {
  "a dedented edit": [codeLine, linesOf(codeLine, 10, 900).map((line) => line.trim()), "rewritten"],
  "a misquoted edit": [codeLine, linesOf(codeLine, 10, 900).with(5, "    const value = derive();"), "blocked"],
  "1,000 equal lines, dedented": [equalLine, linesOf(equalLine, 1000).map((line) => line.trim()), "blocked"],
  "1,000 equal lines, one misquoted": [
    equalLine,
    linesOf(equalLine, 1000).with(500, "    total += pets(1);"),
    "blocked",
  ],
};

export async function benchmark() {
  const { env, workspace } = createSandbox();
  const engine = spawn(BINARY, ["repair"], { env, stdio: ["pipe", "pipe", "inherit"] });
  const answers = createInterface({ input: engine.stdout })[Symbol.asyncIterator]();
  let serial = 0;

  async function ask(fields) {
    engine.stdin.write(requestLine({ host: "dsh", session: "s", cwd: workspace, replyId: `${++serial}`, ...fields }));
    return JSON.parse((await answers.next()).value);
  }

  async function readFile(name, text) {
    const path = write(join(workspace, name), text);
    const { ticket } = await ask({ tool: "read", arguments: JSON.stringify({ file_path: path }) });
    const shown = text.split("\n", 2000).map((line, at) => `${at + 1}: ${line}`);
    await ask({ ticket, result: shown.join("\n"), failed: false });
    return path;
  }

  /** Times the decision, which is what the host waits for. */
  const timer = (file_path, lines, action) => async () => {
    const old_string = lines.join("\n");
    const input = { file_path, old_string, new_string: `${old_string} // ${serial}` };
    const start = performance.now();
    const answer = await ask({ tool: "edit", arguments: JSON.stringify(input) });
    if (answer.action !== action)
      throw new Error(`the edit was not ${action}: ${JSON.stringify(answer).slice(0, 500)}`);
    return performance.now() - start;
  };

  try {
    const rows = [];
    for (const [name, end] of Object.entries({ LF: "\n", CRLF: "\r\n" })) {
      const known = await readFile(`exact-${name}`, fileOf(codeLine, MB).replaceAll("\n", end));
      const [checked, unread] = [known, "unread"].map((path) => timer(path, linesOf(codeLine, 10, 15_000), "passed"));
      const added = (await alternate(EXACT_PAIRS, checked, unread)).map(([ours, without]) => ours - without);
      rows.push([name, withQuartiles(added), against(median(added), 2, "ms")]);
    }
    printTable(["an exact edit of a 1 MB file in", "ms added (quartiles)", "target"], rows.splice(0));

    for (const [name, [lineAt, lines, action]] of Object.entries(MISSES)) {
      const large = timer(await readFile(`large ${name}`, fileOf(lineAt, 4 * MB)), lines, action);
      const small = timer(await readFile(`small ${name}`, fileOf(lineAt, MB)), lines, action);
      const times = await alternate(MISS_PAIRS, large, small);
      const ratios = times.map(([four, one]) => four / one);
      const milliseconds = median(times.map(([, one]) => one));
      rows.push([name, milliseconds.toFixed(0), withQuartiles(ratios), against(median(ratios), LINEAR)]);
    }
    printTable(["a miss", "ms for 1 MB", "times that for 4 MB (quartiles)", "target"], rows);
  } finally {
    engine.stdin.end();
  }
}
