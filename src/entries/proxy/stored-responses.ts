// With the Responses API, the provider can store a conversation, and a request then only names it. The stored copy is
// what the model wrote, without our changes. So requests are corrected: they must not answer a call that we recovered
// from text, and must answer each call that we blocked or left out.

import { PREFIX } from "../../engine/notes/wording.ts";
import type { HistoryEntry, ResultEntry } from "../../formats/format.ts";
import type { HttpAttempt } from "../../formats/http-retry.ts";
import { type EventData, insert, type JsonEdit, recordsIn, setTo } from "../../formats/json.ts";
import {
  isClientCall,
  isOurItemId,
  OUR_ITEM_MARK,
  outputItem,
  outputsOfCopies,
  userItem,
} from "../../formats/responses/items.ts";
import { NOT_RUN } from "../../formats/retry.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { listOf, textOf } from "../../util/values.ts";
import type { ReplyRecord } from "./conversations.ts";
import { callsByResult } from "./history.ts";

/** What we must know when a request names a stored response. */
export interface StoredResponse {
  saved: ReplyRecord;
  /** The provider's id for the last of the replies that were joined into this response. */
  id: unknown;
  /** The calls that were recovered from its text. */
  addedIds: unknown[];
  /** The results of the calls that we blocked or left out, which the provider still expects. */
  missingResults: EventData[];
  seen: SeenTexts;
}

/** The user messages and results of one request, linked to those before it. `texts` is missing if unseen or evicted. */
export interface SeenTexts {
  texts: string[] | undefined;
  earlier: SeenTexts | undefined;
}

const KEPT_RESPONSES = 20_000;
const KEPT_CHARACTERS = 16_000_000;

/** Marks the call ids that we generate, so that even a restarted proxy knows them. Ids in a model's own form stay. */
const OUR_CALL_PREFIX = "call_tr_";
export const markId = (id: string): string => id.replace(/^call(?=\w{10})/, OUR_CALL_PREFIX);

const RESULT_INTRO = `${PREFIX} The call in your last reply ran. Its result follows.`;
/** OpenAI's wording. A refusal in other words goes to the client. */
const MISSING_RESULT = /No tool output found for (function|custom tool) call ([\w.:-]*\w)/;

export function textsUpTo(seen: SeenTexts): string[] | undefined {
  const all: string[][] = [];
  for (let each: SeenTexts | undefined = seen; each; each = each.earlier) {
    if (!each.texts) return undefined;
    all.push(each.texts);
  }
  return all.flat();
}

export class StoredResponses {
  private readonly byName = new RecentMap<unknown, StoredResponse>(KEPT_RESPONSES);
  private readonly sizes = new Map<SeenTexts, number>();
  private characters = 0;

  get(name: string | undefined): StoredResponse | undefined {
    return name === undefined ? undefined : this.byName.get(name);
  }

  /** The response is also saved under the first reply's id, since that is the only id which a streaming client sees. */
  add(attempts: readonly HttpAttempt[], saved: ReplyRecord, seen: SeenTexts, conversation: string | undefined): void {
    const last = attempts.at(-1) as HttpAttempt;
    const { reply, blockedCalls } = last;
    const calls = recordsIn(reply.output).filter(isClientCall);
    const unanswered = blockedCalls.size > 0 ? calls.filter(({ id }) => !isOurItemId(id)) : [];
    const response = {
      saved,
      seen,
      id: reply.id,
      addedIds: calls.filter(({ id }) => isOurItemId(id)).map((call) => call.call_id),
      missingResults: [
        ...unanswered.map((call) => outputItem(call, last.resultOf(String(call.call_id)))),
        ...outputsOfCopies(last),
      ],
    };
    for (const name of [conversation, attempts[0]?.reply.id, reply.id]) if (name) this.byName.set(name, response);
    this.evictOldTexts(seen);
  }

  /** Counts these texts, and drops the oldest ones once the limit is passed. */
  private evictOldTexts(seen: SeenTexts): void {
    const size = (seen.texts ?? []).reduce((sum, text) => sum + text.length, 100);
    this.sizes.set(seen, size);
    this.characters += size;
    for (const [oldest, oldestSize] of this.sizes) {
      if (this.characters <= KEPT_CHARACTERS) break;
      Object.assign(oldest, { texts: undefined, earlier: undefined });
      this.characters -= oldestSize;
      this.sizes.delete(oldest);
    }
  }
}

function prepend({ input }: EventData, items: EventData[]): JsonEdit[] {
  if (items.length === 0 || listOf(input).length > 0) return insert("before", ["input", 0], items);
  return [setTo(["input"], [...items, ...(textOf(input) ? [userItem(input)] : [])])];
}

/** Turns the result of a recovered call into a user message. Images and files stay as they are. */
export function asUserMessage(result: ResultEntry, content: unknown): JsonEdit {
  return result.asUserMessage(
    Array.isArray(content) ? [{ type: "input_text", text: RESULT_INTRO }, ...content] : `${RESULT_INTRO}\n${content}`,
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
  return new Set(resultsWithoutCall(history).filter(({ id }) => added.has(id) || id.startsWith(OUR_CALL_PREFIX)));
}

/** Removes references to our own items, names the provider's real response, and adds the results that it expects. */
export function editsForStored(body: EventData, history: readonly HistoryEntry[], stored?: StoredResponse): JsonEdit[] {
  const edits = history.flatMap((entry) => (entry.kind === "reference" && isOurItemId(entry.id) ? entry.remove() : []));
  if (!stored) return edits;
  const isRenamed = body.previous_response_id && body.previous_response_id !== stored.id;
  return [
    ...edits,
    ...(isRenamed ? [setTo(["previous_response_id"], stored.id)] : []),
    ...prepend(body, stored.missingResults),
  ];
}

/** Corrects a request for a response that another proxy changed, from what the provider's error says is wrong. */
export function editsAfterRefusal(refusal: string, body: EventData, history: readonly HistoryEntry[]): JsonEdit[] {
  const [, kind, id] = MISSING_RESULT.exec(refusal) ?? [];
  const type = `${kind?.replace(" ", "_")}_call`;
  if (id) return prepend(body, [outputItem({ type, call_id: id }, NOT_RUN)]);
  const words = new Set(refusal.match(/[\w.:-]*\w/g));
  return resultsWithoutCall(history).flatMap((each) => (words.has(each.id) ? asUserMessage(each, each.content) : []));
}
