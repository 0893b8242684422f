import { Command, CommanderError } from "commander";
import { own } from "../src/util/values.ts";
import { VERSION } from "../src/version.ts";

/** Gives a command its description, options and action. */
type Define = (command: Command) => void;

/** In the order of the help. A run loads only the command that it names, so that none pays for the others' imports. */
const COMMANDS: Readonly<Record<string, () => Promise<Define>>> = {
  install: async () => (await import("./install.ts")).defineInstall,
  uninstall: async () => (await import("./install.ts")).defineUninstall,
  doctor: async () => (await import("./install.ts")).defineDoctor,
  proxy: async () => (await import("./proxy.ts")).defineProxy,
  eval: async () => (await import("./eval.ts")).defineEval,
  log: async () => (await import("./log.ts")).defineLog,
  stats: async () => (await import("./stats.ts")).defineStats,
  scan: async () => (await import("./scan.ts")).defineScan,
  config: async () => (await import("./config.ts")).defineConfig,
  schemas: async () => (await import("./schemas.ts")).defineSchemas,
  check: async () => (await import("./hook-commands.ts")).defineCheck,
  repair: async () => (await import("./hook-commands.ts")).defineRepair,
  completion: async () => (await import("./completion.ts")).defineCompletion,
};

const HELP = `
Examples:
  tool-repair scan              see which calls went wrong in past sessions
  tool-repair install           repair the calls of the agents on this machine
  tool-repair proxy --upstream http://localhost:8000/v1 --port 8787
                                repair the calls of any client of a server
  tool-repair log               see what has been repaired or blocked

Every command has its own --help. A "host" is an agent such as Claude Code.
If you use npx or uvx, start every command that way: npx tool-repair log

Environment:
  TOOL_REPAIR_HOME       the folder for settings, schemas and recorded calls
                         (default: ~/.tool-repair)
  TOOL_REPAIR_DISABLE=1  let every call pass unchecked`;

/** Wrong usage is told in one line, because a host shows a hook's stderr to the user. */
function usageError({ message }: CommanderError, program: Command, [first, second]: string[]): Error {
  const command = program.commands.find((each) => each.name() === first);
  const subcommand = command?.commands.find((each) => each.name() === second);
  const names = [program, command, subcommand].flatMap((each) => each?.name() ?? []);
  const cause = message.replace(/^error: |\.$/g, "").replace(/\s*\n/g, " ");
  return new Error(`${cause}. See \`${names.join(" ")} --help\`.`);
}

export async function runProgram(args: string[]): Promise<void> {
  const program = new Command("tool-repair")
    .description("Checks a model's tool calls against the tool's real schema, and repairs them or says what to send.")
    .version(VERSION)
    .addHelpText("after", HELP)
    .exitOverride()
    .configureOutput({ outputError: () => {} });
  const [named = ""] = args;
  const needsAll = named === "completion" || !(own(COMMANDS, named) || named === "--version");
  for (const [name, load] of Object.entries(COMMANDS))
    if (needsAll || name === named) (await load())(program.command(name));
  try {
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode !== 0 && error.code !== "commander.help") throw usageError(error, program, args);
    process.exitCode = error.exitCode;
  }
}
