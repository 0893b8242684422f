// What has to change in each kind of file: our own, the user's settings and the binary.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { statePath } from "../config/environment.ts";
import { canonicalText } from "../util/values.ts";
import { isExecutable, isThisBuild } from "./binary.ts";
import type { Change } from "./changes.ts";
import { isOurCommand } from "./hook-command.ts";
import { readWiring } from "./plugin-sources.ts";
import { digest, type Receipt } from "./receipts.ts";
import { behindLinks, bytesOf, exactText, keepingBom, peekText, withoutBom } from "./user-files.ts";
import type { Plan, Target } from "./wiring.ts";

/** A change that the user is told of. */
export interface Step extends Change {
  verb: "write" | "update" | "remove";
  backup?: string | undefined;
}

const SHARED_FILE = 0o644;
const PROGRAM = 0o755;

export function stepTo(path: string, content: string | undefined, before = bytesOf(path)): Step {
  return { verb: content === undefined ? "remove" : before ? "update" : "write", path, content, before };
}

function holdsOurFiles({ ownFiles }: Target): boolean {
  return ownFiles.map(peekText).some((text) => text !== undefined && (readWiring(text) || isOurCommand(text)));
}

/** Our own files come and go as a whole. */
export function ownFileSteps(
  target: Target,
  files: Plan["files"],
  receipt?: Receipt,
): { writes: Step[]; removals: Step[] } {
  const present = target.ownFiles.filter(existsSync);
  const ours = receipt !== undefined || holdsOurFiles(target);
  const taken = ours ? undefined : present.find((path) => path in files);
  if (taken) throw new Error(`${taken} exists and was not written by tool-repair. Move it away, then install again`);
  return {
    writes: Object.entries(files)
      .filter(([path, text]) => peekText(path) !== text)
      .map(([path, text]) => ({ ...stepTo(path, text), mode: SHARED_FILE })),
    removals: present.filter((path) => ours && !(path in files)).map((path) => stepTo(path, undefined)),
  };
}

/** Backups stay private and out of the project, since settings can hold keys. */
function backupPath(path: string): string {
  return statePath("backups", `${basename(path)}.${new Date().toISOString().replace(/[:.]/g, "-")}.bak`);
}

export function settingsSteps(
  { settings }: Target,
  addEntries: Plan["addEntries"],
  receipt?: Receipt,
): { edits: Step[]; record: Receipt["settings"] } {
  if (!settings) return { edits: [], record: undefined };
  const { path } = settings;
  const bytes = bytesOf(path);
  try {
    const current = bytes ? exactText(bytes) : undefined;
    const entriesIn = (text = ""): string => canonicalText(settings.ours(withoutBom(text)));
    const stripped = (): string | undefined =>
      current === undefined || entriesIn(current) === "[]" ? current : keepingBom(current, settings.strip);
    const saved = current !== undefined && receipt?.settings?.after === digest(current) ? receipt.settings : undefined;
    // Going back to the saved text also undoes the containers and spacing that our entries needed.
    const before = saved ? (saved.before ?? undefined) : stripped();
    const after = addEntries ? keepingBom(before ?? "", addEntries) : before;
    if (entriesIn(after) === entriesIn(current)) return { edits: [], record: receipt?.settings };
    return {
      edits: [
        {
          ...stepTo(after === undefined ? behindLinks(path) : path, after, bytes),
          backup: bytes ? backupPath(path) : undefined,
        },
      ],
      record: addEntries && { before: before ?? null, after: digest(after ?? "") },
    };
  } catch (error) {
    throw new Error(`${path} is left untouched: ${(error as Error).message}`);
  }
}

export const withBackups = (steps: readonly Step[]): Change[] =>
  steps.flatMap((step) =>
    step.backup && step.before ? [{ path: step.backup, content: step.before, before: null }, step] : [step],
  );

export function copyOfThisBuild(path: string): Step[] {
  if (isExecutable(path) && isThisBuild(path)) return [];
  const copy = { path, content: { copyOf: process.execPath }, mode: PROGRAM };
  // An older binary is not put back on a failure, since the wiring that it served works with this one too.
  return [existsSync(path) ? { ...copy, verb: "update" } : { ...copy, verb: "write", before: null }];
}
