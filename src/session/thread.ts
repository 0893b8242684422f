// What a session remembers of one agent's work since the last user message. It is of a fixed size, and holds no text.
import type { RecentCalls } from "../engine/rules/loop.ts";
import { type Store, writeAndVerify } from "./store.ts";
import type { Turn } from "./turn.ts";

export interface Thread extends RecentCalls {
  promptId?: string | undefined;
  /** Changes with each batch of results that a hook sees go to the model. */
  batch?: number;
  nudges: number;
  /** Whether a call since the last nudge was no repeat. */
  hasProgressed: boolean;
}

/** What the model was asked about, as hashes. */
export interface Question {
  /** Of the calls that it sent as text, if they were valid. They run if they come again, alone. */
  callsHash?: string | undefined;
  /** Of the tool's name, if the reply was nothing but a faulty call. */
  correctionOf?: string | undefined;
}

/** The replies in a row that were sent back to the model. It lasts until the next call. */
export interface Asking {
  promptId?: string | undefined;
  times: number;
  /** The question that the model has yet to answer. */
  question?: Question | undefined;
  wasNudge: boolean;
}

const threadKey = ({ agent = "" }: Turn): string => `thread ${agent}`;
const askingKey = ({ agent = "", requestId = "" }: Turn): string => `asking ${agent} ${requestId}`;

function sinceLastPrompt<Value extends Thread | Asking>(store: Store, key: string, turn: Turn): Value | undefined {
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

/** Ends the run of replies that were sent back, and gives it. */
export function takeAsking(store: Store, turn: Turn): Asking | undefined {
  const asking = sinceLastPrompt<Asking>(store, askingKey(turn), turn);
  if (asking) store.write(askingKey(turn), undefined);
  return asking;
}

/** Returns whether it was saved. */
export function writeAsking(store: Store, turn: Turn, asking: Asking): boolean {
  return writeAndVerify(store, askingKey(turn), { ...asking, promptId: turn.promptId });
}
