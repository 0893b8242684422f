// The Responses API can keep a conversation itself, as the model wrote it. A request then names its earlier part, and
// must not answer a call that only we made, nor leave unanswered one that we stopped.
import { PREFIX } from "../../engine/fates.ts";
import type { HistoryEntry, ResultEntry } from "../../formats/format.ts";
import { recordsIn } from "../../formats/format.ts";
import type { HttpAttempt } from "../../formats/http-retry.ts";
import type { EventData } from "../../formats/json.ts";
import { insert, type JsonEdit, setTo } from "../../formats/json.ts";
import { isClientCall, isOurItemId, OUR_ITEM_MARK, outputItem, userItem } from "../../formats/responses/items.ts";
import { NOT_RUN } from "../../formats/retry.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { listOf, textOf } from "../../util/values.ts";
import type { Step } from "./conversations.ts";
import { callsByResult } from "./turns.ts";

/** What a request that names a response has to know of it. */
export interface StoredResponse {
  step: Step;
  /** The provider's id for the last of the replies that made it. */
  id: unknown;
  /** The calls that were recovered from its text. */
  addedIds: unknown[];
  /** The results of the calls that were stopped, which the provider still waits for. */
  owed: EventData[];
  shown: Shown;
}

/** The user messages and results up to a response. `texts` is missing where they were not seen, or not kept. */
export interface Shown {
  texts: string[] | undefined;
  earlier: Shown | undefined;
}

const KEPT_RESPONSES = 20_000;
const KEPT_CHARACTERS = 16_000_000;

/** An id in no model's particular form says that we made it, also to a proxy that has just started. */
const OUR_CALL = "call_tr_";
export const markId = (id: string): string => id.replace(/^call(?=\w{10})/, OUR_CALL);

const RAN = `${PREFIX} The call in your last reply ran. Its result follows.`;
const OWED = /No tool output found for (function|custom tool) call ([\w.:-]*\w)/;

export function textsUpTo(shown: Shown): string[] | undefined {
  const all: string[][] = [];
  for (let each: Shown | undefined = shown; each; each = each.earlier) {
    if (!each.texts) return undefined;
    all.push(each.texts);
  }
  return all.flat();
}

export class StoredResponses {
  private readonly byName = new RecentMap<unknown, StoredResponse>(KEPT_RESPONSES);
  private readonly sizes = new Map<Shown, number>();
  private characters = 0;

  get(name: string | undefined): StoredResponse | undefined {
    return name === undefined ? undefined : this.byName.get(name);
  }

  /** It is filed under the first reply's id too, which a stream keeps to its end. */
  add(attempts: readonly HttpAttempt[], step: Step, shown: Shown, conversation: string | undefined): void {
    const last = attempts.at(-1) as HttpAttempt;
    const { reply, blockedCalls } = last;
    const calls = recordsIn(reply.output).filter(isClientCall);
    const unanswered = blockedCalls.size > 0 ? calls.filter(({ id }) => !isOurItemId(id)) : [];
    const response = {
      step,
      shown,
      id: reply.id,
      addedIds: calls.filter(({ id }) => isOurItemId(id)).map((call) => call.call_id),
      owed: unanswered.map((call) => outputItem(call, last.resultOf(String(call.call_id)))),
    };
    for (const name of [conversation, attempts[0]?.reply.id, reply.id]) if (name) this.byName.set(name, response);
    this.keep(shown);
  }

  private keep(shown: Shown): void {
    const size = (shown.texts ?? []).reduce((sum, text) => sum + text.length, 100);
    this.sizes.set(shown, size);
    this.characters += size;
    for (const [oldest, its] of this.sizes) {
      if (this.characters <= KEPT_CHARACTERS) break;
      Object.assign(oldest, { texts: undefined, earlier: undefined });
      this.characters -= its;
      this.sizes.delete(oldest);
    }
  }
}

function prepend({ input }: EventData, items: EventData[]): JsonEdit[] {
  if (items.length === 0 || listOf(input).length > 0) return insert("before", ["input", 0], items);
  return [setTo(["input"], [...items, ...(textOf(input) ? [userItem(input)] : [])])];
}

/** Images and files stay as they are. */
export function asUserMessage(result: ResultEntry, content: unknown): JsonEdit {
  return result.asUserMessage(
    Array.isArray(content) ? [{ type: "input_text", text: RAN }, ...content] : `${RAN}\n${content}`,
  );
}

function resultsWithoutCall(history: readonly HistoryEntry[]): ResultEntry[] {
  const calls = callsByResult(history);
  return history.filter((entry): entry is ResultEntry => entry.kind === "result" && !calls.has(entry));
}

/** The results of calls that the provider never made. */
export function resultsOfAddedCalls(history: readonly HistoryEntry[], stored?: StoredResponse): Set<HistoryEntry> {
  const referenced = history.map((entry) => entry.kind === "reference" && entry.id.split(`_${OUR_ITEM_MARK}`)[1]);
  const added = new Set([...referenced, ...(stored?.addedIds ?? [])]);
  return new Set(resultsWithoutCall(history).filter(({ id }) => added.has(id) || id.startsWith(OUR_CALL)));
}

export function editsForStored(body: EventData, history: readonly HistoryEntry[], stored?: StoredResponse): JsonEdit[] {
  const edits = history.flatMap((entry) => (entry.kind === "reference" && isOurItemId(entry.id) ? entry.remove() : []));
  if (!stored) return edits;
  const isRenamed = body.previous_response_id && body.previous_response_id !== stored.id;
  // A response can be gone on from many times, but a conversation only once.
  const owed = body.conversation ? stored.owed.splice(0) : stored.owed;
  return [...edits, ...(isRenamed ? [setTo(["previous_response_id"], stored.id)] : []), ...prepend(body, owed)];
}

/** For a response that this proxy does not know: the provider's refusal tells what another one did to it. */
export function editsAfterRefusal(refusal: string, body: EventData, history: readonly HistoryEntry[]): JsonEdit[] {
  const [, kind, id] = OWED.exec(refusal) ?? [];
  const type = `${kind?.replace(" ", "_")}_call`;
  if (id) return prepend(body, [outputItem({ type, call_id: id }, NOT_RUN)]);
  const words = new Set(refusal.match(/[\w.:-]*\w/g));
  return resultsWithoutCall(history).flatMap((each) => (words.has(each.id) ? asUserMessage(each, each.content) : []));
}
