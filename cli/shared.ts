// What several commands share: options, the parsers of their values, and printing.
import { Argument, InvalidArgumentError, Option } from "commander";
import type { Check } from "../src/install/wiring.ts";
import { MODES } from "../src/state/config/settings.ts";
import { printable, printErrorLine, printLine } from "../src/util/terminal.ts";

export const choice = (flags: string, description: string, choices: readonly string[]): Option =>
  new Option(flags, description).choices(choices);

/** An argument whose `words` show in help and completion. Other words are accepted, and the command checks them. */
export const suggesting = (syntax: string, description: string, words: string[]): Argument =>
  Object.assign(new Argument(syntax, description), { argChoices: words });

export const CONFIG_OPTION = ["--config <file>", "use this settings file, not ~/.tool-repair/config.json"] as const;
export const SCHEMAS_OPTION = ["--schemas <dir>", "a folder of TOOL.json schemas, which overrule all others"] as const;

export const modeOption = (fallback: string): Option =>
  choice("--mode <mode>", `what to do with a faulty call (default: the config's mode, or else ${fallback})`, MODES);

export const MODES_HELP = `Modes:
  assist   make the safe repairs, and leave most other faults to the tool
  rewrite  make the safe repairs, and block every other faulty call
  block    block every faulty call, and tell the model what to send instead
  observe  change nothing, and only record the faults`;

export function wholeNumber(least: number, most?: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= (most ?? Number.MAX_SAFE_INTEGER))
      return Number(text);
    throw new InvalidArgumentError(`Give a whole number, ${least} ${most ? `to ${most}` : "or more"}.`);
  };
}

export function notEmpty(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It cannot be empty.");
  return text;
}

/** The parser of an option that may be given several times. */
export const repeatable = (text: string, earlier: string[] = []): string[] => [...earlier, text];

/** Prints lines on stdout. They may hold names from a model or a file, so control characters are escaped. */
export async function print(lines: string | readonly string[], write = printLine): Promise<void> {
  if (lines.length > 0) await write([lines].flat().map(printable).join("\n"));
}

export const printToStderr = (lines: string | readonly string[]): Promise<void> => print(lines, printErrorLine);

/** One check of `doctor` or `eval`, and under it what to do. */
export function checkLines({ status, host, name, detail, remedy }: Check & { host?: string | null }): string[] {
  return [
    ...`${(status === "fail" ? "FAIL" : status).padEnd(5)} ${host ? `${host} ` : ""}${name}: ${detail}`.split("\n"),
    ...(remedy?.split("\n") ?? []).map((line) => `      ${line}`),
  ];
}
