import { Command, CommanderError } from "commander";
import { VERSION } from "../src/version.ts";
import { addCompletionCommand } from "./completion.ts";
import { addConfigCommand } from "./config.ts";
import { addDoctorCommand } from "./doctor.ts";
import { addEvalCommand } from "./eval.ts";
import { addCheckCommand, addRepairCommand } from "./hook-commands.ts";
import { addInstallCommand, addUninstallCommand } from "./install.ts";
import { addLogCommand } from "./log.ts";
import { addProxyCommand } from "./proxy.ts";
import { addScanCommand } from "./scan.ts";
import { addSchemasCommand } from "./schemas.ts";
import { addStatsCommand } from "./stats.ts";
import { withExamples } from "./usage.ts";

const COMMANDS: readonly ((program: Command) => void)[] = [
  addCheckCommand,
  addRepairCommand,
  addProxyCommand,
  addEvalCommand,
  addLogCommand,
  addStatsCommand,
  addScanCommand,
  addInstallCommand,
  addUninstallCommand,
  addDoctorCommand,
  addSchemasCommand,
  addConfigCommand,
  addCompletionCommand,
];

export async function runProgram(args: string[]): Promise<void> {
  const program = new Command("tool-repair")
    .description("Checks a model's tool calls against the tool's real schema, and repairs them or says what to send.")
    .version(VERSION)
    .exitOverride()
    // Wrong usage is one line, because a host shows a hook's stderr to the user.
    .configureOutput({ outputError: () => {} });
  withExamples(program, [
    "tool-repair install claude-code",
    "tool-repair scan --since 30d",
    "tool-repair check --explain payload.json",
  ]);
  for (const addCommand of COMMANDS) addCommand(program);
  try {
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode !== 0 && error.code !== "commander.help")
      throw new Error(error.message.replace(/^error: /, "").replace(/\s*\n/g, " "));
    process.exitCode = error.exitCode;
  }
}
