import { Argument, type Command, Option } from "commander";
import { MODES } from "../src/config/settings.ts";
import { HOSTS } from "../src/hosts/index.ts";
import type { Procedure } from "../src/install/installer.ts";
import type { InstallOptions, Wiring } from "../src/install/wiring.ts";
import { printable, printLine } from "../src/util/terminal.ts";
import { withExamples } from "./usage.ts";

type Options = InstallOptions & { dryRun?: boolean };

const HOST_OPTIONS: readonly [option: keyof InstallOptions, flag: string, unset?: string][] = [
  ["scope", "--scope project", "user"],
  ["hooksOnly", "--hooks-only"],
  ["profile", "--profile"],
  ["bridge", "--bridge"],
];
const DONE = { write: "wrote", update: "updated", remove: "removed" };

export function hostArgument(syntax: string): Argument {
  return new Argument(syntax).choices(HOSTS.filter(({ wiring }) => wiring).map(({ name }) => name));
}

async function wiringFor(host: string, options: InstallOptions): Promise<Wiring> {
  const wiring = (await HOSTS.find(({ name }) => name === host)?.wiring?.()) as Wiring;
  for (const [option, flag, unset] of HOST_OPTIONS) {
    if (options[option] !== unset && !wiring.options.includes(option))
      throw new Error(`${flag} does not apply to ${host}`);
  }
  return wiring;
}

async function carryOut({ steps, finish }: Procedure, dryRun: boolean | undefined): Promise<void> {
  for (const { verb, path, run } of steps) {
    const backup = dryRun ? undefined : run();
    await printLine(
      printable(`${dryRun ? `would ${verb}` : DONE[verb]} ${path}${backup ? ` (backup: ${backup})` : ""}`),
    );
  }
  if (!dryRun) finish();
}

async function install(host: string, options: Options): Promise<void> {
  const wiring = await wiringFor(host, options);
  const procedure = (await import("../src/install/installer.ts")).planInstall(wiring, options);
  await carryOut(procedure, options.dryRun);
  if (procedure.steps.length === 0) await printLine(`Already installed for ${host}; nothing changed.`);
  else if (!options.dryRun)
    await printLine(`Installed for ${host}. It applies from the next session; \`tool-repair doctor\` checks it.`);

  const { registrations, findings } = wiring.inspect();
  const { checkDoubled } = await import("../src/install/doctor.ts");
  const warnings = [...findings, ...checkDoubled(registrations)].filter(
    ({ name }) => !options.dryRun || name === "old hook",
  );
  for (const remark of procedure.remarks) await printLine(remark);
  for (const { detail, remedy } of warnings) await printLine(printable(`warning: ${detail}. ${remedy}`));
}

async function uninstall(host: string, options: Options): Promise<void> {
  const procedure = (await import("../src/install/installer.ts")).planUninstall(
    await wiringFor(host, options),
    options,
  );
  await carryOut(procedure, options.dryRun);
  if (procedure.steps.length === 0) await printLine(`Not installed for ${host} here; nothing changed.`);
  else if (!options.dryRun) await printLine(`Uninstalled for ${host}. Your config, schemas and telemetry are kept.`);
  for (const remark of procedure.remarks) await printLine(printable(remark));
}

function withTarget(command: Command): Command {
  return command
    .addArgument(hostArgument("<host>"))
    .addOption(
      new Option("--scope <scope>", "for you, or for the project in this folder (Claude Code, OpenCode)")
        .choices(["user", "project"])
        .default("user"),
    )
    .option("--profile <name>", "DSH: one profile instead of all")
    .option("--dry-run", "say what would change, and change nothing");
}

export function addInstallCommand(program: Command): void {
  const command = withTarget(program.command("install"))
    .description("wire tool-repair into a host")
    .addOption(new Option("--mode <mode>", "fix the mode (default: the config's, or else assist)").choices(MODES))
    .option("--hooks-only", "Claude Code: command hooks in settings.json instead of the plugin")
    .addOption(
      new Option("--bridge <bridge>", "DSH: command hooks through a bridge instead of the native plugin").choices([
        "claude-code",
        "codex",
      ]),
    )
    .action(install);
  withExamples(command, [
    "tool-repair install claude-code",
    "tool-repair install dsh --profile web --dry-run",
    "tool-repair install opencode --scope project",
  ]);
}

export function addUninstallCommand(program: Command): void {
  const command = withTarget(program.command("uninstall"))
    .description("remove what install added")
    // Taken so that the install line works with one word changed. Every form is removed either way.
    .addOption(new Option("--hooks-only").hideHelp())
    .addOption(new Option("--bridge <bridge>").hideHelp())
    .action(uninstall);
  withExamples(command, ["tool-repair uninstall claude-code", "tool-repair uninstall dsh --profile web"]);
}
