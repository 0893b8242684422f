import { type Command, Option } from "commander";
import { MODES } from "../src/config/settings.ts";
import type { HostSteps, Procedure } from "../src/install/installer.ts";
import type { InstallOptions } from "../src/install/wiring.ts";
import { printable, printLine } from "../src/util/terminal.ts";
import { chooseHosts, hostsArgument, traceOf } from "./choose-hosts.ts";
import { withExamples } from "./usage.ts";

type Options = InstallOptions & { dryRun?: boolean; all?: boolean };

const DONE = { write: "wrote", update: "updated", remove: "removed" };

async function carryOut(plan: () => Procedure, { dryRun }: Options): Promise<HostSteps[]> {
  return dryRun ? plan().hosts : (await import("../src/install/installer.ts")).applyProcedure(plan);
}

function stepLines({ steps, remarks }: HostSteps, { dryRun }: Options, done: string, unchanged: string): string[] {
  if (steps.length === 0) return [unchanged, ...remarks];
  if (dryRun) return [...steps.map(({ verb, path }) => `would ${verb} ${path}`), ...remarks];
  const lines = steps.map(({ verb, path, backup }) => `${DONE[verb]} ${path}${backup ? ` (backup: ${backup})` : ""}`);
  return [...lines, done, ...remarks];
}

const printLines = (lines: readonly string[]): Promise<void> => printLine(lines.map(printable).join("\n"));

async function install(names: string[], options: Options): Promise<void> {
  const { planInstall } = await import("../src/install/installer.ts");
  const { checkDoubled } = await import("../src/install/registration-checks.ts");
  const noneFound = "no host was found on the PATH or in your home folder; name one to install for it all the same";
  const wirings = await chooseHosts(names, options, { command: "install", locate: traceOf, noneFound });
  if (wirings.length === 0) return printLine("Nothing changed.");
  for (const hostSteps of await carryOut(() => planInstall(wirings, options), options)) {
    const { host, inspect } = hostSteps.wiring;
    const done = `Installed for ${host}. It applies from the next session; \`tool-repair doctor\` checks it.`;
    const { registrations, findings } = inspect();
    const warnings = [...findings, ...checkDoubled(registrations, hostSteps.wiring)]
      .filter(({ name, status }) => status !== "ok" && (!options.dryRun || name === "old hook"))
      .map(({ detail, remedy = "" }) => `warning: ${detail}. ${remedy}`);
    await printLines([
      ...stepLines(hostSteps, options, done, `Already installed for ${host}; nothing changed.`),
      ...warnings,
    ]);
  }
}

async function uninstall(names: string[], options: Options): Promise<void> {
  const { installedIn, planUninstall } = await import("../src/install/installer.ts");
  const wirings = await chooseHosts(names, options, {
    command: "uninstall",
    locate: (wiring) => installedIn(wiring, options),
    noneFound: "it is installed for no host here",
  });
  if (wirings.length === 0) return printLine("Nothing changed.");
  for (const hostSteps of await carryOut(() => planUninstall(wirings, options), options)) {
    const { host } = hostSteps.wiring;
    const done = `Uninstalled for ${host}. Your config, schemas and telemetry are kept.`;
    await printLines(stepLines(hostSteps, options, done, `Not installed for ${host} here; nothing changed.`));
  }
}

function withTarget(command: Command): Command {
  return command
    .addArgument(hostsArgument())
    .option("--all", "every host that is found, without asking")
    .addOption(
      new Option("--scope <scope>", "for you, or for the project in this folder, in a form that can be committed")
        .choices(["user", "project"])
        .default("user"),
    )
    .option("--profile <name>", "DSH: one profile instead of all. Hermes: a profile other than the active one")
    .option("--dry-run", "say what would change, and change nothing");
}

export function addInstallCommand(program: Command): void {
  const command = withTarget(program.command("install"))
    .description("wire tool-repair into hosts; with none named, list those found and ask")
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
    "tool-repair install",
    "tool-repair install claude opencode",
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
  withExamples(command, [
    "tool-repair uninstall claude-code",
    "tool-repair uninstall --all",
    "tool-repair uninstall dsh --profile web",
  ]);
}
