// Decides whether a reply that keeps repeating one passage is stopped. docs/stalls.md has the rules.

import { RUNAWAY_NOTE } from "../engine/notes/wording.ts";
import { resolveTools } from "./checker.ts";
import type { Decision } from "./decision.ts";
import { MAX_RETRIES, rulesOf } from "./modes.ts";
import { REPLY_NOTICES } from "./notes.ts";
import { takeRetries, writeRetries } from "./thread.ts";
import type { Ports, Turn } from "./turn.ts";

/** `blocked` means that the stream is closed and the model gets the note. Otherwise the reply is read on. */
export async function decideRunaway(turn: Turn, canStop: boolean, ports: Ports): Promise<Decision> {
  const { store, recorder } = ports;
  const { settings, ids, limits, delivery } = turn;
  const { registry, source } = await resolveTools(turn, ports);
  // Structured output is data, and a prefill may have opened a block of code.
  const isOrdinary = limits.structuredOutput || limits.prefilled || limits.allowedTools?.length === 0;
  if (isOrdinary || registry.policyOf("").disabledRules.has("runaway")) return { action: "passed" };

  const before = takeRetries(store, ids) ?? { times: 0, wasNudge: false };
  // A model that repeats itself again after our note may have been asked to.
  const mayAsk = before.runaway === undefined && before.times < MAX_RETRIES && canStop && delivery.canAsk();
  const isStopped =
    mayAsk &&
    rulesOf(settings).assists &&
    writeRetries(store, ids, { ...before, times: before.times + 1, wasNudge: true, runaway: "stopped" });
  if (!isStopped) writeRetries(store, ids, { ...before, wasNudge: false, runaway: "running" });
  if (before.wasNudge) recorder?.addEvent({ event: "after-nudge", hadCall: false }, source, settings);
  recorder?.addEvent({ event: "stall", kind: "runaway", action: isStopped ? "nudged" : "passed" }, source, settings);
  if (!isStopped) return { action: "passed" };
  return { action: "blocked", note: RUNAWAY_NOTE, notice: REPLY_NOTICES.runaway };
}
