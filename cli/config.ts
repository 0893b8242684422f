import type { Command } from "commander";
import { editFile } from "../src/install/changes.ts";
import { settingEdit, withoutSetting } from "../src/state/config/edit.ts";
import { meansDisabled, statePath } from "../src/state/config/environment.ts";
import { loadConfig } from "../src/state/config/load.ts";
import { mergeSettings, SETTING_SCHEMAS } from "../src/state/config/settings.ts";
import { printableJson, printLine, tableLines } from "../src/util/terminal.ts";
import { CONFIG_OPTION, MODES_HELP, print, printToStderr, suggesting } from "./shared.ts";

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
  await print(`File: ${path}${exists ? "" : " (not there)"}`);
  await printLine(["", ...tableLines([["SETTING", "FROM", "VALUE"], ...rows])].join("\n"));
  if (given.mode === undefined)
    await printLine("\nThe file sets no mode, so installs and the proxy use assist. Only a bare `check` uses block.");
  if (disabled)
    await printLine("\nTOOL_REPAIR_DISABLE is set, so hooks, plugins and the proxy let every call pass unchecked.");
}

/** Returns the file's path and whether it changed. Another error in the file only warns, so each can be fixed in turn. */
async function editConfig(command: Command, edit: (text: string) => string): Promise<[string, boolean]> {
  const path = command.optsWithGlobals<FileChoice>().config ?? statePath("config.json");
  const changed = await editFile(path, edit);
  try {
    if (changed) loadConfig(path);
  } catch (error) {
    await printToStderr(`warning: ${(error as Error).message}`);
  }
  return [path, changed];
}

async function setKey(key: string, typed: string, _options: object, command: Command): Promise<void> {
  const { value, edit } = settingEdit(key, typed);
  const [path] = await editConfig(command, edit);
  await print(`${key} is ${JSON.stringify(value)} in ${path}`);
}

async function unsetKey(key: string, _options: object, command: Command): Promise<void> {
  const [path, changed] = await editConfig(command, (text) => withoutSetting(text, key));
  await print(changed ? `removed ${key} from ${path}` : `${key} is not set in ${path}`);
}

const HELP = `
\`tool-repair config set --help\` says what each setting does.

Examples:
  tool-repair config
  tool-repair config set mode observe
  tool-repair config --config ./strict.json --json`;

const SETTINGS_HELP = Object.entries(SETTING_SCHEMAS).map(
  ([key, { description = "" }]) => `  ${key}\n${Bun.wrapAnsi(description, 74).replace(/^/gm, "      ")}`,
);

const SET_HELP = `
Settings:
${SETTINGS_HELP.join("\n")}

${MODES_HELP}

Examples:
  tool-repair config set quiet true
  tool-repair config --config ./strict.json set mode block
  tool-repair config set ignoreTools 'mcp__legacy__*,WebFetch'
  tool-repair config set aliases.mcp__db__query.sql query,statement`;

export function defineConfig(config: Command): void {
  const key = suggesting("<key>", "the setting; dots lead to a part of it", Object.keys(SETTING_SCHEMAS));
  config
    .description("show the settings, or change one")
    .option(...CONFIG_OPTION)
    .option("--json", "print the settings as JSON")
    .addHelpText("after", HELP)
    .action(showConfig);
  config
    .command("set")
    .description("check a value and write it to the file, which keeps its comments")
    .addArgument(key)
    .argument("<value>", "JSON, or plain text; for a list, its items with commas between them")
    .addHelpText("after", SET_HELP)
    .action(setKey);
  config
    .command("unset")
    .description("remove a setting from the file, so that its default applies")
    .addArgument(key)
    .addHelpText("after", "\nExamples:\n  tool-repair config unset mode")
    .action(unsetKey);
}
