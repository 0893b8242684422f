// The commands that set up hosts and test that setup: `install`, `uninstall` and `doctor`.
import { type Command, Option } from "commander";
import { checkDoubled } from "../src/install/doctor/registration-checks.ts";
import { runDoctor } from "../src/install/doctor/report.ts";
import * as installer from "../src/install/installer.ts";
import { isCheck, isRegistration } from "../src/install/wiring.ts";
import { printableJson, printLine } from "../src/util/terminal.ts";
import { allWirings, checkedHosts, chooseHosts, findHost, hostsArgument, hostsNamed } from "./choose-hosts.ts";
import { checkLines, choice, MODES_HELP, modeOption, print } from "./shared.ts";

type Options = installer.CommandOptions & { all?: boolean };

const PAST_TENSE = { write: "wrote", update: "updated", remove: "removed" };

/** Prints a line for each changed file and then `done`, or only `unchanged`. */
async function printJob(job: installer.Job, { dryRun }: Options, done: string, unchanged?: string): Promise<void> {
  const lines = installer.visibleChanges(job).map(({ path, content, before, backup }) => {
    const verb = content === undefined ? "remove" : before === null ? "write" : "update";
    return dryRun ? `would ${verb} ${path}` : `${PAST_TENSE[verb]} ${path}${backup ? ` (backup: ${backup})` : ""}`;
  });
  if (lines.length > 0) await print([...lines, ...(dryRun ? [] : [done]), ...job.remarks]);
  else if (unchanged) await print([unchanged, ...job.remarks]);
}

/** Prints what `doctor` would find wrong in the host's settings. */
async function printWarnings({ wiring }: installer.Job, { dryRun }: Options): Promise<void> {
  const findings = wiring.inspect();
  const checks = [...findings.filter(isCheck), ...checkDoubled(findings.filter(isRegistration), wiring)];
  // After a dry run, the other checks would describe the files that the install replaces.
  const shown = dryRun ? checks.filter(({ name }) => name === "old hook") : checks;
  await print(shown.map(({ detail, remedy }) => `warning: ${detail}. ${remedy}`));
}

async function install(names: string[], options: Options): Promise<void> {
  const noneFound = "no host was found on the PATH or in your home folder. Name one to install for it anyway";
  const wirings = await chooseHosts(names, options, { command: "install", locate: findHost, noneFound });
  if (wirings.length === 0) return printLine("Nothing changed.");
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
    await print([`warning: not renewed for ${receipt.host} in ${receipt.folder}: ${cause}. Install there again.`]);
}

async function uninstall(names: string[], options: Options): Promise<void> {
  const wirings = await chooseHosts(names, options, {
    command: "uninstall",
    locate: (wiring) => installer.installedIn(wiring, options),
    noneFound:
      options.scope === "project" ? "nothing is installed in this folder" : "nothing is installed in your home folder",
  });
  if (wirings.length === 0) return printLine("Nothing changed.");
  for (const job of await installer.uninstall(wirings, options)) {
    const { host } = job.wiring;
    const done = `Uninstalled for ${host}. Your config, schemas and telemetry are kept.`;
    await printJob(job, options, done, `Not installed for ${host} here; nothing changed.`);
  }
}

async function doctor(names: string[], { json, live = false }: { json?: boolean; live?: boolean }): Promise<void> {
  const areHostsNamed = names.length > 0;
  const hosts = await (areHostsNamed ? hostsNamed(names) : checkedHosts());
  const report = await runDoctor(hosts, areHostsNamed, live);
  await (json ? printLine(printableJson(report)) : print(report.checks.flatMap(checkLines)));
  if (!report.ok) process.exitCode = 1;
}

function withCommonOptions(command: Command): Command {
  const scopes = "user: all your projects. project: only this folder's, in files that you can commit";
  return command
    .addArgument(hostsArgument("list those that are found, and ask"))
    .option("--all", "every host that is found, without asking")
    .addOption(choice("--scope <scope>", scopes, ["user", "project"]).default("user"))
    .option("--profile <name>", "DSH: one profile instead of all. Hermes: a profile other than the active one")
    .option("--dry-run", "say what would change, and change nothing");
}

const INSTALL_HELP = `
Adds a plugin or hooks to each host, and backs up any file that it edits. They
run a copy of this program in ~/.tool-repair/bin, so the install outlasts npx or
uvx. Install again after an upgrade. For any other agent, such as Codex or Qwen
Code, see \`tool-repair proxy --help\`.

${MODES_HELP}

Examples:
  tool-repair install
  tool-repair install claude-code opencode
  tool-repair install dsh --profile web --dry-run
  tool-repair install opencode --scope project`;

export function defineInstall(command: Command): void {
  const bridge = "DSH: use command hooks through this bridge instead of the plugin";
  withCommonOptions(command)
    .description("set up your agents so that their tool calls are repaired")
    .addOption(modeOption("assist"))
    .option("--hooks-only", "Claude Code: use command hooks in settings.json instead of the plugin")
    .addOption(choice("--bridge <bridge>", bridge, ["claude-code", "codex"]))
    .addHelpText("after", INSTALL_HELP)
    .action(install);
}

const UNINSTALL_HELP = `
Your settings, schemas and recorded calls stay in ~/.tool-repair.

Examples:
  tool-repair uninstall claude-code
  tool-repair uninstall --all`;

export function defineUninstall(command: Command): void {
  withCommonOptions(command)
    .description("remove what install added")
    // Accepted so that an install command can be undone by changing one word. Every form is removed either way.
    .addOption(new Option("--hooks-only").hideHelp())
    .addOption(new Option("--bridge <bridge>").hideHelp())
    .addHelpText("after", UNINSTALL_HELP)
    .action(uninstall);
}

const DOCTOR_HELP = `
Looks at your own install and at this folder's project, and sends each a faulty
call. The exit status is 1 if a check fails. --live needs no key or network: it
uses a temporary home folder and a scripted model.

Examples:
  tool-repair doctor
  tool-repair doctor claude-code --live`;

export function defineDoctor(command: Command): void {
  command
    .description("test that the install works, and say how to fix it if not")
    .addArgument(hostsArgument("all that are found"))
    .option("--live", "also start each host, and prove that it loads tool-repair")
    .option("--json", "print the report as JSON")
    .addHelpText("after", DOCTOR_HELP)
    .action(doctor);
}
