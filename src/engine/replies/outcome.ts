// The types of a checked reply.
import type { Call, Repair } from "../types.ts";
import type { StallKind } from "./stall.ts";

export interface RecoveredCall extends Call {
  repairs: Repair[];
}

/**
 * Why calls that came as text may not have been meant to run: they follow `prose` or end the reasoning; the reply is
 * only `bare` JSON or a Python list, with no tags; or some `other`, more serious reason. `trustTextCalls` overrules
 * only the first two.
 */
export type Doubt = "prose" | "bare" | "other";

/** Calls that were sent as text. */
export interface Leak {
  /** Their text, as the model wrote it. */
  written: string;
  /** The text of each call that could be read, without the block's outer tags. */
  writtenCalls: string[];
  /** Pieces of the tags that calls of this family are written with. */
  markup: string[];
  /** The tools that they call, both as written and as offered. */
  toolNames: string[];
  /** Absent when the reply is only complete calls in a trusted grammar. */
  doubt?: Doubt;
  /** Whether the reply shows the user nothing but the calls. */
  isAlone: boolean;
  /** Set if all the calls are valid, even where they may not run from this reply because prose stands among them. */
  validCalls?: RecoveredCall[];
  /** Set if all the calls may run from this reply. The texts are what is left without them. */
  recovered?: { calls: RecoveredCall[]; content: string; reasoning?: string };
  /** For the model: why the calls may not run as they are. */
  fault?: string;
}

export interface ReplyOutcome {
  /** `repaired`: run `calls` and show `content`. `rejected`: nothing runs, and the model gets `message`. */
  status: "valid" | "repaired" | "rejected";
  calls: RecoveredCall[];
  /** The reply's text, less the calls that were recovered from its end. */
  content: string;
  /** The reasoning less the calls, when they were recovered from there. */
  reasoning?: string;
  message?: string;
  /** The tool that a rejected attempt named, if it is one of the session's. */
  tool?: string;
  /** The calls follow prose or end the reasoning, so the model may only have shown them. */
  confirm?: true;
  /** The reply ended with no answer and no call. `message` is the nudge. */
  stalled?: true;
  stall?: StallKind;
  /** Set whenever `status` is not `valid`. */
  leak?: Leak;
}

export interface PublicReplyOutcome extends Omit<ReplyOutcome, "calls" | "stall" | "leak"> {
  calls: Omit<RecoveredCall, "repairs">[];
}

/** The answer of `repairReply` and `repair`. */
export function publicOutcome({ stall: _stall, leak: _leak, ...outcome }: ReplyOutcome): PublicReplyOutcome {
  return { ...outcome, calls: outcome.calls.map(({ repairs: _repairs, ...call }) => call) };
}
