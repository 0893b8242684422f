// DSH's sandbox lets a hook store nothing, so each run starts with an empty session. This file fills it from DSH's log,
// by taking the logged calls and replies through the same code that then decides about the new one.
import { basename } from "node:path";
import { type Call, identityOf } from "../../engine/types.ts";
import type { LoggedHistory } from "../../entries/hook/payload.ts";
import { fileUseOf } from "../../session/edits/file-use.ts";
import { followFiles } from "../../session/edits/index.ts";
import { MAX_RETRIES } from "../../session/modes.ts";
import { wasBlockedByUs } from "../../session/notes.ts";
import { Session } from "../../session/session.ts";
import type { Ports, Turn } from "../../session/turn.ts";
import { currentStep, isRunningCalls, readSteps, readTail, type Step } from "./session-log.ts";

/**
 * How far back a hook remembers, so that a call's cost stops growing with the session. The log is compressed, so this
 * is several megabytes of conversation. An edit of a file that was read before that is left to DSH.
 */
const REMEMBERED_BYTES = 1024 * 1024;
/** One more than the longest cycle that gets a note. */
const LATEST_CALLS = 9;
/** So many calls hardly ever fit in less of the log. */
const LATEST_CALLS_BYTES = 32 * 1024;

const callsIn = (steps: readonly Step[]): Step["calls"] => steps.flatMap(({ calls }) => calls);
const hasPrompt = (steps: readonly Step[]): boolean => steps.some((step) => step.hasStart && step.followsPrompt);

function textsIn(steps: readonly Step[]): string[] {
  return steps.flatMap((step) => [...step.messages, ...step.calls.flatMap(({ result }) => result?.text ?? [])]);
}

/** However long the last replies are, all that may have been sent back in a row are read. */
function readConversation(log: string): Promise<Step[]> {
  return readSteps(log, (steps) => steps.length > MAX_RETRIES + 1, REMEMBERED_BYTES);
}

/** The user messages and tool results that the model has read lately. */
export async function textsReadIn(log: string): Promise<string[]> {
  return textsIn(await readConversation(log));
}

/** Whether the call is among the last few that ran. Only then can it complete a cycle. */
async function isRepeat(log: string, call: Call): Promise<boolean> {
  const latestCalls = (steps: Step[]): Call[] =>
    callsIn(steps)
      .filter(({ result }) => result)
      .slice(-LATEST_CALLS);
  const steps = await readSteps(
    log,
    (read, bytes) => latestCalls(read).length === LATEST_CALLS || hasPrompt(read) || bytes >= REMEMBERED_BYTES,
    LATEST_CALLS_BYTES,
  );
  const identity = identityOf(call);
  return latestCalls(steps).some((each) => each.tool === call.tool && identityOf(each) === identity);
}

/** Takes the steps since the last user message through a session that shares the store of `ports`. */
async function replay(steps: readonly Step[], ports: Ports, turn: Turn, withReplies: boolean): Promise<void> {
  // The steps were recorded when they happened.
  const session = new Session({ ...ports, recorder: undefined, files: undefined });
  const lastPrompt = steps.findLastIndex(({ followsPrompt }) => followsPrompt);
  for (const [at, { reply, calls }] of steps.entries()) {
    if (at < lastPrompt) continue;
    if (calls.length > 0) session.endRetries({}, turn);
    for (const call of calls) if (call.result) await session.follow(call, call.result, {}, turn);
    const wasSentBack = reply !== undefined && calls.length === 0 && at < steps.length - 1;
    const history: Turn["history"] = () => ({ messages: textsIn(steps.slice(0, at + 1)), instructions: [] });
    if (wasSentBack && withReplies) await session.onReply(reply, { ...turn, history });
  }
}

export function loggedHistory(log: string): LoggedHistory {
  return {
    async replayFile(edit, ports, turn) {
      // Only letters and digits are compared, because the edit may have other spaces or quote marks in the name.
      const fileNameIn = (call: Call): string =>
        basename(fileUseOf(call, turn.settings, ports.host?.builtIns)?.path ?? "").replace(/[^\p{L}\p{N}]/gu, "");
      const name = fileNameIn(edit);
      for (const call of callsIn(await readTail(log, REMEMBERED_BYTES)))
        if (call.result && fileNameIn(call) === name) followFiles(call, call.result, turn, ports);
    },

    async replayCalls(call, ports, turn) {
      if (!(await isRepeat(log, call))) return false;
      // The results of the reply's earlier calls may not be logged yet.
      await currentStep(log, ({ calls }) => {
        const at = calls.findIndex(({ id, result }) => id === call.id && !result);
        return at < 0 || calls.slice(0, at).every(({ result }) => result);
      });
      const steps = await readSteps(log, (read, bytes) => hasPrompt(read) || bytes >= REMEMBERED_BYTES);
      await replay(steps, ports, turn, false);
      return true;
    },

    async replayReplies(ports, turn) {
      await replay(await readConversation(log), ports, turn, true);
    },

    async timesBlocked(call) {
      const steps = await readTail(log, REMEMBERED_BYTES);
      // The model has seen no result of a step whose calls are still running.
      if (steps.slice(-1).some(isRunningCalls)) steps.pop();
      const identity = identityOf(call);
      return callsIn(steps).filter((each) => wasBlockedByUs(each.result?.text) && identityOf(each) === identity).length;
    },
  };
}
