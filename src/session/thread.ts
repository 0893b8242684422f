// What a session remembers of one agent's work since the last user message: its latest calls, which may make a loop, and
// how often it was asked again. This has a fixed size, and holds no text.
import { loopNote } from "../engine/notes/wording.ts";
import { type CallAndResult, loopIn, type RecentCalls, withCall, withoutTimings } from "../engine/rules/loop.ts";
import { type Call, identityOf } from "../engine/types.ts";
import { mayApply, routeOf } from "../state/config/profiles.ts";
import { type Store, writeAndVerify } from "../state/store.ts";
import type { ModelSource, Recorder } from "../state/telemetry/recorder.ts";
import { own } from "../util/values.ts";
import { rulesOf } from "./modes.ts";
import { wasBlockedByUs } from "./notes.ts";
import type { Ports, ToolResult, TurnContext, TurnIds } from "./turn.ts";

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

/** Adds a note to a call's result. Returns false if there is no way to show it to the model. */
export type AddNote = (note: string) => Promise<boolean>;

/** Adds a call that ran to its agent's thread. Returns the note if that makes a loop. */
export async function followLoop(
  call: Call,
  result: ToolResult,
  source: ModelSource,
  { settings, ids, origin }: TurnContext,
  ports: Pick<Ports, "store" | "host"> & { recorder?: Pick<Recorder, "addEvent"> | undefined },
  addNote: AddNote = async () => true,
): Promise<string | undefined> {
  const { store, host, recorder } = ports;
  const before = readThread(store, ids);
  const digest = store.digest(identityOf(call));
  const last = before.recent.find(([past]) => past === digest);
  const counts = !call.lacks && !own(host?.builtIns ?? {}, call.tool)?.waits && !wasBlockedByUs(result.text);
  const hashed = (): CallAndResult =>
    last && host?.meansUnchanged?.(result) ? last : [digest, store.digest(withoutTimings(result.text))];
  const steps = counts ? withCall(before, hashed()) : before;
  writeThread(store, ids, { ...before, ...steps, hasProgressed: before.hasProgressed || !last });

  const loop = counts ? loopIn(steps) : undefined;
  if (!loop || !mayApply("loop", call.tool, routeOf(origin.provider, source.model), settings)) return undefined;
  const isDue = rulesOf(settings).assists && !host?.warnsOfLoop?.(loop, call.tool, result);
  const isNoted = isDue && (await addNote(loopNote(loop)));
  const action = isNoted ? "noted" : "passed";
  recorder?.addEvent({ event: "loop", tool: call.tool, ...loop, action }, source, settings);
  return isNoted ? loopNote(loop) : undefined;
}
