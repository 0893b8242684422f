// Checks a call against the file that it names, before it runs, and remembers afterwards what it showed the model.

import type { BuiltIn } from "../../engine/built-in.ts";
import type { Call } from "../../engine/types.ts";
import { isFault, type Outcome, type RuleName } from "../../engine/types.ts";
import { isIgnored, policyFor, routeOf } from "../../state/config/profiles.ts";
import { own } from "../../util/values.ts";
import type { CheckedCall } from "../checker.ts";
import type { Files } from "../files.ts";
import { wasBlockedByUs } from "../notes.ts";
import type { Ports } from "../ports.ts";
import type { ToolResult, Turn } from "../turn.ts";
import { type FileUse, fileUseOf, hasSucceeded } from "./file-use.ts";
import { KnownFile } from "./known-file.ts";
import { followWorkingFolder, realSpelling, resolverFor } from "./paths.ts";
import { pendingFilesOf } from "./pending-files.ts";
import { withStrings } from "./with-strings.ts";

/** For a call whose file, if it has one, is not known. */
function mayChangeFiles(use: FileUse | undefined, builtIn: BuiltIn | undefined): boolean {
  if (use) return use.tool.action !== "read";
  return !builtIn || (builtIn.runsCommands ?? builtIn.files?.some(({ action }) => action !== "read") ?? false);
}

/** The rules that may act on a call. A call that is rejected for another reason is told only that reason. */
function rulesFor({ outcome, model }: CheckedCall, tool: string, { settings, provider }: Turn): RuleName[] {
  const isSound = outcome.status !== "rejected" && !outcome.reason && !outcome.warnings?.some(({ dryRun }) => dryRun);
  if (!isSound || isIgnored(settings, tool)) return [];
  const { disabledRules } = policyFor(settings, tool, routeOf(provider, model));
  return (["path-spelling", "edit"] as const).filter((rule) => !disabledRules.has(rule));
}

async function outcomeByFiles(
  checked: CheckedCall,
  turn: Turn,
  files: Files,
  { store, host }: Ports,
): Promise<Outcome> {
  let { outcome } = checked;
  const { tool: name = checked.call.tool, partial = outcome } = outcome;
  const use = fileUseOf({ tool: name, arguments: partial.arguments }, turn.settings, host?.builtIns);
  const pending = pendingFilesOf(turn, store);
  const resolve = use && resolverFor(use, turn, files, store);
  let path = use && resolve?.(use.path);
  if (!use || path === undefined) pending.mayChangeAnyFile ||= mayChangeFiles(use, own(host?.builtIns ?? {}, name));
  if (!use || !resolve || path === undefined || pending.mayChangeAnyFile) return outcome;

  const rules = rulesFor(checked, name, turn);
  const spelt = rules.includes("path-spelling") && !pending.texts.has(path) && realSpelling(use, resolve, files);
  const speltPath = spelt && resolve(spelt);
  if (spelt && speltPath && (use.tool.action === "read" || new KnownFile(store, turn.agent, speltPath).isKnown)) {
    const detail = "the file's name has other spaces or quote marks";
    outcome = withStrings(
      outcome,
      name,
      [[use.pathPointer, spelt]],
      [{ rule: "path-spelling", path: use.pathPointer, detail }],
    );
    path = speltPath;
  }
  if (use.tool.action === "read") return outcome;

  const predicted = pending.texts.get(path);
  pending.texts.set(path, () => undefined);
  if (!rules.includes("edit") || use.replacements.length === 0) return outcome;
  const known = new KnownFile(store, turn.agent, path);
  const text = known.isKnown ? files.read(path) : undefined;
  if (text === undefined) return outcome;

  // Most hook runs have no edit, and need not load its rules.
  const { judgeCall } = await import("./judge-in-order.ts");
  const { outcomeOf } = await import("./edit-outcome.ts");
  const judging = { tool: use.tool, name, known, canRewriteText: turn.abilities.canRewriteText };
  const found = judgeCall(text, predicted, use.replacements, judging);
  if (!found || (found.all.some(({ status }) => status !== "valid") && !known.hasSeenAnyOf(text))) return outcome;
  pending.texts.set(path, found.next);
  return outcomeOf(outcome, found.all, judging);
}

/** Adds to a call's outcome what only the files that it names can show. */
export async function checkAgainstFiles(checked: CheckedCall, turn: Turn, ports: Ports): Promise<CheckedCall> {
  return ports.files ? { ...checked, outcome: await outcomeByFiles(checked, turn, ports.files, ports) } : checked;
}

/**
 * Claude Code refuses a missing file, or an edit that misses, before it asks any hook. Gives such a call with its
 * fault, for the hook that sees the result.
 */
export async function checkFailedCall(
  checked: CheckedCall,
  result: ToolResult,
  turn: Turn,
  ports: Ports,
): Promise<CheckedCall | undefined> {
  const use = turn.settings.mode === "assist" && fileUseOf(checked.call, turn.settings, ports.host?.builtIns);
  if (!use || hasSucceeded(use, result, turn) || result.refused || wasBlockedByUs(result.text)) return undefined;
  const byFiles = await checkAgainstFiles(checked, turn, ports);
  return byFiles.outcome !== checked.outcome && isFault(byFiles.outcome.status) ? byFiles : undefined;
}

/** Takes in what a call, as it ran, has shown the model of a file. */
export async function followFiles(call: Call, result: ToolResult, turn: Turn, ports: Ports): Promise<void> {
  const { files, store, host } = ports;
  if (!files) return;
  followWorkingFolder(own(host?.builtIns ?? {}, call.tool)?.runsCommands ?? false, files, store);
  const use = fileUseOf(call, turn.settings, host?.builtIns);
  const path = use && hasSucceeded(use, result, turn) && resolverFor(use, turn, files, store)(use.path);
  if (path) new KnownFile(store, turn.agent, path).follow(use, result.text, () => files.read(path));
}
