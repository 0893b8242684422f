import type { Command } from "commander";
import { meansDisabled } from "../src/config/disabled.ts";
import { loadConfig } from "../src/config/load.ts";
import { DEFAULT_SETTINGS } from "../src/config/settings.ts";
import { printable, printableJson, printLine } from "../src/util/terminal.ts";
import { alignColumns } from "./columns.ts";
import { withExamples } from "./usage.ts";

async function showConfig(options: { config?: string; json?: boolean }): Promise<void> {
  const { path, given } = await loadConfig(options.config);
  const exists = await Bun.file(path).exists();
  const disabled = meansDisabled(process.env.TOOL_REPAIR_DISABLE);
  const settings = Object.entries({ ...DEFAULT_SETTINGS, ...given }).map(
    ([name, value]) => [name, { value, from: Object.hasOwn(given, name) ? "file" : "default" }] as const,
  );
  if (options.json)
    return printLine(printableJson({ file: path, exists, disabled, settings: Object.fromEntries(settings) }));

  const rows = settings.map(([name, { value, from }]) => [name, from, JSON.stringify(value)]);
  await printLine(printable(`File: ${path}${exists ? "" : " (not there)"}`));
  await printLine(`\n${alignColumns([["SETTING", "FROM", "VALUE"], ...rows])}`);
  if (given.mode === undefined)
    await printLine(
      "\nUntil the file sets a mode, plugins rewrite, and a hook follows the flags it was installed with.",
    );
  if (disabled) await printLine("\nTOOL_REPAIR_DISABLE is set, so hooks and plugins do nothing.");
}

export function addConfigCommand(program: Command): void {
  const command = program
    .command("config")
    .description("show the settings in force and where each came from")
    .option("--config <file>", "read settings from this file instead of config.json")
    .option("--json", "print JSON")
    .action(showConfig);
  withExamples(command, ["tool-repair config", "tool-repair config --config ./strict.json --json"]);
}
