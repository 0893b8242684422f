import { existsSync, rmdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { canonicalText } from "../util/values.ts";
import { copyThisBuild, installedBinary, isExecutable, isThisBuild } from "./binary.ts";
import { isOurCommand } from "./hook-entries.ts";
import { readWiring } from "./plugin-sources.ts";
import { allReceipts, digest, type Receipt, readReceipt, removeReceipt, writeReceipt } from "./receipts.ts";
import { backUp, behindLinks, keepingBom, peekText, readText, withoutBom, writeKeepingMode } from "./user-files.ts";
import type { InstallOptions, Plan, Target, Wiring } from "./wiring.ts";

export interface Step {
  verb: "write" | "update" | "remove";
  path: string;
  /** Gives the path of the backup, if it made one. */
  run(): string | undefined;
}

/** Everything is worked out, and can fail, before the first step runs. */
export interface Procedure {
  steps: Step[];
  remarks: string[];
  /** Records the result, once the steps have run. */
  finish(): void;
}

const SHARED_FILE = 0o644;

function step(verb: Step["verb"], path: string, run: () => void): Step {
  return { verb, path, run: () => void run() };
}

function holdsOurFiles({ ownFiles }: Target): boolean {
  return ownFiles.map(peekText).some((text) => text !== undefined && (readWiring(text) || isOurCommand(text)));
}

/** Our own files come and go as a whole; the settings file is edited. */
function ownFileSteps(
  target: Target,
  files: Plan["files"],
  receipt: Receipt | undefined,
): { writes: Step[]; removals: Step[] } {
  const present = target.ownFiles.filter(existsSync);
  const ours = receipt !== undefined || holdsOurFiles(target);
  const taken = ours ? undefined : present.find((path) => path in files);
  if (taken) throw new Error(`${taken} exists and was not written by tool-repair. Move it away, then install again`);
  return {
    writes: Object.entries(files)
      .filter(([path, text]) => peekText(path) !== text)
      .map(([path, text]) =>
        step(existsSync(path) ? "update" : "write", path, () => writeKeepingMode(path, text, SHARED_FILE)),
      ),
    removals: present
      .filter((path) => ours && !(path in files))
      .map((path) => step("remove", path, () => rmSync(path))),
  };
}

function settingsStep(
  { settings }: Target,
  addEntries: Plan["addEntries"],
  receipt: Receipt | undefined,
): { edits: Step[]; record: Receipt["settings"] } {
  if (!settings) return { edits: [], record: undefined };
  const { path } = settings;
  try {
    const current = readText(path);
    const entriesIn = (text: string | undefined): string => canonicalText(settings.ours(withoutBom(text ?? "")));
    const untouchedSince = current !== undefined && receipt?.settings?.after === digest(current);
    const stripped =
      current === undefined || entriesIn(current) === "[]" ? current : keepingBom(current, settings.strip);
    // Going back to the saved text also undoes the containers and spacing that our entries needed.
    const before = untouchedSince ? (receipt?.settings?.before ?? undefined) : stripped;
    const after = addEntries ? keepingBom(before ?? "", addEntries) : before;
    if (entriesIn(after) === entriesIn(current)) return { edits: [], record: receipt?.settings };
    const run = (): string | undefined => {
      const backup = current === undefined ? undefined : backUp(path);
      if (after === undefined) rmSync(behindLinks(path));
      else writeKeepingMode(path, after);
      return backup;
    };
    const verb = after === undefined ? "remove" : current === undefined ? "write" : "update";
    return {
      edits: [{ verb, path, run }],
      record: addEntries && { before: before ?? null, after: digest(after ?? "") },
    };
  } catch (error) {
    throw new Error(`${path} is left untouched: ${(error as Error).message}`);
  }
}

function missingFolders(path: string): string[] {
  const folder = dirname(path);
  return existsSync(folder) ? [] : [folder, ...missingFolders(folder)];
}

function removeIfEmpty(folders: readonly string[]): void {
  for (const folder of folders.toSorted((a, b) => b.length - a.length)) {
    try {
      rmdirSync(folder);
    } catch {
      // The host or the user has put something there since.
    }
  }
}

export function planInstall(wiring: Wiring, options: InstallOptions): Procedure {
  const target = wiring.target(options);
  const binary = installedBinary();
  const receipt = readReceipt(wiring.host, target.folder);
  const plan = wiring.plan(target, options, binary);
  const { writes, removals } = ownFileSteps(target, plan.files, receipt);
  const { edits, record } = settingsStep(target, plan.addEntries, receipt);
  const created = [...writes, ...edits].flatMap(({ path }) => missingFolders(path));
  const createdFolders = [...new Set([...(receipt?.createdFolders ?? []), ...created])];
  const current = isExecutable(binary) && isThisBuild(binary);
  const copy = current ? [] : [step(existsSync(binary) ? "update" : "write", binary, () => copyThisBuild(binary))];
  return {
    // In this order, the settings never name a file that is not there.
    steps: [...copy, ...writes, ...edits, ...removals],
    remarks: plan.remarks ?? [],
    finish(): void {
      removeIfEmpty(createdFolders);
      writeReceipt({ host: wiring.host, folder: target.folder, createdFolders, settings: record });
    },
  };
}

export function planUninstall(wiring: Wiring, options: InstallOptions): Procedure {
  const target = wiring.target(options);
  const receipt = readReceipt(wiring.host, target.folder);
  const steps = [...settingsStep(target, undefined, receipt).edits, ...ownFileSteps(target, {}, receipt).removals];
  const others = allReceipts().filter(
    ({ host, folder }) => (host !== wiring.host || folder !== target.folder) && existsSync(folder),
  );
  const binary = installedBinary();
  // Windows does not let a program delete itself.
  const removable = existsSync(binary) && !(process.platform === "win32" && process.execPath === binary);
  if (receipt && others.length === 0 && removable) steps.push(step("remove", binary, () => rmSync(binary)));
  return {
    steps,
    remarks: others
      .filter(({ host }) => host === wiring.host)
      .map(({ folder }) => `It is still installed in ${folder}.`),
    finish(): void {
      for (const cache of target.caches ?? []) rmSync(cache, { recursive: true, force: true });
      removeIfEmpty([...(receipt?.createdFolders ?? []), dirname(binary)]);
      removeReceipt(wiring.host, target.folder);
    },
  };
}
