import type { CallEntry, HistoryEntry, ResultEntry } from "../../formats/format.ts";
import type { Turn } from "../../session/turn.ts";
import { contentText } from "../../util/values.ts";
import type { StoredSession } from "../stored-session.ts";
import type { ProxiedHost } from "./proxied-host.ts";
import { callsByResult, type Digest, identityDigest, isModels, isPrompt } from "./turns.ts";

/** What is kept of a call that went out, until its result comes. */
export interface Issued {
  id: string;
  /** The digest of its name and arguments. */
  identity: Digest;
  ticket: string | undefined;
  /** It had a fault, or its result may get a note for another reason. */
  awaitsResult: boolean;
}

const FAILURE_OPENING = /^\W*(error|failed|could not|file not found)\b/i;
/** Asked only about a call that is known not to fit its schema, so a loose test is seldom wrong. */
const FAILURE_WORDS =
  /error|\b(err|fail(s|ed|ure)?|invalid|must|required|missing|unknown|unsupported|unrecognized|not found|cannot)\b/i;
const FAILURE_WORDS_WITHIN = 300;

/** The part of a request's history that a conversation has yet to take in. */
export interface NewResults {
  history: readonly HistoryEntry[];
  digests: readonly Digest[];
  from: number;
  /** The calls of the reply that it goes on from. */
  issued: readonly Issued[];
  /** The user's messages before this history, where the provider keeps those. */
  earlierPrompts: number;
}

/** One line of turns, with a session of its own. */
export class Conversation {
  /** The history up to the latest result that it has taken in. */
  followed: Digest | undefined;
  /** The ids of the items that went out, which a Responses client may send in their place. */
  readonly itemIds: Set<unknown>;
  /**
   * By the history up to their result. A client does not keep them, so they are added to every later request, always in
   * the same words. They can quote arguments, and so are never written to disk.
   */
  readonly notes: Map<Digest, string>;

  /** It begins where the first of its sources stands, with the notes of all. */
  constructor(
    readonly session: StoredSession,
    ...sources: (Conversation | undefined)[]
  ) {
    this.followed = sources[0]?.followed;
    this.itemIds = new Set(sources.flatMap((source) => [...(source?.itemIds ?? [])]));
    this.notes = new Map(sources.flatMap((source) => [...(source?.notes ?? [])]));
  }

  /** Hands the session each new result: by its ticket if this proxy decided the call, and else with the call. */
  async follow(results: NewResults, turn: Turn, host: ProxiedHost | undefined): Promise<void> {
    const { history, digests, from } = results;
    const calls = callsByResult(history);
    const issued = [...results.issued];
    const lastReply = history.findLastIndex(isModels);
    this.followed = digests[history.findLastIndex(({ kind }) => kind === "result")] ?? this.followed;
    // What came before the last reply was recorded when it happened.
    const replayed = { ...turn, settings: { ...turn.settings, telemetry: false } };
    let prompts = results.earlierPrompts;
    for (const [at, entry] of history.entries()) {
      if (isPrompt(history, at)) prompts++;
      if (at < from || entry.kind !== "result") continue;
      const call = calls.get(entry);
      const own = takeIssued(issued, entry, call);
      const past = call && { tool: call.tool, arguments: call.arguments };
      const then = { ...(at > lastReply ? turn : replayed), ids: { prompt: String(prompts) } };
      const finished = own?.ticket ? { ticket: own.ticket } : past && { call: past, turn: then };
      if (!finished) continue;
      const text = contentText(entry.content);
      const words = own?.awaitsResult ? FAILURE_WORDS : FAILURE_OPENING;
      const failed = entry.failed ?? host?.hasFailed?.(text) ?? words.test(text.slice(0, FAILURE_WORDS_WITHIN));
      const { note } = await this.session.afterCall(finished, { text, failed });
      const digest = digests[at] as Digest;
      if (note && !this.notes.has(digest)) this.notes.set(digest, note);
    }
    await this.session.save();
  }
}

function takeIssued(issued: Issued[], result: ResultEntry, call: CallEntry | undefined): Issued | undefined {
  const at = issued.findIndex(({ id, identity }) =>
    result.id ? id === result.id : call && identity === identityDigest(call),
  );
  return at < 0 ? undefined : issued.splice(at, 1)[0];
}
