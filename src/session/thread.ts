// What a session remembers of one agent's work since the last user message. It has a fixed size, and holds no text.
import type { RecentCalls } from "../engine/rules/loop.ts";
import { type Store, writeAndVerify } from "../state/store.ts";
import type { TurnIds } from "./turn.ts";

export interface Thread extends RecentCalls {
  nudges: number;
  /** Whether the model has made a new call, and not only repeated old ones, since the last nudge. */
  hasProgressed: boolean;
}

/** What the model was asked about, as hashes. */
export interface Question {
  /** The hash of the calls that it sent as text, if they were valid. They run if they come again, alone. */
  callsHash?: string | undefined;
  /** The hash of the tool's name, if the reply was nothing but a faulty call. */
  correctionOf?: string | undefined;
}

/** Counts the questions and nudges in a row. The model's next real call resets it. */
export interface RetryState {
  times: number;
  /** The question that the model has yet to answer. */
  question?: Question | undefined;
  wasNudge: boolean;
  /** Whether the latest runaway was stopped, or is the reply that is still being read. */
  runaway?: "stopped" | "running" | undefined;
}

const threadKey = ({ agent = "" }: TurnIds): string => `thread ${agent}`;
const retriesKey = ({ agent = "", request = "" }: TurnIds): string => `retries ${agent} ${request}`;

/** A value that was stored before the latest user message counts as missing. */
function sinceLastPrompt<Value>(store: Store, key: string, ids: TurnIds): Value | undefined {
  const value = store.read<Value & { promptId?: string }>(key);
  return value?.promptId === ids.prompt ? value : undefined;
}

export function readThread(store: Store, ids: TurnIds): Thread {
  return sinceLastPrompt(store, threadKey(ids), ids) ?? { recent: [], runs: [], nudges: 0, hasProgressed: false };
}

export function writeThread(store: Store, ids: TurnIds, thread: Thread): void {
  store.write(threadKey(ids), { ...thread, promptId: ids.prompt });
}

export function endThread(store: Store, ids: TurnIds): void {
  if (store.read(threadKey(ids))) store.write(threadKey(ids), undefined);
}

/** Returns the retry state, and resets it. */
export function takeRetries(store: Store, ids: TurnIds): RetryState | undefined {
  const retries = sinceLastPrompt<RetryState>(store, retriesKey(ids), ids);
  if (retries) store.write(retriesKey(ids), undefined);
  return retries;
}

/** Returns whether it was saved. */
export function writeRetries(store: Store, ids: TurnIds, retries: RetryState): boolean {
  return writeAndVerify(store, retriesKey(ids), { ...retries, promptId: ids.prompt });
}
