// Tells which conversation a request goes on with. A header cannot: many clients send none, and child agents share one.
// So each reply is filed under the history that led to it, and is found again where a later history holds both.
import { createHmac, randomBytes, randomUUID } from "node:crypto";
import type { StoredSession } from "../../session/stored-session.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { contentText } from "../../util/values.ts";
import type { PastEntry } from "../formats/format.ts";
import { Conversation, type Digest, type Issued, identityDigest, isModels, type NewResults } from "./conversation.ts";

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
export interface Position extends NewResults {
  id: string;
  conversation: Conversation;
  /** What the reply to it is filed under. */
  key: Digest;
}

export interface Client {
  /** The client's own name for its session. */
  name: string | undefined;
  isRemote: boolean;
}

const KEPT_CONVERSATIONS = 2000;
const KEPT_HISTORIES = 20_000;

/** Keeps anyone from testing a guess at a session's name against the telemetry. */
const RUN_KEY = randomBytes(16);

/** Agents that name their session also shorten old results and move their reminders, so less of theirs counts. */
function textFor(entry: PastEntry, isFirst: boolean, isNamed: boolean): string | undefined {
  if (entry.kind === "reply") return undefined;
  if (entry.kind === "user") return isNamed && !isFirst ? undefined : contentText(entry.content);
  if (entry.kind === "call") return `${entry.id}\n${entry.tool}\n${entry.arguments}`;
  return entry.kind === "result" && !isNamed ? contentText(entry.content) : entry.id;
}

function digestsOf(history: readonly PastEntry[], seed: Digest, isNamed: boolean): Digest[] {
  let digest = seed;
  return history.map((entry, at) => {
    const text = textFor(entry, at === 0, isNamed);
    if (text !== undefined) digest = Bun.hash(text, digest);
    return digest;
  });
}

/** Tells whether a step is the reply that begins at `start`. */
function matcherFor(history: readonly PastEntry[], start: number, isNamed: boolean): (step: Step) => boolean {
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

  constructor(private readonly sessionFor: (id: string, isRemote: boolean) => StoredSession) {}

  /** `stored` is for a request that names an earlier response, whose step may be known. */
  find(history: readonly PastEntry[], client: Client, stored?: { id: string; step: Step | undefined }): Position {
    const isNamed = client.name !== undefined;
    const seed = Bun.hash(JSON.stringify([client.name, client.isRemote, stored?.id]));
    const digests = digestsOf(history, seed, isNamed);
    const [step, start] = stored ? [stored.step, 0] : this.latestStep(history, [seed, ...digests], isNamed);
    const known = this.open.get(step?.conversation ?? "");
    const reached = known?.followed === undefined ? 0 : digests.indexOf(known.followed) + 1;
    const goesOn = step && known && (known.followed === step.followed || reached > 0);
    const id = goesOn ? step.conversation : randomUUID();
    const sessionId = (): string =>
      createHmac("sha256", RUN_KEY)
        .update(client.name ?? id)
        .digest("hex")
        .slice(0, 32);
    const conversation = goesOn ? known : new Conversation(this.sessionFor(sessionId(), client.isRemote), known);
    this.open.set(id, conversation);
    if (step) step.isTaken = true;
    return {
      id,
      conversation,
      key: digests.at(-1) ?? seed,
      history,
      digests,
      from: goesOn ? Math.max(start, reached) : 0,
      issued: goesOn && reached <= start ? step.issued : [],
      earlierPrompts: stored?.step?.prompts ?? 0,
    };
  }

  add(key: Digest, step: Step): void {
    this.steps.set(key, [...(this.steps.get(key) ?? []).slice(1 - KEPT_CONVERSATIONS), step]);
  }

  /** `before` holds the digest of the history before each entry. */
  private latestStep(history: readonly PastEntry[], before: Digest[], isNamed: boolean): [Step | undefined, number] {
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
