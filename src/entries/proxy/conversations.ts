// Finds the conversation that a request continues. A header cannot tell: many clients send none, and subagents share
// their parent's. So each reply is saved under the hash of the history that led to it, and is found again when a later
// request holds both that history and the reply.

import { createHmac, randomBytes, randomUUID } from "node:crypto";
import type { CallEntry, HistoryEntry, ResultEntry } from "../../formats/format.ts";
import type { Turn } from "../../session/turn.ts";
import { LayeredStore, MemoryStore, type Store } from "../../state/store.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { contentText } from "../../util/values.ts";
import type { StoredSession } from "../stored-session.ts";
import { callsByResult, type Hash, hashesOf, hashOfCall, isAssistant, isPrompt } from "./history.ts";
import type { ProxiedHost } from "./proxied-host.ts";

/** What is kept of a call that went to the client, until its result comes. */
interface CallRecord {
  id: string;
  /** The hash of its name and arguments. */
  callHash: Hash;
  ticket: string | undefined;
  /** It had a fault, or its result may get a note for another reason. */
  awaitsResult: boolean;
}

/** Only Anthropic's API marks a failed result. Elsewhere its wording has to tell. */
const FAILURE_OPENING = /^\W*(error|failed|could not|file not found)\b/i;
/** Used only for a call that is known not to fit its schema, so this loose test is seldom wrong. */
const FAILURE_WORDS =
  /error|\b(err|fail(s|ed|ure)?|invalid|must|required|missing|unknown|unsupported|unrecognized|not found|cannot)\b/i;
const FAILURE_WORDS_WITHIN = 300;

/** A request's history. The results from index `from` on are new to the conversation. */
interface NewResults {
  history: readonly HistoryEntry[];
  hashes: readonly Hash[];
  from: number;
  /** The calls of the reply that the request continues. */
  sentCalls: readonly CallRecord[];
  /** The number of prompts in the part of the conversation that the provider has stored. */
  earlierPrompts: number;
}

/** One branch of a conversation, with a session of its own. */
export class Conversation {
  /** The hash of the history up to the latest result that the session has seen. */
  lastResultHash: Hash | undefined;
  /** The ids of the items that went out, which a Responses client may send in their place. */
  readonly itemIds: Set<unknown>;
  /**
   * Our notes on results, by the hash of the history up to each result. The client does not keep them, so they are
   * added to every later request in the same words. They can quote arguments, and so are never written to disk.
   */
  readonly notes: Map<Hash, string>;

  /** Continues from the first of the `sources`, with the notes and item ids of all of them. */
  constructor(
    readonly session: StoredSession,
    ...sources: (Conversation | undefined)[]
  ) {
    this.lastResultHash = sources[0]?.lastResultHash;
    this.itemIds = new Set(sources.flatMap((source) => [...(source?.itemIds ?? [])]));
    this.notes = new Map(sources.flatMap((source) => [...(source?.notes ?? [])]));
  }

  /** Reports each new result to the session: by its ticket if this proxy checked the call, or else with the call. */
  async readResults(results: NewResults, turn: Turn, host: ProxiedHost | undefined): Promise<void> {
    const { history, hashes, from } = results;
    const calls = callsByResult(history);
    const sentCalls = [...results.sentCalls];
    const lastReply = history.findLastIndex(isAssistant);
    this.lastResultHash = hashes[history.findLastIndex(({ kind }) => kind === "result")] ?? this.lastResultHash;
    // Results before the last reply were recorded when they happened, so they are replayed without telemetry.
    const replayed = { ...turn, settings: { ...turn.settings, telemetry: false } };
    let prompts = results.earlierPrompts;
    for (const [at, entry] of history.entries()) {
      if (isPrompt(history, at)) prompts++;
      if (at < from || entry.kind !== "result") continue;
      const call = calls.get(entry);
      const record = takeRecord(sentCalls, entry, call);
      const past = call && { tool: call.tool, arguments: call.arguments };
      const turnOfCall = { ...(at > lastReply ? turn : replayed), ids: { prompt: String(prompts) } };
      const finished = record?.ticket ? { ticket: record.ticket } : past && { call: past, turn: turnOfCall };
      if (!finished) continue;
      const text = contentText(entry.content);
      const words = record?.awaitsResult ? FAILURE_WORDS : FAILURE_OPENING;
      const failed = entry.failed ?? host?.hasFailed?.(text) ?? words.test(text.slice(0, FAILURE_WORDS_WITHIN));
      const { note } = await this.session.afterCall(finished, { text, failed });
      const hash = hashes[at] as Hash;
      if (note && !this.notes.has(hash)) this.notes.set(hash, note);
    }
    await this.session.save();
  }
}

function takeRecord(sentCalls: CallRecord[], result: ResultEntry, call: CallEntry | undefined): CallRecord | undefined {
  const at = sentCalls.findIndex(({ id, callHash }) =>
    result.id ? id === result.id : call && callHash === hashOfCall(call),
  );
  return at < 0 ? undefined : sentCalls.splice(at, 1)[0];
}

/** What is kept of a reply that went to the client. */
export interface ReplyRecord {
  conversation: string;
  /** The conversation's `lastResultHash` when the reply was made. */
  lastResultHash: Hash | undefined;
  prompts: number;
  sentCalls: CallRecord[];
  /** The hash of our decisions about those calls. */
  decisionsHash: Hash;
  /** A later request has continued from this reply. */
  isContinued?: boolean;
}

/** A request's place in its conversation. */
export interface Position extends Pick<NewResults, "hashes" | "earlierPrompts"> {
  id: string;
  conversation: Conversation;
  /** The hash under which the reply to this request is saved. */
  key: Hash;
}

interface Client {
  /** The client's own name for its session. */
  name: string | undefined;
  isRemote: boolean;
  /** The stored response that the request names in place of its earlier turns, and our record of it if we have one. */
  earlier: { id: string; saved: ReplyRecord | undefined } | undefined;
}

const KEPT_CONVERSATIONS = 2000;
const KEPT_REPLAYS = 64;
const KEPT_HISTORIES = 20_000;

/** Session names are hashed with this random key, so that nobody can check a guessed name against the telemetry. */
const RUN_KEY = randomBytes(16);

/** Returns a test of whether a saved reply is the one that begins at `start` in this history. */
function matcherFor(
  history: readonly HistoryEntry[],
  start: number,
  isNamed: boolean,
): (saved: ReplyRecord) => boolean {
  let end = start;
  while (isAssistant(history[end])) end++;
  const reply = history.slice(start, end);
  const next = history[end];
  if (next?.kind === "result" && reply.some(({ kind }) => kind === "reference"))
    return ({ sentCalls }) => sentCalls.some(({ id }) => id === next.id);
  const calls = reply.flatMap((entry) =>
    entry.kind === "call" && !entry.opaque ? { id: entry.id, callHash: hashOfCall(entry) } : [],
  );
  if (calls.length === 0) return ({ sentCalls }) => sentCalls.length === 0;
  // In a named session the id is enough, because Claude Code adds defaults to the arguments of past calls.
  const isSameCall = (call: (typeof calls)[number], { id, callHash }: CallRecord): boolean =>
    call.id ? id === call.id && (isNamed || callHash === call.callHash) : callHash === call.callHash;
  return ({ sentCalls }) => calls.every((call) => sentCalls.some((each) => isSameCall(call, each)));
}

export class Conversations {
  private readonly open = new RecentMap<string, Conversation>(KEPT_CONVERSATIONS);
  private readonly recordsByHistory = new RecentMap<Hash, ReplyRecord[]>(KEPT_HISTORIES);

  /** Caches replayed histories, since a resent request or a batch with one prefix brings the same one many times. */
  private readonly replays = new RecentMap<Hash, Promise<[Conversation, Store]>>(KEPT_REPLAYS);

  constructor(
    private readonly sessionFor: (id: string, isRemote: boolean, store: Store) => StoredSession,
    private readonly host: ProxiedHost | undefined,
  ) {}

  /** Finds or starts a request's conversation, and reports the new results to its session. */
  async locate(history: readonly HistoryEntry[], client: Client, turn: Turn): Promise<Position> {
    const { name, isRemote, earlier } = client;
    const isNamed = name !== undefined;
    const seed = Bun.hash(JSON.stringify([name, isRemote, earlier?.id]));
    const hashes = hashesOf(history, seed, isNamed);
    const [saved, start] = earlier ? [earlier.saved, 0] : this.latestRecord(history, [seed, ...hashes], isNamed);
    if (saved) saved.isContinued = true;
    const known = this.open.get(saved?.conversation ?? "");
    const firstUnread = known?.lastResultHash === undefined ? 0 : hashes.indexOf(known.lastResultHash) + 1;
    const results = { history, hashes, from: 0, sentCalls: [], earlierPrompts: earlier?.saved?.prompts ?? 0 };
    const position = { hashes, key: hashes.at(-1) ?? seed, earlierPrompts: results.earlierPrompts };
    // The conversation goes on unless its session has seen a result that this history lacks.
    if (saved && known && (known.lastResultHash === saved.lastResultHash || firstUnread > 0)) {
      this.open.set(saved.conversation, known); // Marks it as recently used.
      const sentCalls = firstUnread <= start ? saved.sentCalls : [];
      await known.readResults({ ...results, from: Math.max(start, firstUnread), sentCalls }, turn, this.host);
      return { ...position, id: saved.conversation, conversation: known };
    }

    // The history is new to us or has branched off, so a new session replays all of it.
    const id = randomUUID();
    const session = createHmac("sha256", RUN_KEY)
      .update(name ?? id)
      .digest("hex")
      .slice(0, 32);
    const exactHashes = isNamed ? hashesOf(history, seed, false) : hashes;
    const cacheKey = Bun.hash(`${turn.origin.model}`, exactHashes.at(-1));
    const replay = this.replays.get(cacheKey) ?? this.replay(results, session, isRemote, turn);
    this.replays.set(cacheKey, replay);
    const [replayed, store] = await replay;
    const conversation = new Conversation(this.sessionFor(session, isRemote, new LayeredStore(store)), replayed, known);
    this.open.set(id, conversation);
    return { ...position, id, conversation };
  }

  add(key: Hash, saved: ReplyRecord): void {
    const records = this.recordsByHistory.get(key) ?? [];
    if (records.push(saved) > KEPT_CONVERSATIONS) records.shift();
    this.recordsByHistory.set(key, records);
  }

  private async replay(results: NewResults, id: string, isRemote: boolean, turn: Turn): Promise<[Conversation, Store]> {
    const store = new MemoryStore();
    const conversation = new Conversation(this.sessionFor(id, isRemote, store));
    await conversation.readResults(results, turn, this.host);
    return [conversation, store];
  }

  /** The record of the latest known reply in a history, and its index. `before` has the hash of the history before each entry. */
  private latestRecord(
    history: readonly HistoryEntry[],
    before: Hash[],
    isNamed: boolean,
  ): [ReplyRecord | undefined, number] {
    for (let at = history.length - 1; at >= 0; at--) {
      const candidates =
        isAssistant(history[at]) && !isAssistant(history[at - 1]) && this.recordsByHistory.get(before[at] as Hash);
      const records = candidates ? candidates.filter(matcherFor(history, at, isNamed)) : [];
      if (records.length === 0) continue;
      const uncontinued = records.filter(({ isContinued }) => !isContinued);
      // If two conversations match but got different repairs, a new one is started, so that notes are not mixed up.
      if (uncontinued.some(({ decisionsHash }) => decisionsHash !== uncontinued[0]?.decisionsHash)) break;
      const isOnThisBranch = ({ conversation }: ReplyRecord): boolean =>
        before.includes(this.open.get(conversation)?.lastResultHash ?? -1);
      return [uncontinued.at(-1) ?? records.findLast(isOnThisBranch) ?? records.at(-1), at];
    }
    return [undefined, 0];
  }
}
