import type { Command } from "commander";

export function addLogCommand(program: Command): void {
  program.command("log").description("list recent faulty calls, and what became of each");
}
