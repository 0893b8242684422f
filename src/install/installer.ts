// `install` and `uninstall`. A command is planned in full before anything is written, so a refusal leaves no trace.
import { existsSync, rmSync } from "node:fs";
import { basename, dirname } from "node:path";
import { statePath } from "../state/config/environment.ts";
import { canonicalText, unlessThrown } from "../util/values.ts";
import { type Change, changeTo, planAndApply, withLock } from "./changes.ts";
import { isOurCommand } from "./hooks.ts";
import { pluginWiring, readWiring } from "./plugin-files.ts";
import {
  allReceipts,
  installedBinary,
  isExecutable,
  isThisBuild,
  type Receipt,
  readReceipt,
  receiptPath,
  receiptsFolder,
  receiptText,
  sha256,
} from "./state-folder.ts";
import { bytesOf, followLinks, missingFolders, readText, removeIfEmpty, tryReadText } from "./user-files.ts";
import type { InstallOptions, Plan, SettingsFile, Wiring } from "./wiring.ts";

const SHARED_FILE = 0o644;
const PROGRAM = 0o755;
const BOM = "\ufeff";

/** What a command does in one folder of one host. */
export interface Job {
  wiring: Wiring;
  folder: string;
  /** In order, and with the change to the receipt. */
  changes: Change[];
  remarks: string[];
  /** Runs after the changes are made, and removes the folders that are no longer needed. */
  tidy(): void;
}

export type CommandOptions = InstallOptions & { dryRun?: boolean | undefined };

/** Our own files are written or removed as a set. A file of the same name that is not ours is never touched. */
function changeOwnFiles(
  ownFiles: readonly string[],
  files: Plan["files"],
  receipt: Receipt | undefined,
): { writes: Change[]; removals: Change[] } {
  const present = ownFiles.filter(existsSync);
  const areOurs = receipt || present.some((path) => readWiring(path) || isOurCommand(tryReadText(path) ?? ""));
  const taken = areOurs ? undefined : present.find((path) => path in files);
  if (taken) throw new Error(`${taken} exists and was not written by tool-repair. Move it away, then install again`);
  return {
    writes: Object.entries(files)
      .filter(([path, text]) => tryReadText(path) !== text)
      .map(([path, text]) => ({ ...changeTo(path, text), mode: SHARED_FILE })),
    removals: present.filter((path) => areOurs && !(path in files)).map((path) => changeTo(path, undefined)),
  };
}

/** Backups stay private and out of the project, since settings can hold keys. */
function backupPath(path: string): string {
  return statePath("backups", `${basename(path)}.${new Date().toISOString().replace(/[:.]/g, "-")}.bak`);
}

function isUneditedSinceInstall(bytes: Buffer | null, receipt: Receipt | undefined): boolean {
  return bytes !== null && receipt?.settings?.after === sha256(bytes);
}

/** Replaces our entries in the user's settings, or without `addEntries` removes them. `record` is for the receipt. */
function changeSettings(
  settings: SettingsFile | undefined,
  addEntries: Plan["addEntries"],
  receipt: Receipt | undefined,
): { edits: Change[]; record: Receipt["settings"] } {
  const unchanged = { edits: [], record: receipt?.settings };
  if (!settings) return unchanged;
  const { path } = settings;
  const bytes = bytesOf(path);
  // The file and the receipt keep a byte order mark, but the hosts' functions never see one.
  const bom = bytes?.toString().startsWith(BOM) ? BOM : "";
  const withBom = (text: string | undefined): string | undefined => (text === undefined ? undefined : bom + text);
  const entriesIn = (text = ""): string => canonicalText(settings.ourEntries(text));
  try {
    const current = readText(path, bytes);
    let before: string | undefined;
    // Going back to the saved text also undoes the containers and spacing that our entries needed.
    if (isUneditedSinceInstall(bytes, receipt)) before = receipt?.settings?.before?.slice(bom.length);
    else if (bytes) before = settings.removeOurEntries(current);
    const after = addEntries ? addEntries(before ?? "") : before;
    if (entriesIn(after) === entriesIn(current)) return unchanged;
    const edit = changeTo(after === undefined ? followLinks(path) : path, withBom(after), bytes);
    return {
      edits: [{ ...edit, backup: bytes ? backupPath(path) : undefined }],
      record: addEntries && { before: withBom(before) ?? null, after: sha256(bom + after) },
    };
  } catch (error) {
    throw new Error(`${path} is left untouched: ${(error as Error).message}`);
  }
}

function changeBinary(): Change[] {
  const path = installedBinary();
  if (isExecutable(path) && isThisBuild(path)) return [];
  const copy = { path, content: { copyOf: process.execPath }, mode: PROGRAM };
  // An older binary is too large to hold in memory, so replacing it cannot be undone.
  return [existsSync(path) ? copy : { ...copy, before: null }];
}

function installJob(wiring: Wiring, folder: string, plan: Plan, settings: SettingsFile | undefined): Job {
  const { host } = wiring;
  const receipt = readReceipt(host, folder);
  const { writes, removals } = changeOwnFiles(wiring.ownFiles(folder), plan.files, receipt);
  const { edits, record } = changeSettings(settings, plan.addEntries, receipt);
  const newFolders = [...writes, ...edits].flatMap(({ path }) => missingFolders(path));
  const createdFolders = [...new Set([...(receipt?.createdFolders ?? []), ...newFolders])];
  const path = receiptPath(host, folder);
  const text = receiptText({ host, folder, createdFolders, settings: record });
  const receiptChanges = tryReadText(path) === text ? [] : [changeTo(path, text)];
  return {
    wiring,
    folder,
    // In this order, no file exists without its receipt, and the settings never name a file that is missing.
    changes: [...receiptChanges, ...writes, ...edits, ...removals],
    remarks: plan.remarks ?? [],
    tidy: () => removeIfEmpty(createdFolders),
  };
}

function planInstall(wirings: readonly Wiring[], options: InstallOptions): Job[] {
  const jobs = wirings.map((wiring) => {
    const folder = wiring.folderFor(options);
    return installJob(wiring, folder, wiring.plan(folder, options), wiring.settings?.(folder));
  });
  jobs[0]?.changes.unshift(...changeBinary());
  return jobs;
}

/** The options of the install in `folder`, read from its files. Undefined if it is gone, or runs another binary. */
function installedOptions(wiring: Wiring, folder: string): InstallOptions | undefined {
  const plugin = wiring.ownFiles(folder).map(readWiring).find(Boolean);
  if (!plugin) return wiring.installedHookOptions?.(folder);
  const options: InstallOptions = { scope: plugin.binary === undefined ? "project" : "user", mode: plugin.mode };
  return plugin.binary === pluginWiring(options).binary ? options : undefined;
}

/** Writes an earlier install again as this version would, with the same options. A deleted plugin stays deleted. */
function planRenewal(wiring: Wiring, receipt: Receipt): Job[] {
  const { folder } = receipt;
  const options = installedOptions(wiring, folder);
  if (!options) return [];
  const plan = wiring.plan(folder, options);
  const settings = plan.addEntries && wiring.settings?.(folder);
  // Edited settings are left alone: the user may have narrowed or removed our entries, and old ones keep working.
  const mayEdit = settings && unlessThrown(() => isUneditedSinceInstall(bytesOf(settings.path), receipt));
  return [installJob(wiring, folder, plan, mayEdit ? settings : undefined)];
}

function planUninstall(wirings: readonly Wiring[], options: InstallOptions): Job[] {
  const installs = wirings.map((wiring) => {
    const folder = wiring.folderFor(options);
    return { wiring, folder, receipt: readReceipt(wiring.host, folder) };
  });
  const staying = allReceipts().filter(
    ({ host, folder }) =>
      existsSync(folder) && !installs.some((each) => each.wiring.host === host && each.folder === folder),
  );
  const binary = installedBinary();
  // Windows does not let a program delete itself.
  const canRemoveBinary = existsSync(binary) && !(process.platform === "win32" && process.execPath === binary);
  const removesBinary = staying.length === 0 && canRemoveBinary && installs.findLast(({ receipt }) => receipt);
  return installs.map((install): Job => {
    const { wiring, folder, receipt } = install;
    const elsewhere = staying.filter(({ host }) => host === wiring.host);
    return {
      wiring,
      folder,
      changes: [
        ...changeSettings(wiring.settings?.(folder), undefined, receipt).edits,
        ...changeOwnFiles(wiring.ownFiles(folder), {}, receipt).removals,
        ...(install === removesBinary ? [{ path: binary, content: undefined }] : []),
        changeTo(receiptPath(wiring.host, folder), undefined),
      ],
      remarks: elsewhere.map((other) => `It is still installed in ${other.folder}.`),
      tidy(): void {
        if (wiring.cacheFolder) rmSync(wiring.cacheFolder(folder), { recursive: true, force: true });
        removeIfEmpty([...(receipt?.createdFolders ?? []), dirname(binary)]);
      },
    };
  });
}

/** Makes the changes of all the jobs, or of none. */
async function runJobs(plan: () => Job[], { dryRun }: CommandOptions): Promise<Job[]> {
  if (dryRun) return plan();
  const jobs = await planAndApply(plan);
  for (const job of jobs.toReversed()) job.tidy();
  return jobs;
}

/** One lock serves all hosts, because whether the binary stays depends on every receipt. A dry run needs none. */
function withInstallLock<T>({ dryRun }: CommandOptions, work: () => Promise<T>): Promise<T> {
  return dryRun ? work() : withLock(receiptsFolder(), work);
}

export interface InstallResult {
  installed: Job[];
  renewed: Job[];
  notRenewed: { receipt: Receipt; cause: string }[];
}

/**
 * Installs for the `chosen` hosts. All hosts share the binary and a plugin works only with its own version, so a new
 * binary also renews every other install that has a receipt. One that cannot be renewed does not stop the others.
 */
export function install(
  chosen: readonly Wiring[],
  all: readonly Wiring[],
  options: CommandOptions,
): Promise<InstallResult> {
  return withInstallLock(options, async () => {
    const installed = await runJobs(() => planInstall(chosen, options), options);
    const result: InstallResult = { installed, renewed: [], notRenewed: [] };
    if (!installed[0]?.changes.some(({ path }) => path === installedBinary())) return result;
    for (const receipt of allReceipts()) {
      const wiring = all.find(({ host }) => host === receipt.host);
      if (!wiring || installed.some((job) => job.wiring.host === receipt.host && job.folder === receipt.folder))
        continue;
      try {
        result.renewed.push(...(await runJobs(() => planRenewal(wiring, receipt), options)));
      } catch (error) {
        result.notRenewed.push({ receipt, cause: (error as Error).message });
      }
    }
    return result;
  });
}

export function uninstall(wirings: readonly Wiring[], options: CommandOptions): Promise<Job[]> {
  return withInstallLock(options, () => runJobs(() => planUninstall(wirings, options), options));
}

/** The host's folder, if an install has left anything there. */
export function installedIn(wiring: Wiring, options: InstallOptions): string | undefined {
  const folder = wiring.folderFor(options);
  return readReceipt(wiring.host, folder) || wiring.ownFiles(folder).some(existsSync) ? folder : undefined;
}

/** The changes that are printed. Receipts are only our own bookkeeping. */
export function visibleChanges({ wiring, folder, changes }: Job): Change[] {
  return changes.filter(({ path }) => path !== receiptPath(wiring.host, folder));
}
