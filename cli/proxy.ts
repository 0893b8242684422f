import type { Command } from "commander";

export function addProxyCommand(program: Command): void {
  program.command("proxy").description("repair any agent's calls on their way from the model");
}
