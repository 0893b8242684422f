// How the reports count, list and describe what happens in a session apart from its calls.
// A new kind of event needs its counts in `EVENT_COUNTS`, and an entry in `EVENT_KINDS`.
import type { SessionEvent } from "../state/telemetry/record.ts";
import { counted, percent, whole } from "./print/wording.ts";
import type { EventCounts, EventFigures } from "./report.ts";

/** `error` is a failure of ours, which `doctor` shows. */
export type CountedEvent = Exclude<SessionEvent, { event: "error" }>;

interface EventKind<Event> {
  count(counts: EventCounts, event: Event): void;
  /** Its name in a line of `log`, and what happened. A nudge has `hadCall` once its reply has been seen. */
  logCells?(event: Event & { hadCall?: boolean }): [name: string, whatHappened: string];
  /** What the report says, if there was such an event. */
  sentence?(figures: EventFigures): string | false;
  /** Headings in the table of events. */
  columns?: Partial<Record<keyof EventFigures, string>>;
}

/** A loop is recorded at its third round, and again each time that the number of rounds doubles. */
const ROUNDS_AT_SECOND_RECORD = 6;

const EVENT_KINDS: { [Event in CountedEvent as Event["event"]]: EventKind<Event> } = {
  stall: {
    count(counts, { action }) {
      counts.stalls++;
      if (action === "nudged") counts.nudges++;
    },
    logCells({ kind, action, hadCall }) {
      const followed = hadCall === undefined ? "" : `, and ${hadCall ? "a" : "no"} call followed`;
      return [`stall (${kind})`, action === "nudged" ? `nudged${followed}` : "not nudged"];
    },
    sentence({ stalls, stallRate, nudges, callsAfterNudge, nudgeSuccessRate }) {
      const rate = stallRate === null ? "" : ` (${percent(stallRate)} of calls and stalls)`;
      const nudged = `${whole(nudges)} nudged, a call followed ${whole(callsAfterNudge)}`;
      const result = nudgeSuccessRate === null ? "none was nudged" : `${nudged} (${percent(nudgeSuccessRate)})`;
      return stalls > 0 && `Stalls: ${whole(stalls)}${rate}; ${result}`;
    },
    columns: { stalls: "Stalls", stallRate: "Stall rate", nudges: "Nudged", nudgeSuccessRate: "Nudge worked" },
  },
  "after-nudge": {
    count(counts, { hadCall }) {
      if (hadCall) counts.callsAfterNudge++;
    },
  },
  loop: {
    count(counts, { repeats }) {
      if (repeats < ROUNDS_AT_SECOND_RECORD) counts.loops++;
    },
    logCells: ({ length, repeats, action }) => [
      `loop (${length > 1 ? `${length} calls, ` : ""}${repeats} times)`,
      action === "noted" ? "the model was told" : "only recorded",
    ],
    sentence: ({ loops }) =>
      loops > 0 && `Loops: ${whole(loops)}, in which the same calls gave the same results 3 times`,
    columns: { loops: "Loops" },
  },
  copies: {
    count(counts) {
      counts.copiedCalls++;
    },
    logCells: ({ count, action }) => [
      `copies (${count} times)`,
      action === "dropped" ? "one went on" : "only recorded",
    ],
    sentence: ({ copiedCalls }) =>
      copiedCalls > 0 && `Copied calls: ${whole(copiedCalls)}, each of which came several times in one reply`,
  },
  retry: {
    count(counts, { inputTokens, outputTokens }) {
      counts.extraRequests++;
      counts.extraInputTokens += inputTokens ?? 0;
      counts.extraOutputTokens += outputTokens ?? 0;
    },
    logCells: ({ inputTokens = "?", outputTokens = "?" }) => [
      "extra request",
      `the proxy asked again; ${inputTokens} tokens in, ${outputTokens} out`,
    ],
    sentence({ extraRequests, extraInputTokens: input, extraOutputTokens: output }) {
      const tokens =
        input + output === 0 ? "no tokens were reported" : `${counted(input, "token")} in, ${whole(output)} out`;
      return extraRequests > 0 && `Extra requests by the proxy: ${whole(extraRequests)}; ${tokens}`;
    },
    columns: { extraRequests: "Extra requests" },
  },
};

export const eventKindOf = ({ event }: CountedEvent): EventKind<CountedEvent> => EVENT_KINDS[event];

export const EVENT_COLUMNS = Object.values(EVENT_KINDS).flatMap(
  ({ columns = {} }) => Object.entries(columns) as [keyof EventFigures, string][],
);

export function eventSentences(figures: EventFigures): string[] {
  return Object.values(EVENT_KINDS).flatMap(({ sentence }) => sentence?.(figures) || []);
}

/** Replies are not recorded, so a stall is weighed against the `calls` that the model made instead, if they are known. */
export function withRates(counts: EventCounts, calls: number | undefined): EventFigures {
  const { stalls, nudges, callsAfterNudge } = counts;
  return {
    ...counts,
    stallRate: calls === undefined ? null : stalls / (calls + stalls || 1),
    // A filter by time may keep the reply to a nudge, and leave out the nudge.
    nudgeSuccessRate: nudges === 0 ? null : Math.min(1, callsAfterNudge / nudges),
  };
}
