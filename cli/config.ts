import type { Argument, Command } from "commander";
import { meansDisabled, statePath } from "../src/state/config/environment.ts";
import { loadConfig } from "../src/state/config/load.ts";
import { DEFAULT_SETTINGS, mergeSettings } from "../src/state/config/settings.ts";
import { printable, printableJson, printErrorLine, printLine, tableLines } from "../src/util/terminal.ts";
import { suggesting, withExamples } from "./usage.ts";

interface FileChoice {
  config?: string;
}

async function showConfig(options: FileChoice & { json?: boolean }): Promise<void> {
  const { path, given } = loadConfig(options.config);
  const exists = await Bun.file(path).exists();
  const disabled = meansDisabled(process.env.TOOL_REPAIR_DISABLE);
  const settings = Object.entries(mergeSettings(given)).map(
    ([name, value]) => [name, { value, from: Object.hasOwn(given, name) ? "file" : "default" }] as const,
  );
  if (options.json)
    return printLine(printableJson({ file: path, exists, disabled, settings: Object.fromEntries(settings) }));

  const rows = settings.map(([name, { value, from }]) => [name, from, JSON.stringify(value)]);
  await printLine(printable(`File: ${path}${exists ? "" : " (not there)"}`));
  await printLine(["", ...tableLines([["SETTING", "FROM", "VALUE"], ...rows])].join("\n"));
  if (given.mode === undefined)
    await printLine("\nUntil the file sets a mode, installs and the proxy use assist. Only a bare `check` blocks.");
  if (disabled) await printLine("\nTOOL_REPAIR_DISABLE is set, so hooks and plugins do nothing.");
}

/** Returns the file's path and whether it changed. Another error in the file only warns, so each can be fixed in turn. */
async function editConfig(command: Command, edit: (text: string) => string): Promise<[string, boolean]> {
  const path = command.optsWithGlobals<FileChoice>().config ?? statePath("config.json");
  const changed = await (await import("../src/install/changes.ts")).editFile(path, edit);
  try {
    if (changed) loadConfig(path);
  } catch (error) {
    await printErrorLine(printable(`warning: ${(error as Error).message}`));
  }
  return [path, changed];
}

async function setKey(key: string, typed: string, _options: object, command: Command): Promise<void> {
  const { value, edit } = (await import("../src/state/config/edit.ts")).settingEdit(key, typed);
  const [path] = await editConfig(command, edit);
  await printLine(printable(`${key} is ${JSON.stringify(value)} in ${path}`));
}

async function unsetKey(key: string, _options: object, command: Command): Promise<void> {
  const { withoutSetting } = await import("../src/state/config/edit.ts");
  const [path, changed] = await editConfig(command, (text) => withoutSetting(text, key));
  await printLine(printable(changed ? `removed ${key} from ${path}` : `${key} is not set in ${path}`));
}

export function addConfigCommand(program: Command): void {
  const config = program
    .command("config")
    .description("show the settings in force and where each came from, or change one")
    .option("--config <file>", "use this file instead of config.json")
    .option("--json", "print JSON")
    .action(showConfig);
  withExamples(config, [
    "tool-repair config",
    "tool-repair config set mode observe",
    "tool-repair config --config ./strict.json --json",
  ]);

  const key = (): Argument => suggesting("<key>", "the setting", Object.keys(DEFAULT_SETTINGS));
  const set = config
    .command("set")
    .description("check a value and write it to the file, which keeps its comments")
    .addArgument(key())
    .argument("<value>", "JSON, or plain text; for a list, its items with commas between them")
    .action(setKey);
  withExamples(set, [
    "tool-repair config set quiet true",
    "tool-repair config set ignoreTools 'mcp__legacy__*,WebFetch'",
    "tool-repair config set aliases.mcp__db__query.sql query,statement",
  ]);

  const unset = config
    .command("unset")
    .description("remove a key from the file, so that its default applies")
    .addArgument(key())
    .action(unsetKey);
  withExamples(unset, ["tool-repair config unset mode"]);
}
