import { Argument, type Command } from "commander";

/** An argument whose `words` show in help and completion. Other words are accepted, and the command checks them. */
export function suggesting(syntax: string, description: string, words: string[]): Argument {
  return Object.assign(new Argument(syntax, description), { argChoices: words });
}

export function withExamples(command: Command, examples: readonly string[]): Command {
  return command.addHelpText("after", `\nExamples:\n${examples.map((example) => `  ${example}`).join("\n")}`);
}
