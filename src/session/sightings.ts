import type { Call } from "../engine/types.ts";
import { type Action, STAGES, type Stage, type TelemetryRecord } from "../state/telemetry/record.ts";
import type { CheckedCall } from "./checker.ts";
import { wasBlockedByUs } from "./notes.ts";
import type { Recorder } from "./ports.ts";
import { noteOnResult } from "./results.ts";
import type { Store } from "./store.ts";
import type { ToolResult, Turn } from "./turn.ts";

/** What one hook tells the next of a faulty call. It holds no argument. */
interface Handover {
  record: TelemetryRecord;
  /** Whether the note that depends on its result has been given. */
  isAnswered?: boolean;
}

const handoverKey = ({ tool, id }: Call): string => `call ${tool}\n${id}`;

export function handOver(store: Store, call: Call, handover: Handover): void {
  if (call.id) store.write(handoverKey(call), handover);
}

/** Providers reuse ids, so what was handed over at this stage or later is another call's. */
export function takeOver(store: Store, call: Call, stage: Stage): Handover | undefined {
  const handover = store.read<Handover>(handoverKey(call));
  if (!handover) return undefined;
  store.write(handoverKey(call), undefined);
  return STAGES.indexOf(handover.record.stage ?? stage) < STAGES.indexOf(stage) ? handover : undefined;
}

/** For a hook, which sees a call anew at each stage: records it, and gives the note that no earlier stage gave. */
export async function reviewSighting(
  checked: CheckedCall,
  result: ToolResult,
  turn: Turn & { stage: Stage },
  store: Store,
  recorder: Recorder,
): Promise<string | undefined> {
  const { call, outcome } = checked;
  const { stage, settings } = turn;
  const earlier = takeOver(store, call, stage);
  const hasFinding = outcome.status !== "valid" || outcome.message !== undefined;
  const isBlocked = wasBlockedByUs(result.text) && (hasFinding || earlier !== undefined);
  const isRewritten = earlier?.record.action === "rewritten";
  const isSettled = isRewritten || (hasFinding && earlier !== undefined && earlier.record.action !== "passed");
  const isAnswered =
    isBlocked || (isRewritten ? earlier.isAnswered || earlier.record.status === "repaired" : isSettled);
  const note = isAnswered ? undefined : await noteOnResult(checked, result, isRewritten, turn, store);
  const isGuided = note !== undefined && hasFinding && outcome.status !== "unchecked";
  const action: Action = isBlocked ? "blocked" : result.refused ? "host-refused" : isGuided ? "guided" : "passed";
  // This stage may see the repaired input, but the record is of the call as it was sent.
  const record =
    earlier && (isSettled || earlier.record.action === action)
      ? { ...earlier.record, stage, time: new Date().toISOString() }
      : recorder.describe(checked, { action, stage }, settings);
  recorder.add(record, settings);
  if (stage === "batch") return note;
  if (!isBlocked && (isSettled || isGuided)) handOver(store, call, { record, isAnswered: true });
  return note;
}
