// The relay's interfaces. A codec turns each event of its format into neutral parts, and writes changes back. Callbacks
// decide about calls and replies. This folder is bundled into plugins, so it uses no Node or Bun API.

import type { Call, CallWithId, ParseError, Reply } from "../engine/types.ts";
import type { CallDecision, ReplyDecision } from "../session/decision.ts";
import type { Origin } from "../session/turn.ts";
import { isRecord, textOf, unlessThrown } from "../util/values.ts";
import type { EventData } from "./json.ts";

/** Tells apart the blocks of one reply. Most formats have an index for this. */
export type BlockKey = string | number;

interface BasePart {
  /** Which of several alternative replies it belongs to, where a format has them. */
  choice?: number;
}

/** A piece of text or reasoning. When a leaked call is taken out, `text` is shortened before `write` sees it. */
export interface TextPart extends BasePart {
  kind: "text" | "reasoning";
  key: BlockKey;
  text: string;
}

/** A piece of a call. Pieces with one key are joined, and the first id and name among them count. */
export interface CallPart extends BasePart {
  kind: "call";
  key: BlockKey;
  id?: string | undefined;
  tool?: string | undefined;
  arguments: string;
  /** `arguments` takes the place of the pieces so far. */
  restarts?: boolean;
  /** The call is rewritten even if it is valid, because hosts would not join its pieces as the codec did. */
  irregular?: boolean;
  /** Marks a call that does not take JSON, such as one of a free-form tool. It is neither checked nor changed. */
  opaque?: boolean;
  /** Whether the call came as a free-form tool's or as a function's, in a format that has both. */
  freeForm?: boolean;
  /** Set for `write` on the piece that opened the call. */
  first?: boolean;
}

/** Why the model stopped. A later finish overrules an earlier one, so the reply is not decided before the `end`. */
export interface FinishPart extends BasePart {
  kind: "finish";
  /** `other` is a refusal, a filter or a pause: calls are checked, but text is left alone. */
  reason: "complete" | "cut-off" | "other";
  /** Set for `write`, which sends these calls and then a tool-call finish in place of this one. */
  added?: CallWithId[];
  /** The server names the reason of a reply with no call, such as `stop`, and clients end the turn on that. */
  isPlainStop?: boolean;
  /** Set for `write`, which sends a tool-call finish in place of this one, because the reply's own calls are to run. */
  endsInCalls?: boolean;
}

/**
 * `end`: the response is over, and the held calls and text are decided. `abandon`: the response has failed, so what is
 * held goes on unchecked. Parts after an `abandon`, even in the same event, start a new response.
 */
export interface BoundaryPart extends BasePart {
  kind: "end" | "abandon";
}

export type Part = TextPart | CallPart | FinishPart | BoundaryPart;

/** The calls that `write` has to add at the finish among these parts. */
export function addedBy(parts: readonly Part[]): CallWithId[] {
  return parts.find((part) => part.kind === "finish")?.added ?? [];
}

/** Whether `write` has to turn the finish among these parts into a tool-call finish. */
export function finishesWithCalls(parts: readonly Part[]): boolean {
  return parts.some((part) => part.kind === "finish" && (part.endsInCalls || part.added));
}

/** The changes to a reply. A codec also applies them to events that repeat a whole block. */
export interface Changes {
  /** Each changed call. `write` sends it whole in place of its first piece, and leaves out the other pieces. */
  calls: ReadonlyMap<BlockKey, CallWithId>;
  /** The calls that `write` leaves out, closing the gaps in the indexes. There are none without `holdsCalls`. */
  dropped: ReadonlySet<BlockKey>;
  /** All that is left of each shortened block of text or reasoning. */
  texts: ReadonlyMap<BlockKey, string>;
}

/** The provider and model that the response itself names. */
export type Served = Pick<Origin, "servedBy" | "servedModel">;

/** One wire format. A codec may keep state, so each response gets a new one. */
export interface Codec<Event> {
  /** Called once for each event, in order. An event with no parts keeps its place among the others. */
  read(event: Event): Part[];
  /**
   * The events to send in place of one, `[event]` if the changes do not touch it. Once a reply has a change, this is
   * called for every event that goes out, with the parts that `read` gave for it.
   */
  write(event: Event, parts: readonly Part[], changes: (choice?: number) => Changes): Event[];
  /** The provider and model that the events so far have named. */
  served?(): Served;
  /** The event in which the provider has reported an error within the response, if it has. */
  errorEvent?(): Record<string, unknown> | undefined;
  /**
   * The server's failure to parse the model's call, if the event that was just read reports one. With `hasClosed`, the
   * source has ended in the middle of the text, and the question is whether that stands for such a failure.
   */
  parseError?(hasClosed: boolean): ParseError | undefined;
  /** The events that go in place of a parse error. They end the reply normally, with these calls and no others. */
  endWith?(calls: CallWithId[]): Event[];
  /** An event that hosts ignore. It keeps their idle timer from firing while other events are held. */
  keepAlive?(): Event | undefined;
  /** What holding an event costs, in bytes. The default counts its parts. */
  sizeOf?(event: Event): number;
  /** Set where text and calls are separate fields, so that text need not wait behind a held call. */
  textOvertakesCalls?: boolean;
  /** Set where the host runs nothing from a response that has no `end`. Such a response is then abandoned. */
  needsEnd?: boolean;
}

/** Adds to a codec what all these APIs report alike: the model, a router's provider, and errors. */
export function withResponseInfo(codec: Codec<EventData>): Codec<EventData> {
  const served: Served = {};
  let errorEvent: EventData | undefined;
  return {
    ...codec,
    served: () => served,
    errorEvent: () => errorEvent,
    read(data) {
      const head = "model" in data ? data : (data.response ?? data.message);
      if (isRecord(head) && textOf(head.model)) served.servedModel = textOf(head.model);
      if (isRecord(head) && textOf(head.provider)) served.servedBy = textOf(head.provider);
      // On Anthropic's route, llama.cpp sends the bare error object, whose type is `server_error`.
      if (data.error || /^(\w*error|response\.failed)$/.test(String(data.type))) errorEvent ??= data;
      return codec.read(data);
    },
  };
}

/** Closes the gaps in the blocks' indexes when calls are removed from a stream. */
export class Renumbering {
  private readonly dropped = new Set<unknown>();

  constructor(private readonly field: string) {}

  keep(event: EventData, isOfCall: boolean): EventData[] {
    const index = event[this.field];
    if (typeof index !== "number") return isOfCall ? [] : [event];
    if (isOfCall) this.dropped.add(index);
    return this.dropped.has(index) ? [] : [this.shift(event)];
  }

  /** An event that stays, under the index that it has once the gaps are closed. */
  shift(event: EventData): EventData {
    const index = event[this.field];
    const gaps = typeof index === "number" ? [...this.dropped].filter((each) => Number(each) < index).length : 0;
    return gaps === 0 ? event : { ...event, [this.field]: Number(index) - gaps };
  }
}

/** How the relay asks its caller for decisions. If a callback throws, the call or reply goes on as it was sent. */
export interface RelayCallbacks {
  /** The call goes on with the decision's `tool` and `arguments`, whatever its action. `callId` is final. */
  beforeCall(call: Call & Served & { callId: string }): Promise<CallDecision>;
  /** Called for each finished reply that has no call. A `rewritten` decision without calls only removes held text. */
  onReply(reply: Reply & Served): Promise<ReplyDecision>;
  /** Called once for a reply that keeps repeating itself. If it returns a note, the caller stops reading and sends that. */
  onRunaway?(served: Served): Promise<string | undefined>;
  /** Called for every call, recovered ones included, before the host sees it. */
  onCall?(callId: string, decision: CallDecision): void;
  /** Called when a step has thrown, after which the call or reply went on unchecked. */
  onError?(step: string, errorName: string): void;
  /** Whether the request's history has a call whose arguments are not JSON, which a parse error may then be about. */
  hasUnparsableCall?(): boolean;
  /** The request's model. Ids that we generate take the form that its provider accepts. */
  model?: string | undefined;
  /** Set where the API takes only letters, digits, `_` and `-` in an id, whatever form the model has. */
  needsPlainIds?: boolean | undefined;
  /** Marks an id that we generate, so that the caller can recognise it later. */
  markId?(id: string): string;
  /** Ids from earlier replies that a call must not reuse. Their number goes into the ids that we generate for Kimi. */
  takenIds?: Pick<ReadonlySet<string>, "has" | "size">;
  /** Holds every call until the reply has ended, for a caller that sends on all of them or none. */
  holdsCalls?: boolean;
  /** Gives a tool-call finish to a reply that has calls and ends with a plain stop. */
  correctsFinish?: boolean;
  /** For a host that cannot retry: a dummy call to add to a `blocked` reply. The caller fails it with the note. */
  callForBlockedReply?(note: string): Omit<CallWithId, "id">;
}

/** Reports an error that we otherwise ignore. Its message may hold the model's text, so only its name is given. */
export function reportError(callbacks: RelayCallbacks, step: string, error: unknown): undefined {
  unlessThrown(() => callbacks.onError?.(step, error instanceof Error ? error.name : typeof error));
}
