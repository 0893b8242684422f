// The shape of a request's history: whose turn each entry is, what answers what, and digests to know it again by.

import type { CallEntry, HistoryEntry } from "../../formats/format.ts";
import { identityOf } from "../../session/checker.ts";
import { contentText } from "../../util/values.ts";

/** Stands for a history up to one of its entries. */
export type Digest = bigint | number;

export const isModels = (entry: HistoryEntry | undefined): boolean =>
  entry?.kind === "reply" || entry?.kind === "call" || entry?.kind === "reference";

/** Providers stream nothing for a call without arguments, and clients keep that as `{}`. */
export function identityDigest({ tool, arguments: text }: Pick<CallEntry, "tool" | "arguments">): Digest {
  return Bun.hash(identityOf({ tool, arguments: text || "{}" }));
}

/** The call that each result answers. Providers reuse ids, and Ollama has none, so the order counts too. */
export function callsByResult(history: readonly HistoryEntry[]): Map<HistoryEntry, CallEntry> {
  const pairs = new Map<HistoryEntry, CallEntry>();
  const latest = new Map<string, CallEntry>();
  let [reply, answered]: [CallEntry[], number] = [[], 0];
  for (const [at, entry] of history.entries()) {
    if (isModels(entry) && !isModels(history[at - 1])) [reply, answered] = [[], 0];
    if (entry.kind === "call") {
      latest.set(entry.id, entry);
      reply.push(entry);
    }
    if (entry.kind !== "result") continue;
    const inOrder = reply[answered++];
    const call = entry.id === "" || inOrder?.id === entry.id ? inOrder : latest.get(entry.id);
    if (call) pairs.set(entry, call);
  }
  return pairs;
}

/** Hosts put reminders and images into user messages too, but only the person speaks after a reply that has no call. */
export function isPrompt(history: readonly HistoryEntry[], at: number): boolean {
  return history[at]?.kind === "user" && (at === 0 || isModels(history[at - 1]));
}

/** Agents that name their session also shorten old results and move their reminders, so less of theirs counts. */
function textFor(entry: HistoryEntry, isFirst: boolean, isNamed: boolean): string | undefined {
  if (entry.kind === "reply") return undefined;
  if (entry.kind === "user") return isNamed && !isFirst ? undefined : contentText(entry.content);
  if (entry.kind === "call") return `${entry.id}\n${entry.tool}\n${entry.arguments}`;
  return entry.kind === "result" && !isNamed ? contentText(entry.content) : entry.id;
}

export function digestsOf(history: readonly HistoryEntry[], seed: Digest, isNamed: boolean): Digest[] {
  let digest = seed;
  return history.map((entry, at) => {
    const text = textFor(entry, at === 0, isNamed);
    if (text !== undefined) digest = Bun.hash(text, digest);
    return digest;
  });
}
