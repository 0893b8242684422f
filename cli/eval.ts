import { type Command, InvalidArgumentError } from "commander";
import type { TaskResult } from "../src/eval/run-task.ts";
import type { Check } from "../src/install/wiring.ts";
import { loadConfig } from "../src/state/config/load.ts";
import { mergeSettings } from "../src/state/config/settings.ts";
import { onInterrupt } from "../src/util/process.ts";
import { printable, printableJson, printableLines, printErrorLine, printLine } from "../src/util/terminal.ts";
import { checkLines } from "./doctor.ts";
import { withExamples } from "./usage.ts";

interface Options {
  upstream: string;
  model?: string;
  tasks?: number;
  maxTokens: number;
  config?: string;
  json?: boolean;
}

const INTERRUPTED = 130;

function wholeNumberFrom(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Give a whole number, ${least} or more.`);
  };
}

async function evaluate(options: Options): Promise<void> {
  const { parseUpstream } = await import("../src/entries/proxy/upstream.ts");
  const { KEY_VARIABLE, ModelServer } = await import("../src/eval/model-server.ts");
  const { checkServer, MOST_CHECK_REQUESTS, rulesOutTasks } = await import("../src/eval/server-checks.ts");
  const { MOST_TASK_REQUESTS, runTask } = await import("../src/eval/run-task.ts");
  const { compare, progressLine, summaryLines } = await import("../src/eval/report.ts");
  const tasks = (await import("../src/eval/tasks.ts")).TASKS.slice(0, options.tasks);
  const upstream = parseUpstream(options.upstream);
  const settings = mergeSettings({ mode: "assist" }, loadConfig(options.config).given);
  const interrupt = new AbortController();
  const { signal } = interrupt;
  const mostRequests = MOST_CHECK_REQUESTS + tasks.length * 2 * MOST_TASK_REQUESTS;
  const key = process.env[KEY_VARIABLE]?.trim();
  const server = new ModelServer({ upstream, key, maxTokens: options.maxTokens, mostRequests, signal });
  await server.chooseModel(options.model);

  onInterrupt(() => interrupt.abort());
  await printErrorLine(printable(`Sending at most ${mostRequests} requests to ${server.model} at ${server.name}.`));
  const [checks, results]: [Check[], TaskResult[]] = [[], []];
  let stopped: string | undefined;
  try {
    for await (const check of checkServer(server)) {
      checks.push(check);
      if (!options.json) await printLine(printableLines(checkLines(check).join("\n")));
    }
    if (tasks.length > 0 && checks.some(rulesOutTasks)) throw new Error("no task can be solved on this server");
    for (const task of tasks) {
      const result = await runTask(task, server, { upstream, settings, signal });
      results.push(result);
      await printErrorLine(printable(progressLine(result, results.length, tasks.length)));
    }
  } catch (error) {
    if (checks.length === 0 && !signal.aborted) throw error;
    stopped = signal.aborted ? "interrupted" : (error as Error).message;
  }

  const report = { model: server.model, checks, stopped, ...compare(results) };
  if (options.json) await printLine(printableJson(report));
  else if (results.length > 0) await printLine(["", ...summaryLines(report)].join("\n"));
  if (stopped) await printErrorLine(printable(`Stopped after ${results.length} of ${tasks.length} tasks: ${stopped}.`));
  if (signal.aborted) process.exitCode = INTERRUPTED;
  else if (stopped || checks.some(({ status }) => status === "fail")) process.exitCode = 1;
}

export function addEvalCommand(program: Command): void {
  const command = program
    .command("eval")
    .description("check a server's tool setup, and measure whether tool-repair helps its model")
    .requiredOption("--upstream <url>", "the base URL of OpenAI's chat API; the key is read from OPENAI_API_KEY")
    .option("--model <name>", "the model (default: the only one that is served)")
    .option("--tasks <n>", "run only the first n tasks; 0 only checks the server (default: all)", wholeNumberFrom(0))
    .option("--max-tokens <n>", "the longest reply", wholeNumberFrom(1), 2048)
    .option("--config <file>", "read settings from this file instead of config.json")
    .option("--json", "print the report as JSON, with each task's messages")
    .action(evaluate);
  withExamples(command, [
    "tool-repair eval --upstream http://localhost:8000/v1",
    "tool-repair eval --upstream http://localhost:11434/v1 --model qwen3 --tasks 0",
  ]);
}
