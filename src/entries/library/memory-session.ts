// The session as a library runs it: with no file, no telemetry and no API of Node's.

import { withMessage } from "../../engine/notes/wording.ts";
import { compileOnce } from "../../engine/schema/compile.ts";
import type { CheckedDecision, CheckedReplyDecision } from "../../session/checker.ts";
import { Session } from "../../session/session.ts";
import { newTurn, type Turn } from "../../session/turn.ts";
import { checkConfig, mergeSettings } from "../../state/config/settings.ts";
import { MemoryStore } from "../../state/store.ts";
import { unlessRejected } from "../../util/values.ts";
import type { AdapterOptions } from "./types.ts";

export function memorySession(): Session {
  // Edge runtimes have no synchronous hash. None is needed, since the caller holds the whole conversation anyway.
  return new Session({ validatorsFor: compileOnce, store: new MemoryStore((text) => text) });
}

/** The fields that all turns share. Throws for an invalid `config`. */
export function turnOf({ config, model, servers }: AdapterOptions): Turn {
  const settings = mergeSettings({ mode: "assist" }, checkConfig(config ?? {}));
  return newTurn({ settings, origin: { model }, tools: { servers } });
}

export function reportCall({ onOutcome }: AdapterOptions, id: string, decision: CheckedDecision): void {
  const { action, note, notice, checked } = decision;
  const { tool: name, arguments: text } = checked.call;
  void unlessRejected(() =>
    onOutcome?.({ ...withMessage(checked.outcome), action, note, notice }, { id, name, arguments: text }),
  );
}

/** Reports a stall, or a call sent as text that does not run. Recovered calls go through `reportCall`. */
export function reportReply({ onOutcome }: AdapterOptions, decision: CheckedReplyDecision): void {
  const { action, note, notice, outcome } = decision;
  const { status, message, stalled } = outcome;
  if (action === "rewritten" || (status === "valid" && !stalled)) return;
  const found = { status, arguments: "", repairs: [], ...(message && { message }), ...(stalled && { stalled }) };
  void unlessRejected(() => onOutcome?.({ ...found, action, note, notice }));
}
