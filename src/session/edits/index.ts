// Checks a call against the file that it names before it runs, and remembers afterwards what it showed the model.

import { withStrings } from "../../engine/check-arguments.ts";
import { respeltPath } from "../../engine/rules/path-spelling.ts";
import type { BuiltIn } from "../../engine/tools.ts";
import type { Call, Outcome, RuleName } from "../../engine/types.ts";
import { mayApply, routeOf } from "../../state/config/profiles.ts";
import type { Files } from "../../state/files.ts";
import type { Store } from "../../state/store.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { own } from "../../util/values.ts";
import type { CheckedCall } from "../checker.ts";
import type { Ports, ToolResult, Turn, TurnContext, TurnIds } from "../turn.ts";
import { type FileUse, fileUseOf, hasSucceeded } from "./file-use.ts";
import { KnownFile } from "./known-file.ts";
import type { PredictedText } from "./replacements.ts";

/** What the earlier calls of one reply will have done to files. All its calls are decided before the first one runs. */
interface PendingChanges {
  reply: string | undefined;
  texts: Map<string, PredictedText>;
  mayChangeAnyFile: boolean;
}

const KEPT_AGENTS = 16;
/** For each agent's latest reply. This holds the text of files, so it is kept beside the session's store and not in it. */
const pendingBySession = new WeakMap<Store, RecentMap<string | undefined, PendingChanges>>();

function pendingChangesOf({ agent, reply }: TurnIds, store: Store): PendingChanges {
  const none: PendingChanges = { reply, texts: new Map(), mayChangeAnyFile: false };
  if (reply === undefined) return none;
  const byAgent = pendingBySession.get(store) ?? new RecentMap(KEPT_AGENTS);
  const last = byAgent.get(agent);
  if (last?.reply === reply) return last;
  pendingBySession.set(store, byAgent.set(agent, none));
  return none;
}

/** Whether a call may change files that we cannot name. An unknown tool may. */
function mayChangeFiles(use: FileUse | undefined, builtIn: BuiltIn | undefined): boolean {
  if (use) return use.tool.action !== "read";
  return !builtIn || (builtIn.runsCommands ?? builtIn.files?.some(({ action }) => action !== "read") ?? false);
}

/** Returns the absolute form of a path as the called tool would read it, if that is known. */
type Resolver = (sent: string) => string | undefined;

/** A key in the store. Any shell command may have been `cd`, so after one the start folder no longer counts. */
const COMMAND_HAS_RUN = "a command has run";

function resolverFor({ tool }: FileUse, cwd: string | undefined, files: Files, store: Store): Resolver {
  if (!cwd && !files.startFolder) return () => undefined;
  const folder = cwd ?? (store.read(COMMAND_HAS_RUN) ? undefined : files.startFolder);
  return (sent) => files.resolve(sent, tool.pathForms ?? [], folder);
}

/** The real spelling of a path that does not exist. An edit with no old text creates a file, so its path is new. */
function correctSpelling({ tool, path, replacements }: FileUse, resolve: Resolver, files: Files): string | undefined {
  const isEdit = replacements.length > 0 && replacements.every(({ oldText }) => oldText !== "");
  if (tool.action !== "read" && !isEdit) return undefined;
  return respeltPath(path, {
    exists: (sent) => files.exists(resolve(sent) ?? ""),
    list: (sent) => files.list(resolve(sent) ?? ""),
  });
}

/** The rules that may act on a call. If it is rejected for another reason, the model is told only that reason. */
function rulesFor({ outcome, model }: CheckedCall, tool: string, { settings, origin }: Turn): RuleName[] {
  const hasNoOtherFault =
    outcome.status !== "rejected" && !outcome.reason && !outcome.warnings?.some(({ dryRun }) => dryRun);
  const rules = hasNoOtherFault ? (["path-spelling", "edit"] as const) : [];
  return rules.filter((rule) => mayApply(rule, tool, routeOf(origin.provider, model), settings));
}

async function outcomeByFiles(checked: CheckedCall, turn: Turn, files: Files, ports: Ports): Promise<Outcome> {
  const { store, host } = ports;
  const { agent } = turn.ids;
  let { outcome } = checked;
  const { tool: name = checked.call.tool, partial = outcome } = outcome;
  const use = fileUseOf({ tool: name, arguments: partial.arguments }, turn.settings, host?.builtIns);
  const pending = pendingChangesOf(turn.ids, store);
  const resolve = use && resolverFor(use, turn.cwd, files, store);
  let path = use && resolve?.(use.path);
  if (!use || path === undefined) pending.mayChangeAnyFile ||= mayChangeFiles(use, own(host?.builtIns ?? {}, name));
  if (!use || !resolve || path === undefined || pending.mayChangeAnyFile) return outcome;

  const rules = rulesFor(checked, name, turn);
  const corrected = rules.includes("path-spelling") && !pending.texts.has(path) && correctSpelling(use, resolve, files);
  const correctedPath = corrected && resolve(corrected);
  const mayUse = (file: string): boolean => use.tool.action === "read" || new KnownFile(store, agent, file).isKnown;
  if (corrected && correctedPath && mayUse(correctedPath)) {
    const detail = "the file's name has other spaces or quote marks";
    const change = { rule: "path-spelling", path: use.pathPointer, detail } as const;
    outcome = withStrings(outcome, name, [[use.pathPointer, corrected]], [change]);
    path = correctedPath;
  }
  if (use.tool.action === "read") return outcome;

  const predicted = pending.texts.get(path);
  pending.texts.set(path, () => undefined);
  if (!rules.includes("edit") || use.replacements.length === 0) return outcome;
  const known = new KnownFile(store, agent, path);
  const text = known.isKnown ? files.read(path) : undefined;
  if (text === undefined) return outcome;

  // Most hook runs have no edit, and need not load its rules.
  const { checkReplacements, withEditOutcomes } = await import("./replacements.ts");
  const context = { tool: use.tool, name, known, canApplyRepair: turn.delivery.canApply(["edit"]) };
  const found = checkReplacements(text, predicted, use.replacements, context);
  if (!found || (found.all.some(({ status }) => status !== "valid") && !known.hasSeenAnyOf(text))) return outcome;
  pending.texts.set(path, found.next);
  return withEditOutcomes(outcome, found.all, context);
}

/** Adds to a call's outcome the faults that only the file shows: a misspelt path, or an edit that misses. */
export async function checkAgainstFiles(checked: CheckedCall, turn: Turn, ports: Ports): Promise<CheckedCall> {
  return ports.files ? { ...checked, outcome: await outcomeByFiles(checked, turn, ports.files, ports) } : checked;
}

/** Remembers what a call that ran has shown the model of a file. */
export function followFiles(call: Call, result: ToolResult, turn: TurnContext, { files, store, host }: Ports): void {
  if (!files) return;
  const ranCommand = own(host?.builtIns ?? {}, call.tool)?.runsCommands;
  // The key is written again after each call, because a store in memory drops its oldest keys.
  if (files.startFolder && (ranCommand || store.read(COMMAND_HAS_RUN))) store.write(COMMAND_HAS_RUN, {});
  const use = fileUseOf(call, turn.settings, host?.builtIns);
  const path = use && hasSucceeded(use, result) && resolverFor(use, turn.cwd, files, store)(use.path);
  if (path) new KnownFile(store, turn.ids.agent, path).rememberCall(use, result.text, () => files.read(path));
}
