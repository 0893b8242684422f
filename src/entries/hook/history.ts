// A hook that can store nothing starts each run with an empty session. This file fills it from the host's log, by taking
// the logged calls and replies through the same session that then decides about the new one.
import type { Call, Reply } from "../../engine/types.ts";
import { identityOf } from "../../session/checker.ts";
import { wasBlockedByUs } from "../../session/notes.ts";
import { Session } from "../../session/session.ts";
import { endThread, takeRetries } from "../../session/thread.ts";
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
export type Recall = { kind: "files" | "blocks" | "reply" } | { kind: "loop"; call: Call };

export function textsReadIn(steps: readonly Step[]): History {
  const messages = steps.flatMap((step) => [
    ...step.messages,
    ...step.calls.flatMap(({ result }) => result?.text ?? []),
  ]);
  return { messages, instructions: [] };
}

/** Takes the steps through a session that shares the store of `ports`. They were recorded when they happened. */
export async function replay(steps: readonly Step[], { kind }: Recall, ports: Ports, turn: Turn): Promise<void> {
  const session = new Session({ ...ports, recorder: undefined, files: kind === "files" ? ports.files : undefined });
  const lastPrompt = steps.findLastIndex(({ followsPrompt }) => followsPrompt);
  for (const [at, { followsPrompt, reply, calls }] of steps.entries()) {
    // Of all that a session remembers, only what it knows of files outlasts a user message.
    if (at < lastPrompt && kind !== "files") continue;
    if (followsPrompt) endThread(ports.store, turn.ids);
    if (calls.length > 0) takeRetries(ports.store, turn.ids);
    for (const call of calls) if (call.result) session.follow(call, call.result, {}, turn);
    const wasSentBack = reply !== undefined && calls.length === 0 && at < steps.length - 1;
    if (wasSentBack && kind === "reply")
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
