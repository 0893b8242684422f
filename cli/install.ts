import { type Command, Option } from "commander";
import type { CommandOptions, Job } from "../src/install/installer.ts";
import { isCheck, isRegistration } from "../src/install/wiring.ts";
import { MODES } from "../src/state/config/settings.ts";
import { printable, printLine } from "../src/util/terminal.ts";
import { allWirings, chooseHosts, findHost, hostsArgument } from "./choose-hosts.ts";
import { withExamples } from "./usage.ts";

type Options = CommandOptions & { all?: boolean };

const loadInstaller = (): Promise<typeof import("../src/install/installer.ts")> =>
  import("../src/install/installer.ts");

const PAST_TENSE = { write: "wrote", update: "updated", remove: "removed" };

async function printLines(lines: readonly string[]): Promise<void> {
  if (lines.length > 0) await printLine(lines.map(printable).join("\n"));
}

/** Prints a line for each changed file and then `done`, or only `unchanged`. */
async function printJob(job: Job, { dryRun }: Options, done: string, unchanged?: string): Promise<void> {
  const lines = (await loadInstaller()).visibleChanges(job).map(({ path, content, before, backup }) => {
    const verb = content === undefined ? "remove" : before === null ? "write" : "update";
    return dryRun ? `would ${verb} ${path}` : `${PAST_TENSE[verb]} ${path}${backup ? ` (backup: ${backup})` : ""}`;
  });
  if (lines.length > 0) await printLines([...lines, ...(dryRun ? [] : [done]), ...job.remarks]);
  else if (unchanged) await printLines([unchanged, ...job.remarks]);
}

/** Prints what `doctor` would find wrong in the host's settings. */
async function printWarnings({ wiring }: Job, { dryRun }: Options): Promise<void> {
  const { checkDoubled } = await import("../src/install/doctor/registration-checks.ts");
  const findings = wiring.inspect();
  const checks = [...findings.filter(isCheck), ...checkDoubled(findings.filter(isRegistration), wiring)];
  // After a dry run, the other checks would describe the files that the install replaces.
  const shown = dryRun ? checks.filter(({ name }) => name === "old hook") : checks;
  await printLines(shown.map(({ detail, remedy }) => `warning: ${detail}. ${remedy}`));
}

async function install(names: string[], options: Options): Promise<void> {
  const noneFound = "no host was found on the PATH or in your home folder; name one to install for it all the same";
  const wirings = await chooseHosts(names, options, { command: "install", locate: findHost, noneFound });
  if (wirings.length === 0) return printLine("Nothing changed.");
  const installer = await loadInstaller();
  const { installed, renewed, notRenewed } = await installer.install(wirings, await allWirings(), options);
  for (const job of installed) {
    const { host } = job.wiring;
    const done = `Installed for ${host}. It applies from the next session; \`tool-repair doctor\` checks it.`;
    await printJob(job, options, done, `Already installed for ${host}; nothing changed.`);
    await printWarnings(job, options);
  }
  for (const job of renewed)
    await printJob(job, options, `Renewed for ${job.wiring.host} in ${job.folder}, which runs the same binary.`);
  for (const { receipt, cause } of notRenewed)
    await printLines([`warning: not renewed for ${receipt.host} in ${receipt.folder}: ${cause}. Install there again.`]);
}

async function uninstall(names: string[], options: Options): Promise<void> {
  const installer = await loadInstaller();
  const wirings = await chooseHosts(names, options, {
    command: "uninstall",
    locate: (wiring) => installer.installedIn(wiring, options),
    noneFound: "it is installed for no host here",
  });
  if (wirings.length === 0) return printLine("Nothing changed.");
  for (const job of await installer.uninstall(wirings, options)) {
    const { host } = job.wiring;
    const done = `Uninstalled for ${host}. Your config, schemas and telemetry are kept.`;
    await printJob(job, options, done, `Not installed for ${host} here; nothing changed.`);
  }
}

function withCommonOptions(command: Command): Command {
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
  const command = withCommonOptions(program.command("install"))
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
  const command = withCommonOptions(program.command("uninstall"))
    .description("remove what install added")
    // Accepted so that an install command can be undone by changing one word. Every form is removed either way.
    .addOption(new Option("--hooks-only").hideHelp())
    .addOption(new Option("--bridge <bridge>").hideHelp())
    .action(uninstall);
  withExamples(command, [
    "tool-repair uninstall claude-code",
    "tool-repair uninstall --all",
    "tool-repair uninstall dsh --profile web",
  ]);
}
