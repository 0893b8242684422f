// The payloads of the two bridges through which DSH runs command hooks. They show neither the model's reply nor a call's
// text as it was sent, and DSH's sandbox lets a hook store nothing. The session's log makes up for all three.

import type { HookCall, HookDialect, Payload } from "../../entries/hook/payload.ts";
import type { HostTools } from "../../session/turn.ts";
import { canonicalText, contentText, dig, own, textOf, tryParse } from "../../util/values.ts";
import { findSessionLog } from "./folders.ts";
import { loggedHistory, textsReadIn } from "./history.ts";
import { currentStep, isRunningCalls, readTail, type Step, type StepCall } from "./session-log.ts";
import { BUILT_INS } from "./tools.ts";

const LOG_PATH = /(?:^|[\\/])session(?:\.v\d+)?\.jsonl$|\.jsonl\.zstd$/;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;
/** Somewhat more than the period of the timer on which DSH writes its log. */
const FLUSH_MILLISECONDS = 300;
/** A model repeats a blocked call within a few steps. */
const RECENT_BYTES = 256 * 1024;

/** Bridges after 0.1.0-rc.8 send no path. */
function logOf({ transcript_path: path, session_id: id }: Payload): string | undefined {
  const session = textOf(id);
  return textOf(path) ?? (session && findSessionLog(session));
}

export const isRefusal = (response: string): boolean => /^Error: (?:invalid arguments|unknown tool)/.test(response);
/** A call that only reads can do no harm, so it is held up for the log only once DSH has refused it. */
const isWorthWaitingFor = ({ tool, response }: HookCall): boolean =>
  !own(BUILT_INS, tool)?.readsOnly || isRefusal(contentText(response));

/** Finds a payload's call in the log. */
async function findCall(call: HookCall, payload: Payload, event: string): Promise<StepCall | undefined> {
  const log = logOf(payload);
  if (!log) return undefined;
  const mayWait = isWorthWaitingFor(call);
  const callsIn = ({ calls }: Step): StepCall[] => calls.filter(({ id, tool }) => id === call.id && tool === call.tool);
  // A call from a Code Mode program is in no reply, so the wait is for the reply and not for the call.
  let matches = callsIn(await currentStep(log, (step) => !mayWait || isRunningCalls(step)));
  if (matches.length > 1) {
    // Some providers give the calls of a reply one id. Only the results, which may not be logged yet, tell them apart.
    if (!mayWait) return undefined;
    await Bun.sleep(FLUSH_MILLISECONDS);
    matches = callsIn(await currentStep(log, () => true));
  }
  return matches.find(({ result }) => !result) ?? (event === "PreToolUse" ? undefined : matches.at(-1));
}

function asLogged(call: HookCall, { arguments: text, runsWith }: StepCall): HookCall {
  return { ...call, arguments: text, runsWith };
}

export function bridgesOf(host: HostTools): HookDialect[] {
  const claudeCodeBridge: HookDialect = {
    ...host,
    // DSH retries an empty reply without asking the Stop hook, so any stall that the hook sees ends the turn.
    resumes: [],
    // DSH reminds the model itself when one call comes several times in a row, though not of a longer cycle.
    warnsOfLoop: ({ length }) => length === 1,
    // Without a log path, the tool's name decides: Claude Code's built-ins start with a capital, and DSH's do not.
    recognises: ({ transcript_path: log, tool_name: tool }) =>
      log === "" ? !/^[A-Z]/.test(String(tool)) : LOG_PATH.test(textOf(log) ?? ""),
    logPaths: (payload) => [logOf(payload) ?? []].flat(),
    isRefusal,
    historyIn: async ([log]) => (log ? textsReadIn(log) : []),
    loggedHistory(payload) {
      const log = logOf(payload);
      return log ? loggedHistory(log) : undefined;
    },
    async restore(call, payload, event) {
      if (!isWorthWaitingFor(call)) return call;
      const logged = await findCall(call, payload, event);
      const isSame = logged && canonicalText(tryParse(logged.runsWith)) === canonicalText(call.input);
      return isSame ? asLogged(call, logged) : call;
    },
    async replyOf(payload) {
      const log = logOf(payload);
      const step = log ? await currentStep(log, ({ reply }) => reply !== undefined) : undefined;
      // Once a reply has hit the token limit, DSH ends the turn after the next one, even if that makes calls.
      return step?.calls.length === 0 && !step.reply?.cutOff ? step.reply : undefined;
    },
    // DSH sends a hook's note as a `user` message, which Mistral's servers refuse straight after a tool's result.
    async modelOf(payload) {
      const log = logOf(payload);
      return log && (await currentStep(log, ({ reply }) => reply !== undefined)).model;
    },
    async hasSeenResult(callId, payload) {
      const log = logOf(payload);
      if (!log) return true;
      const steps = await readTail(log, RECENT_BYTES);
      const step = steps.pop() as Step;
      const isOver = !step.hasStart || (step.reply !== undefined && !isRunningCalls(step));
      return isOver || steps.some(({ calls }) => calls.some(({ id }) => id === callId));
    },
  };

  /** It reduces every input to `{command}`, so the payload's own arguments are never checked. */
  const codexBridge: HookDialect = {
    ...claudeCodeBridge,
    name: "dsh-codex",
    // The bridge numbers its turns, where Codex itself sends a UUID.
    isUnmistakable: (payload) =>
      "turn_id" in payload && !("prompt_id" in payload) && !UUID.test(String(payload.turn_id)),
    labelsModel: true,
    async restore(call, payload, event) {
      const logged = await findCall(call, payload, event);
      const isSame = logged && textOf(dig(tryParse(logged.runsWith), "command")) === textOf(dig(call.input, "command"));
      return isSame ? asLogged(call, logged) : { ...call, lacks: "withheld" };
    },
  };
  return [claudeCodeBridge, codexBridge];
}
