// The session's dealings with files: the spelling of a path, edits that miss, and what the model has been shown.
import { isIgnored, policyFor, routeOf } from "../../config/profiles.ts";
import type { BuiltIn } from "../../engine/built-in.ts";
import { respeltPath } from "../../engine/rules/path-spelling.ts";
import { isFault, type Outcome, type RuleName } from "../../engine/types.ts";
import { own } from "../../util/values.ts";
import type { CheckedCall } from "../checker.ts";
import type { Files } from "../files.ts";
import { wasBlockedByUs } from "../notes.ts";
import type { Ports } from "../ports.ts";
import type { Store } from "../store.ts";
import type { SeenCall, ToolResult, Turn } from "../turn.ts";
import { type FileUse, fileUseOf, hasSucceeded, resolverOf } from "./file-use.ts";
import { KnownFile } from "./known-file.ts";
import { pendingFilesOf } from "./pending-files.ts";
import { withStrings } from "./with-strings.ts";

/** For a call whose file, if it has one, is not known. */
function mayChangeFiles(use: FileUse | undefined, builtIn: BuiltIn | undefined): boolean {
  if (use) return use.tool.action !== "read";
  return !builtIn || (builtIn.runsCommands ?? builtIn.files?.some(({ action }) => action !== "read") ?? false);
}

/** An edit with no old text creates a file, so its path is as new as a write's. */
function respelt(use: FileUse, turn: Turn, files: Files, store: Store): string | undefined {
  const isRead = use.tool.action === "read";
  const isEdit = use.replacements.length > 0 && use.replacements.every(({ oldText }) => oldText !== "");
  if (!isRead && !isEdit) return undefined;
  const resolve = (sent: string): string => resolverOf(use, turn, files)(sent) ?? "";
  const path = respeltPath(use.path, {
    exists: (sent) => files.exists(resolve(sent)),
    list: (sent) => files.list(resolve(sent)),
  });
  return path && (isRead || new KnownFile(store, turn.agent, resolve(path)).isKnown) ? path : undefined;
}

/** The rules that may act on a call. One with another grave fault is told of that alone. */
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
  let path = use && resolverOf(use, turn, files)(use.path);
  if (!use || path === undefined) pending.mayChangeAnyFile ||= mayChangeFiles(use, own(host?.builtIns ?? {}, name));
  if (!use || path === undefined || pending.mayChangeAnyFile) return outcome;

  const rules = rulesFor(checked, name, turn);
  const spelt = rules.includes("path-spelling") && !pending.texts.has(path) && respelt(use, turn, files, store);
  if (spelt) {
    const detail = "the file's name has other spaces or quote marks";
    outcome = withStrings(
      outcome,
      name,
      [[use.pathPointer, spelt]],
      [{ rule: "path-spelling", path: use.pathPointer, detail }],
    );
    path = resolverOf(use, turn, files)(spelt) ?? path;
  }
  if (use.tool.action === "read") return outcome;

  const foreseen = pending.texts.get(path);
  pending.texts.set(path, () => undefined);
  if (!rules.includes("edit") || use.replacements.length === 0) return outcome;
  const known = new KnownFile(store, turn.agent, path);
  const text = known.isKnown ? files.read(path) : undefined;
  if (text === undefined) return outcome;

  // Most hook runs have no edit, and need not load its rules.
  const { judgeInOrder, outcomeOf } = await import("./edit-outcome.ts");
  const mayShow = (line: string): boolean => known.hasSeen(line);
  const judging = { tool: use.tool, name, mayShow, canRewriteText: turn.abilities.canRewriteText };
  const found = judgeInOrder(text, foreseen, use.replacements, judging);
  if (!found || (found.all.some(({ status }) => status !== "valid") && !known.isThis(text))) return outcome;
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
export async function followFiles(call: SeenCall, result: ToolResult, turn: Turn, ports: Ports): Promise<void> {
  const { files, store, host } = ports;
  const use = files && fileUseOf(call, turn.settings, host?.builtIns);
  const path = files && use && hasSucceeded(use, result, turn) && resolverOf(use, turn, files)(use.path);
  if (path) new KnownFile(store, turn.agent, path).follow(use, result.text, () => files.read(path));
}
