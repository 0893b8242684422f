import type { StallKind } from "../../engine/replies/stall.ts";
import type { TelemetryRecord } from "./record.ts";

/** What happened in a session apart from its calls. */
export type SessionEvent =
  | { event: "stall"; kind: StallKind; action: "nudged" | "passed" }
  /** The reply that followed a nudge. */
  | { event: "after-nudge"; hadCall: boolean }
  /** `tool` is the last of a cycle of `length` calls, which has come `repeats` times. */
  | { event: "loop"; tool: string; length: number; repeats: number; action: "noted" | "passed" }
  /** A reply that the client never got as such, because the proxy asked the model again. */
  | { event: "retry"; inputTokens?: number | undefined; outputTokens?: number | undefined }
  /** A step of ours failed, and the reply went on unchecked. `name` is the error's class: its message may hold text. */
  | { event: "error"; step: string; name: string };

/** These lines have a series of files to themselves, so that a reader of calls never meets one. */
export type EventRecord = Pick<TelemetryRecord, "v" | "time" | "host" | "session" | "model" | "provider"> &
  SessionEvent;
