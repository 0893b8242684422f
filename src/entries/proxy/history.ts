// Helpers for a request's history: who wrote each entry, which call a result answers, and hashes to recognise it by.

import { identityOf } from "../../engine/types.ts";
import { textIn } from "../../formats/fields.ts";
import type { CallEntry, HistoryEntry } from "../../formats/format.ts";
import type { ModelRequest } from "../../formats/request.ts";
import type { OfferedTool } from "../../session/turn.ts";
import { contentText } from "../../util/values.ts";
import type { ProxiedHost } from "./proxied-host.ts";

/** The hash of a call, or of a history up to one of its entries. */
export type Hash = bigint | number;

export const isAssistant = (entry: HistoryEntry | undefined): boolean =>
  entry?.kind === "reply" || entry?.kind === "call" || entry?.kind === "reference";

/** Providers stream nothing for a call without arguments, and clients keep that as `{}`. */
export function hashOfCall({ tool, arguments: text }: Pick<CallEntry, "tool" | "arguments">): Hash {
  return Bun.hash(identityOf({ tool, arguments: text || "{}" }));
}

/** The call that each result answers. Providers reuse ids, and Ollama has none, so the order counts too. */
export function callsByResult(history: readonly HistoryEntry[]): Map<HistoryEntry, CallEntry> {
  const pairs = new Map<HistoryEntry, CallEntry>();
  const latest = new Map<string, CallEntry>();
  let [reply, answered]: [CallEntry[], number] = [[], 0];
  for (const [at, entry] of history.entries()) {
    if (isAssistant(entry) && !isAssistant(history[at - 1])) [reply, answered] = [[], 0];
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

/**
 * Whether an entry is a prompt that the user typed. Hosts also add user messages with reminders or images, but those
 * follow a result or another user message.
 */
export function isPrompt(history: readonly HistoryEntry[], at: number): boolean {
  return history[at]?.kind === "user" && (at === 0 || isAssistant(history[at - 1]));
}

/**
 * Agents that name their session also shorten old results and move their reminders, so those are not hashed for them.
 */
function textToHash(entry: HistoryEntry, isFirst: boolean, isNamed: boolean): string | undefined {
  if (entry.kind === "reply") return undefined;
  if (entry.kind === "user") return isNamed && !isFirst ? undefined : contentText(entry.content);
  if (entry.kind === "call") return `${entry.id}\n${entry.tool}\n${entry.arguments}`;
  return entry.kind === "result" && !isNamed ? contentText(entry.content) : entry.id;
}

/** For each entry, the hash of the history up to it. `isNamed`: the client sent a session header. */
export function hashesOf(history: readonly HistoryEntry[], seed: Hash, isNamed: boolean): Hash[] {
  let hash = seed;
  return history.map((entry, at) => {
    const text = textToHash(entry, at === 0, isNamed);
    if (text !== undefined) hash = Bun.hash(text, hash);
    return hash;
  });
}

/** The tools that a host runs although the request does not list them. */
export function unlistedToolsIn({ history, tools }: ModelRequest, host: ProxiedHost | undefined): OfferedTool[] {
  const named = host?.unlistedTools?.({
    userTexts: () => history.flatMap((entry) => (entry.kind === "user" ? textIn(entry.content) : [])),
    resultsOf(tool) {
      const toolsById = new Map<string, string>();
      return history.flatMap((entry) => {
        if (entry.kind === "call") toolsById.set(entry.id, entry.tool);
        return entry.kind === "result" && toolsById.get(entry.id) === tool ? textIn(entry.content) : [];
      });
    },
  });
  const listed = new Set(tools.map(({ name }) => name));
  return named?.filter(({ name }) => !listed.has(name)) ?? [];
}
