// What a session remembers of one agent's work since the last user message. It is of a fixed size, and holds no text.
import type { RecentCalls } from "../engine/rules/loop.ts";
import { type Store, writeAndVerify } from "./store.ts";
import type { Turn } from "./turn.ts";

export interface Thread extends RecentCalls {
  promptId?: string | undefined;
  /** Changes with each batch of results that a hook sees go to the model. */
  batch?: number;
  nudges: number;
  /** Whether the model has made a new call, and not only repeated old ones, since the last nudge. */
  hasProgressed: boolean;
}

/** What the model was asked about, as hashes. */
export interface Question {
  /** Of the calls that it sent as text, if they were valid. They run if they come again, alone. */
  callsHash?: string | undefined;
  /** Of the tool's name, if the reply was nothing but a faulty call. */
  correctionOf?: string | undefined;
}

/** Counts the questions and nudges in a row. The model's next real call resets it. */
export interface RetryState {
  promptId?: string | undefined;
  times: number;
  /** The question that the model has yet to answer. */
  question?: Question | undefined;
  wasNudge: boolean;
}

const threadKey = ({ agent = "" }: Turn): string => `thread ${agent}`;
const retriesKey = ({ agent = "", requestId = "" }: Turn): string => `retries ${agent} ${requestId}`;

function sinceLastPrompt<Value extends Thread | RetryState>(store: Store, key: string, turn: Turn): Value | undefined {
  const value = store.read<Value>(key);
  return value?.promptId === turn.promptId ? value : undefined;
}

export function readThread(store: Store, turn: Turn): Thread {
  return sinceLastPrompt(store, threadKey(turn), turn) ?? { recent: [], runs: [], nudges: 0, hasProgressed: false };
}

export function writeThread(store: Store, turn: Turn, thread: Thread | undefined): void {
  if (thread || store.read(threadKey(turn)))
    store.write(threadKey(turn), thread && { ...thread, promptId: turn.promptId });
}

/** Gives the retry state, and resets it. */
export function takeRetries(store: Store, turn: Turn): RetryState | undefined {
  const retries = sinceLastPrompt<RetryState>(store, retriesKey(turn), turn);
  if (retries) store.write(retriesKey(turn), undefined);
  return retries;
}

/** Returns whether it was saved. */
export function writeRetries(store: Store, turn: Turn, retries: RetryState): boolean {
  return writeAndVerify(store, retriesKey(turn), { ...retries, promptId: turn.promptId });
}
