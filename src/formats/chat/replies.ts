import { dig, listOf } from "../../util/values.ts";
import { CHAT_EVENTS } from "../framing.ts";
import type { EventData } from "../json-body.ts";
import { type Assembly, type ReplyFormat, recordsIn } from "../replies.ts";
import { addPiece, addToMessages, joinMessages, piecesAfter, withText } from "./messages.ts";

const callsOf = (choice: unknown): EventData[] => recordsIn(dig(choice, "message", "tool_calls"));

function assemble(): Assembly {
  const choices = new Map<unknown, { index: unknown; message: EventData; finish_reason?: unknown }>();
  let head: EventData = {};
  let usage: unknown;
  /** Clients that ask for the usage may look for it only in an event with no choices, and others fail on one. */
  let isUsageApart = false;
  return {
    add({ choices: sent, usage: counted, id, object, created, model }) {
      if (listOf(sent).length > 0) head = { id, object, created, model };
      if (counted) [usage, isUsageApart] = [counted, listOf(sent).length === 0];
      for (const { index = 0, delta, finish_reason: reason } of recordsIn(sent)) {
        const choice = choices.get(index) ?? { index, message: {} };
        addPiece(choice.message, delta);
        choices.set(index, reason ? { ...choice, finish_reason: reason } : choice);
      }
    },
    whole: () => ({ ...head, choices: [...choices.values()], usage }),
    withoutEnding({ usage: _usage, ...event }) {
      const kept = recordsIn(event.choices).flatMap((choice) => {
        const { tool_calls: _calls, ...delta } = (choice.delta ?? {}) as EventData;
        return Object.values(delta).some(Boolean) ? { ...choice, delta, finish_reason: null } : [];
      });
      return kept.length > 0 || event.error ? [{ ...event, choices: kept }] : [];
    },
    endWith(joined) {
      const events: EventData[] = recordsIn(joined.choices).flatMap(({ index = 0, message, finish_reason }) => {
        const calls = callsOf({ message }).map((call, at) => ({ ...call, index: at }));
        const deltas = piecesAfter(choices.get(index)?.message, { ...(message as object), tool_calls: calls });
        const finish = { index, delta: {}, finish_reason: finish_reason ?? (calls.length > 0 ? "tool_calls" : "stop") };
        const pieces = deltas.map((delta) => ({ index, delta, finish_reason: null }));
        return [...pieces, finish].map((choice) => ({ ...head, choices: [choice] }));
      });
      if (isUsageApart) events.push({ ...head, choices: [] });
      return events.map((event, at) => (at === events.length - 1 ? { ...event, usage: joined.usage } : event));
    },
  };
}

export const chatReplies: ReplyFormat = {
  framing: CHAT_EVENTS,
  usage: { at: "usage", input: ["prompt_tokens"], output: "completion_tokens" },
  assemble,
  asText(reply, text, stopped) {
    const choices = recordsIn(reply.choices).map((choice, _at, all) => {
      const calls = callsOf(choice);
      if (all.length > 1 && !calls.some(({ id }) => stopped?.has(String(id)))) return choice;
      const isStopped = calls.length > 0 || choice.finish_reason === "tool_calls";
      return { ...choice, message: withText(choice.message, text), ...(isStopped && { finish_reason: "stop" }) };
    });
    return { ...reply, choices };
  },
  join(earlier, later) {
    const [[before], [after]] = [recordsIn(earlier.choices), recordsIn(later.choices)];
    return { ...later, choices: [{ ...after, message: joinMessages(before?.message, after?.message) }] };
  },
  sendBack(request, reply, { toCall, toText }) {
    const [choice] = recordsIn(reply.choices);
    const calls = callsOf(choice).map((call): EventData => ({ type: "function", ...call }));
    const results = calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content: toCall(String(id)) }));
    return addToMessages(request, { ...(choice?.message as object), tool_calls: calls }, results, toText);
  },
};
