// An install or an uninstall is planned whole before anything is written, so whatever is refused leaves no trace.
import { existsSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { installedBinary } from "./binary.ts";
import { type Change, planAndApply } from "./changes.ts";
import { withLock } from "./lock.ts";
import { allReceipts, readReceipt, receiptPath, receiptsFolder, receiptText } from "./receipts.ts";
import { copyOfThisBuild, ownFileSteps, type Step, settingsSteps, stepTo, withBackups } from "./steps.ts";
import { missingFolders, peekText, removeIfEmpty } from "./user-files.ts";
import type { InstallOptions, Wiring } from "./wiring.ts";

export interface HostSteps {
  wiring: Wiring;
  steps: Step[];
  remarks: string[];
}

export interface Procedure {
  hosts: HostSteps[];
  /** The steps, with the backups and receipts that go with them, in the order in which they are made. */
  changes: Change[];
  /** Removes the folders that the changes have emptied. */
  tidy(): void;
}

function joinProcedures(parts: readonly Procedure[]): Procedure {
  return {
    hosts: parts.flatMap(({ hosts }) => hosts),
    changes: parts.flatMap(({ changes }) => changes),
    tidy(): void {
      for (const { tidy } of parts.toReversed()) tidy();
    },
  };
}

function planOneInstall(wiring: Wiring, options: InstallOptions, copy: readonly Step[]): Procedure {
  const target = wiring.target(options);
  const { host } = wiring;
  const receipt = readReceipt(host, target.folder);
  const plan = wiring.plan(target, options, installedBinary());
  const { writes, removals } = ownFileSteps(target, plan.files, receipt);
  const { edits, record } = settingsSteps(target, plan.addEntries, receipt);
  const created = [...writes, ...edits].flatMap(({ path }) => missingFolders(path));
  const createdFolders = [...new Set([...(receipt?.createdFolders ?? []), ...created])];
  const path = receiptPath(host, target.folder);
  const text = receiptText({ host, folder: target.folder, createdFolders, settings: record });
  // In this order, the settings never name a file that is not there, and no file is there without its receipt.
  const steps = [...copy, ...writes, ...edits, ...removals];
  return {
    hosts: [{ wiring, steps, remarks: plan.remarks ?? [] }],
    changes: [...(peekText(path) === text ? [] : [stepTo(path, text)]), ...withBackups(steps)],
    tidy: () => removeIfEmpty(createdFolders),
  };
}

export function planInstall(wirings: readonly Wiring[], options: InstallOptions): Procedure {
  const copy = copyOfThisBuild(installedBinary());
  return joinProcedures(wirings.map((wiring, index) => planOneInstall(wiring, options, index === 0 ? copy : [])));
}

/** The host's folder, if an install has left anything there. */
export function installedIn(wiring: Wiring, options: InstallOptions): string | undefined {
  const { folder, ownFiles } = wiring.target(options);
  return readReceipt(wiring.host, folder) || ownFiles.some(existsSync) ? folder : undefined;
}

export function planUninstall(wirings: readonly Wiring[], options: InstallOptions): Procedure {
  const targets = wirings.map((wiring) => {
    const target = wiring.target(options);
    return { wiring, target, receipt: readReceipt(wiring.host, target.folder) };
  });
  const leaving = targets.map(({ wiring, target }) => receiptPath(wiring.host, target.folder));
  const staying = allReceipts().filter(
    ({ host, folder }) => !leaving.includes(receiptPath(host, folder)) && existsSync(folder),
  );
  const binary = installedBinary();
  // Windows does not let a program delete itself.
  const removable = existsSync(binary) && !(process.platform === "win32" && process.execPath === binary);
  const lastUser = staying.length === 0 && removable ? targets.findLast(({ receipt }) => receipt)?.wiring : undefined;
  return joinProcedures(
    targets.map(({ wiring, target, receipt }): Procedure => {
      const steps = [...settingsSteps(target, undefined, receipt).edits, ...ownFileSteps(target, {}, receipt).removals];
      if (wiring === lastUser) steps.push({ verb: "remove", path: binary, content: undefined });
      const elsewhere = staying.filter(({ host }) => host === wiring.host);
      return {
        hosts: [{ wiring, steps, remarks: elsewhere.map(({ folder }) => `It is still installed in ${folder}.`) }],
        changes: [...withBackups(steps), stepTo(receiptPath(wiring.host, target.folder), undefined)],
        tidy(): void {
          for (const cache of target.caches ?? []) rmSync(cache, { recursive: true, force: true });
          removeIfEmpty([...(receipt?.createdFolders ?? []), dirname(binary)]);
        },
      };
    }),
  );
}

/** One lock serves all hosts, because whether the binary stays depends on every receipt. */
export function applyProcedure(plan: () => Procedure): Promise<HostSteps[]> {
  return withLock(receiptsFolder(), async () => {
    const { hosts, tidy } = await planAndApply(plan);
    tidy();
    return hosts;
  });
}
