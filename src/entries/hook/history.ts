// A hook that can store nothing starts each run with an empty session. This file fills it from the host's log, by taking
// the logged calls and replies through the same session that then decides about the new one.
import { basename } from "node:path";
import { type Call, identityOf, type Reply } from "../../engine/types.ts";
import { fileUseOf } from "../../session/edits/file-use.ts";
import { followFiles } from "../../session/edits/index.ts";
import { wasBlockedByUs } from "../../session/notes.ts";
import { Session } from "../../session/session.ts";
import type { History, Ports, ToolResult, Turn } from "../../session/turn.ts";

export interface LoggedCall extends Call {
  /** Missing while the call waits or runs. */
  result?: ToolResult;
}

/** One request to the model, and what came of it. */
export interface Step {
  /** Whether the user has spoken since the step before. */
  followsPrompt: boolean;
  /** The messages that were added to the conversation for this request. */
  messages: string[];
  reply?: Reply | undefined;
  calls: LoggedCall[];
}

/** What the earlier steps are needed for, so that a host can read no more of its log than that takes. */
export type Recall = { kind: "blocks" | "reply" } | { kind: "edit" | "loop"; call: Call };

export function textsReadIn(steps: readonly Step[]): History {
  const messages = steps.flatMap((step) => [
    ...step.messages,
    ...step.calls.flatMap(({ result }) => result?.text ?? []),
  ]);
  return { messages, instructions: [] };
}

/** Remembers what the model was shown of the file that `edit` names. Hashing every file's lines would take too long. */
function replayFile(steps: readonly Step[], edit: Call, ports: Ports, turn: Turn): void {
  // Only letters and digits are compared, because the edit may have other spaces or quote marks in the name.
  const fileNameIn = (call: Call): string =>
    basename(fileUseOf(call, turn.settings, ports.host?.builtIns)?.path ?? "").replace(/[^\p{L}\p{N}]/gu, "");
  const name = fileNameIn(edit);
  for (const call of steps.flatMap(({ calls }) => calls))
    if (call.result && fileNameIn(call) === name) followFiles(call, call.result, turn, ports);
}

/** Takes the steps since the last user message through a session that shares the store of `ports`. */
export async function replay(steps: readonly Step[], wanted: Recall, ports: Ports, turn: Turn): Promise<void> {
  if (wanted.kind === "edit") return replayFile(steps, wanted.call, ports, turn);
  // The steps were recorded when they happened.
  const session = new Session({ ...ports, recorder: undefined, files: undefined });
  const lastPrompt = steps.findLastIndex(({ followsPrompt }) => followsPrompt);
  for (const [at, { reply, calls }] of steps.entries()) {
    if (at < lastPrompt) continue;
    if (calls.length > 0) session.endRetries({}, turn);
    for (const call of calls) if (call.result) await session.follow(call, call.result, {}, turn);
    const wasSentBack = reply !== undefined && calls.length === 0 && at < steps.length - 1;
    if (wasSentBack && wanted.kind === "reply")
      await session.onReply(reply, { ...turn, history: () => textsReadIn(steps.slice(0, at + 1)) });
  }
}

/** How often the model has seen this same call blocked. It has seen no result of a step whose calls are still running. */
export function timesBlocked(call: Call, steps: readonly Step[]): number {
  const identity = identityOf(call);
  const isRunning = steps.at(-1)?.calls.some(({ result }) => !result);
  return (isRunning ? steps.slice(0, -1) : steps)
    .flatMap(({ calls }) => calls)
    .filter((each) => wasBlockedByUs(each.result?.text) && identityOf(each) === identity).length;
}
