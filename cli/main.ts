import { printable, printErrorLine } from "../src/io/terminal.ts";
import { check, parseCheckArguments } from "./check.ts";

// Hosts start the hook several times per tool call, so its usual spelling never loads commander.
async function main(args: string[]): Promise<void> {
  const options = args[0] === "check" ? parseCheckArguments(args.slice(1)) : undefined;
  if (options) return check(options);
  if (args[0] === "repair" && args.length === 1) return (await import("./repair.ts")).repair({});
  return (await import("./program.ts")).runProgram(args);
}

try {
  await main(Bun.argv.slice(2));
} catch (error) {
  // A reader that has seen enough, such as `head`, is no failure.
  if ((error as NodeJS.ErrnoException).code === "EPIPE") process.exit(0);
  await printErrorLine(
    `tool-repair: ${String((error as Error).message ?? error)
      .split("\n")
      .map(printable)
      .join("\n")}`,
  );
  // Never 2, which hosts take as a block.
  process.exitCode = 1;
}
// Standard input that is never closed, or an abandoned pattern match, would keep the process alive.
process.exit();
