import { useFullJit } from "../src/util/process.ts";
import { printableLines, printErrorLine } from "../src/util/terminal.ts";
import { check, parseCheckArguments } from "./check.ts";

// Hosts start the hook several times per tool call, so its usual spelling never loads commander.
async function main(args: string[]): Promise<void> {
  const options = args[0] === "check" ? parseCheckArguments(args.slice(1)) : undefined;
  if (options) return check(options);
  useFullJit();
  if (args[0] === "repair" && args.length === 1) return (await import("./repair.ts")).repair({});
  return (await import("./program.ts")).runProgram(args);
}

async function fail(error: NodeJS.ErrnoException): Promise<void> {
  // A reader that has seen enough, such as `head`, is no failure.
  if (error.code === "EPIPE") return;
  await printErrorLine(`tool-repair: ${printableLines(String(error.message ?? error))}`);
  // Never 2, which hosts take as a block.
  process.exitCode = 1;
}

// No top-level `await`: it would keep the bundler from joining the modules above into one chunk.
main(Bun.argv.slice(2))
  .catch(fail)
  // Standard input that is never closed, or an abandoned pattern match, would keep the process alive.
  .then(() => process.exit());
