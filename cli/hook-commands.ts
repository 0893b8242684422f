// The help and options of `check` and `repair`. Their code lies apart, because it has to start without commander.
import type { Command } from "commander";
import { MODES } from "../src/state/config/settings.ts";
import { type CheckOptions, check, HOST_CHOICES } from "./check.ts";
import { type RepairOptions, repair } from "./repair.ts";
import { CONFIG_OPTION, choice, MODES_HELP, modeOption, SCHEMAS_OPTION } from "./shared.ts";

const CHECK_HELP = `
Reads what a host sends to a hook, and prints the hook's answer as JSON, or
nothing if the call is fine. To try a call by hand, "tool_name" and "tool_input"
are enough. The exit status is 0 for a faulty call too.

${MODES_HELP}

Examples:
  echo '{"tool_name":"Read","tool_input":{"path":"a.ts","limit":null}}' | tool-repair check
  tool-repair check --explain --schemas ./schemas payload.json`;

export function defineCheck(command: Command): void {
  command
    .description("check one tool call; this is the hook that hosts run")
    .argument("[file]", "the hook's JSON payload (default: standard input)")
    .addOption(choice("--host <host>", "the host that sent the payload", HOST_CHOICES).default("auto"))
    .addOption(modeOption("--default-mode"))
    .addOption(choice("--default-mode <mode>", "the mode if the config sets none (default: block)", MODES))
    .option("--explain", "also print the verdict, the schema's origin and the repaired call on stderr")
    .option(...SCHEMAS_OPTION)
    .option(...CONFIG_OPTION)
    .addHelpText("after", CHECK_HELP)
    .action((file: string | undefined, options: CheckOptions) => check({ ...options, file }));
}

const REPAIR_HELP = `
Each line is answered at once with one line, so a program can keep the process
open. A bad line gets {"error", "line"}, and the others go on. A line holds:
  a call   {"tool", "arguments"}, and perhaps "schema" or "tools", and "model".
           The answer's "status" is valid, repaired, rejected or unchecked.
  a reply  {"content", "tools", "model"}. The answer has the "calls" that the
           model wrote as text.

Examples:
  echo '{"tool":"stage","arguments":{"files":"a.ts"},"schema":{"properties":{"files":{"type":"array"}}}}' | tool-repair repair
  tool-repair repair calls.jsonl`;

export function defineRepair(command: Command): void {
  command
    .description("repair calls given as JSON Lines, for use from any language")
    .argument("[file]", "one JSON object a line (default: standard input)")
    .option(...SCHEMAS_OPTION)
    .option(...CONFIG_OPTION)
    .addHelpText("after", REPAIR_HELP)
    .action((file: string | undefined, options: RepairOptions) => repair({ ...options, file }));
}
