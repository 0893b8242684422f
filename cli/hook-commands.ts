// `check` and `repair` are described apart from their code, which has to start without commander.
import { type Command, Option } from "commander";
import { MODES } from "../src/state/config/settings.ts";
import { type CheckOptions, check, HOST_CHOICES } from "./check.ts";
import type { RepairOptions } from "./repair.ts";
import { withExamples } from "./usage.ts";

function withSources(command: Command): Command {
  return command
    .option("--schemas <dir>", "a folder of <tool>.json schemas, which overrule all others")
    .option("--config <file>", "read settings from this file instead of config.json");
}

export function addCheckCommand(program: Command): void {
  const command = withSources(program.command("check"))
    .description("check one hook payload: the hook itself, and the manual check")
    .argument("[file]", "the payload (default: standard input)")
    .addOption(new Option("--host <host>", "the host that sent the payload").choices(HOST_CHOICES).default("auto"))
    .addOption(
      new Option("--mode <mode>", "what to do with a repairable call (default: the config's mode)").choices(MODES),
    )
    .addOption(
      new Option("--default-mode <mode>", "the mode where the config sets none (default: block)").choices(MODES),
    )
    .option("--explain", "tell the outcome, the schema's origin and the before and after on stderr")
    .action((file: string | undefined, options: CheckOptions) => check({ ...options, file }));
  withExamples(command, [
    `echo '{"tool_name":"Read","tool_input":{"path":"a.ts","limit":null}}' | tool-repair check`,
    "tool-repair check --explain --schemas ./schemas payload.json",
  ]);
}

export function addRepairCommand(program: Command): void {
  const command = withSources(program.command("repair"))
    .description("the engine for any language: a call a line in, an outcome a line out")
    .argument(
      "[file]",
      "JSON Lines of {tool, arguments, schema?, model?} or {content, tools, model} (default: standard input)",
    )
    .action(async (file: string | undefined, options: RepairOptions) =>
      (await import("./repair.ts")).repair({ ...options, file }),
    );
  withExamples(command, [
    `echo '{"tool":"stage","arguments":{"files":"a.ts"},"schema":{"properties":{"files":{"type":"array"}}}}' | tool-repair repair`,
    "tool-repair repair calls.jsonl",
  ]);
}
