import type { Command } from "commander";
import { parseUpstream } from "../src/entries/proxy/upstream.ts";
import { KEY_VARIABLE, ModelServer } from "../src/eval/model-server.ts";
import { compare, progressLine, summaryLines } from "../src/eval/report.ts";
import { MOST_TASK_REQUESTS, runTask, type TaskResult } from "../src/eval/run-task.ts";
import { checkServer, MOST_CHECK_REQUESTS, rulesOutTasks } from "../src/eval/server-checks.ts";
import { TASKS } from "../src/eval/tasks.ts";
import type { Check } from "../src/install/wiring.ts";
import { loadConfig } from "../src/state/config/load.ts";
import { mergeSettings } from "../src/state/config/settings.ts";
import { onInterrupt } from "../src/util/process.ts";
import { printableJson, printLine } from "../src/util/terminal.ts";
import { CONFIG_OPTION, checkLines, print, printToStderr, wholeNumber } from "./shared.ts";

interface Options {
  upstream: string;
  model?: string;
  tasks?: number;
  maxTokens: number;
  config?: string;
  json?: boolean;
}

const INTERRUPTED = 130;

async function evaluate(options: Options): Promise<void> {
  const tasks = TASKS.slice(0, options.tasks);
  const upstream = parseUpstream(options.upstream);
  const settings = mergeSettings({ mode: "assist" }, loadConfig(options.config).given);
  const interrupt = new AbortController();
  const { signal } = interrupt;
  const mostRequests = MOST_CHECK_REQUESTS + tasks.length * 2 * MOST_TASK_REQUESTS;
  const key = process.env[KEY_VARIABLE]?.trim();
  const server = new ModelServer({ upstream, key, maxTokens: options.maxTokens, mostRequests, signal });
  await server.chooseModel(options.model);

  onInterrupt(() => interrupt.abort());
  await printToStderr(`Sending at most ${mostRequests} requests to ${server.model} at ${server.name}.`);
  const [checks, results]: [Check[], TaskResult[]] = [[], []];
  let stopped: string | undefined;
  try {
    for await (const check of checkServer(server)) {
      checks.push(check);
      if (!options.json) await print(checkLines(check));
    }
    if (tasks.length > 0 && checks.some(rulesOutTasks)) throw new Error("no task can be solved on this server");
    for (const task of tasks) {
      const result = await runTask(task, server, { upstream, settings, signal });
      results.push(result);
      await printToStderr(progressLine(result, results.length, tasks.length));
    }
  } catch (error) {
    if (checks.length === 0 && !signal.aborted) throw error;
    stopped = signal.aborted ? "interrupted" : (error as Error).message;
  }

  const report = { model: server.model, checks, stopped, ...compare(results) };
  if (options.json) await printLine(printableJson(report));
  else if (results.length > 0) await printLine(["", ...summaryLines(report)].join("\n"));
  if (stopped) await printToStderr(`Stopped after ${results.length} of ${tasks.length} tasks: ${stopped}.`);
  if (signal.aborted) process.exitCode = INTERRUPTED;
  else if (stopped || checks.some(({ status }) => status === "fail")) process.exitCode = 1;
}

const HELP = `
First checks that the server is set up for tool calls, and names the setting to
change if it is not. Then gives the model ${TASKS.length} small tasks, each with and without
tool-repair, and compares the results. The tasks touch none of your files.

The key, if the server needs one, is read from ${KEY_VARIABLE}. Ctrl-C prints the
results so far. The exit status is 1 if a check fails or the run breaks off.

Examples:
  tool-repair eval --upstream http://localhost:8000/v1
  tool-repair eval --upstream http://localhost:11434/v1 --model qwen3 --tasks 0`;

export function defineEval(command: Command): void {
  command
    .description("test a server's setup, and measure whether tool-repair helps its model")
    .requiredOption("--upstream <url>", "the base URL of a server with an OpenAI-compatible chat API (required)")
    .option("--model <name>", "the model to test; needed if the server has several")
    .option("--tasks <n>", "run only the first n tasks; 0 only checks the server (default: all)", wholeNumber(0))
    .option("--max-tokens <n>", "the token limit of a reply; a reasoning model may need more", wholeNumber(1), 2048)
    .option(...CONFIG_OPTION)
    .option("--json", "print the report as JSON, with each task's messages")
    .addHelpText("after", HELP)
    .action(evaluate);
}
