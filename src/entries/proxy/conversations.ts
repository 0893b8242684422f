// Tells which conversation a request goes on with. A header cannot: many clients send none, and child agents share one.
// So each reply is filed under the history that led to it, and is found again where a later history holds both.
import { createHmac, randomBytes, randomUUID } from "node:crypto";
import type { HistoryEntry } from "../../formats/format.ts";
import type { Turn } from "../../session/turn.ts";
import { LayeredStore, MemoryStore, type Store } from "../../state/store.ts";
import { RecentMap } from "../../util/recent-map.ts";
import type { StoredSession } from "../stored-session.ts";
import { Conversation, type Issued, type NewResults } from "./conversation.ts";
import type { ProxiedHost } from "./proxied-host.ts";
import { type Digest, digestsOf, identityDigest, isModels } from "./turns.ts";

/** A reply that went out. */
export interface Step {
  conversation: string;
  /** How far the conversation had been followed. */
  followed: Digest | undefined;
  prompts: number;
  issued: Issued[];
  /** The digest of what was decided about those calls. */
  decided: Digest;
  /** A request has gone on from it. */
  isTaken?: boolean;
}

/** Where a request stands. */
export interface Position extends Pick<NewResults, "digests" | "earlierPrompts"> {
  id: string;
  conversation: Conversation;
  /** What the reply to it is filed under. */
  key: Digest;
}

export interface Client {
  /** The client's own name for its session. */
  name: string | undefined;
  isRemote: boolean;
  /** The response that the request names in place of its earlier turns, and its step if that is known. */
  earlier: { id: string; step: Step | undefined } | undefined;
}

const KEPT_CONVERSATIONS = 2000;
const KEPT_REPLAYS = 64;
const KEPT_HISTORIES = 20_000;

/** Keeps anyone from testing a guess at a session's name against the telemetry. */
const RUN_KEY = randomBytes(16);

/** Tells whether a step is the reply that begins at `start`. */
function matcherFor(history: readonly HistoryEntry[], start: number, isNamed: boolean): (step: Step) => boolean {
  let end = start;
  while (isModels(history[end])) end++;
  const reply = history.slice(start, end);
  const next = history[end];
  if (next?.kind === "result" && reply.some(({ kind }) => kind === "reference"))
    return ({ issued }) => issued.some(({ id }) => id === next.id);
  const calls = reply.flatMap((entry) =>
    entry.kind === "call" && !entry.opaque ? { id: entry.id, identity: identityDigest(entry) } : [],
  );
  if (calls.length === 0) return ({ issued }) => issued.length === 0;
  // Claude Code keeps a call with the defaults that it has filled in.
  const isIssued = (call: (typeof calls)[number], { id, identity }: Issued): boolean =>
    call.id ? id === call.id && (isNamed || identity === call.identity) : identity === call.identity;
  return ({ issued }) => calls.every((call) => issued.some((each) => isIssued(call, each)));
}

export class Conversations {
  private readonly open = new RecentMap<string, Conversation>(KEPT_CONVERSATIONS);
  private readonly steps = new RecentMap<Digest, Step[]>(KEPT_HISTORIES);

  /** Histories that came with no reply of ours in them, as a resent request or a batch with one prefix does many times. */
  private readonly replays = new RecentMap<Digest, Promise<[Conversation, Store]>>(KEPT_REPLAYS);

  constructor(
    private readonly sessionFor: (id: string, isRemote: boolean, store: Store) => StoredSession,
    private readonly host: ProxiedHost | undefined,
  ) {}

  /** Finds or opens a request's conversation, and has it take in the new results. */
  async enter(history: readonly HistoryEntry[], client: Client, turn: Turn): Promise<Position> {
    const { name, isRemote, earlier } = client;
    const seed = Bun.hash(JSON.stringify([name, isRemote, earlier?.id]));
    const digests = digestsOf(history, seed, name !== undefined);
    const [step, start] = earlier
      ? [earlier.step, 0]
      : this.latestStep(history, [seed, ...digests], name !== undefined);
    if (step) step.isTaken = true;
    const known = this.open.get(step?.conversation ?? "");
    const reached = known?.followed === undefined ? 0 : digests.indexOf(known.followed) + 1;
    const results = { history, digests, from: 0, issued: [], earlierPrompts: earlier?.step?.prompts ?? 0 };
    const position = { digests, key: digests.at(-1) ?? seed, earlierPrompts: results.earlierPrompts };
    if (step && known && (known.followed === step.followed || reached > 0)) {
      this.open.set(step.conversation, known);
      const issued = reached <= start ? step.issued : [];
      await known.follow({ ...results, from: Math.max(start, reached), issued }, turn, this.host);
      return { ...position, id: step.conversation, conversation: known };
    }

    const id = randomUUID();
    const session = createHmac("sha256", RUN_KEY)
      .update(name ?? id)
      .digest("hex")
      .slice(0, 32);
    const exact = Bun.hash(
      `${turn.origin.model}`,
      (name === undefined ? digests : digestsOf(history, seed, false)).at(-1),
    );
    const replay = this.replays.get(exact) ?? this.replay(results, session, isRemote, turn);
    this.replays.set(exact, replay);
    const [replayed, store] = await replay;
    const conversation = new Conversation(this.sessionFor(session, isRemote, new LayeredStore(store)), replayed, known);
    this.open.set(id, conversation);
    return { ...position, id, conversation };
  }

  add(key: Digest, step: Step): void {
    const steps = this.steps.get(key) ?? [];
    if (steps.push(step) > KEPT_CONVERSATIONS) steps.shift();
    this.steps.set(key, steps);
  }

  private async replay(results: NewResults, id: string, isRemote: boolean, turn: Turn): Promise<[Conversation, Store]> {
    const store = new MemoryStore();
    const conversation = new Conversation(this.sessionFor(id, isRemote, store));
    await conversation.follow(results, turn, this.host);
    return [conversation, store];
  }

  /** `before` holds the digest of the history before each entry. */
  private latestStep(history: readonly HistoryEntry[], before: Digest[], isNamed: boolean): [Step | undefined, number] {
    for (let at = history.length - 1; at >= 0; at--) {
      const filed = isModels(history[at]) && !isModels(history[at - 1]) && this.steps.get(before[at] as Digest);
      const steps = filed ? filed.filter(matcherFor(history, at, isNamed)) : [];
      if (steps.length === 0) continue;
      const fresh = steps.filter(({ isTaken }) => !isTaken);
      // Of twins that look the same to their clients, but were told apart by a repair, neither may get the other's note.
      if (fresh.some(({ decided }) => decided !== fresh[0]?.decided)) break;
      const isOnTheWay = ({ conversation }: Step): boolean =>
        before.includes(this.open.get(conversation)?.followed ?? -1);
      return [fresh.at(-1) ?? steps.findLast(isOnTheWay) ?? steps.at(-1), at];
    }
    return [undefined, 0];
  }
}
