// The retry loop of every format. When a reply has a blocked call, or gets a question or a nudge, it is sent back to
// the model with our notes, and the client later receives all the replies as one response. If one call of a reply is
// blocked, none goes out, so that a deletion cannot run without its backup.

import { didNotRun, PREFIX } from "../engine/notes/wording.ts";
import type { CheckedDecision, CheckedReplyDecision } from "../session/checker.ts";
import type { CallDecision } from "../session/decision.ts";
import { isRecord } from "../util/values.ts";
import { backOffAfter, type Failure, REASONS } from "./failure.ts";
import type { Feedback } from "./format.ts";
import { type Codec, type RelayCallbacks, reportError, type Served } from "./parts.ts";
import { KEEP_ALIVE_MILLISECONDS, Relay } from "./relay.ts";

/** The result of a call that had no fault of its own, in a reply that is retried. */
export const NOT_RUN = `${didNotRun("this call")} Another call of the same reply was stopped, so none of them ran.\nSend this call again if it is still needed.`;

/** One reply of the model, read through a relay that holds back its calls until it is known whether all may run. */
export class Attempt<Event = unknown> implements Feedback {
  readonly relay: Relay<Event>;
  readonly callIds: string[] = [];
  readonly blockedCalls = new Map<string, CheckedDecision>();
  readonly droppedCalls = new Map<string, string>();
  note: string | undefined;
  /** The whole text of a reply that got a `note`. */
  private fullText = "";
  private readonly unreported: [string, CallDecision][] = [];

  constructor(
    readonly codec: Codec<Event>,
    readonly callbacks: RelayCallbacks,
  ) {
    this.relay = new Relay(codec, {
      ...callbacks,
      holdsCalls: true,
      onReply: async (reply) => {
        const decision = await callbacks.onReply(reply);
        if (decision.action !== "blocked") return decision;
        [this.note, this.fullText] = [decision.note, reply.content];
        // A rewrite without calls makes the relay cut the text down to `content`. Text that looks like a call is
        // withheld in this way while the model is asked about it.
        const content = (decision as CheckedReplyDecision).outcome.leak ? "" : decision.content;
        return { ...decision, action: "rewritten", calls: [], content };
      },
      onRunaway: async (served) => {
        this.note = await callbacks.onRunaway?.(served);
        return this.note;
      },
      onCall: (id, decision: CheckedDecision) => {
        if (decision.isCopy) return void this.droppedCalls.set(id, decision.note ?? "");
        this.callIds.push(id);
        this.unreported.push([id, decision]);
        if (decision.action === "blocked") this.blockedCalls.set(id, decision);
      },
    });
  }

  get needsRetry(): boolean {
    return this.note !== undefined || this.blockedCalls.size > 0;
  }

  /** Whether the client can be given this reply if its retry fails. It would take an incomplete one for the task's end. */
  get isUsable(): boolean {
    return this.blockedCalls.size === 0 && !this.relay.hasStoppedRunaway && !this.relay.hasReplacedError;
  }

  /** The end of the text, which looks like a call and is kept from the client until the model has answered our question. */
  get withheldText(): string {
    return this.fullText.slice(this.relay.text.length);
  }

  get served(): Served {
    return this.codec.served?.() ?? {};
  }

  resultOf(callId: string): string {
    return this.blockedCalls.get(callId)?.note ?? NOT_RUN;
  }

  /** Calls `onCall` for the calls decided since the last time. If any is blocked, the others never run and are left out. */
  protected reportCalls(): void {
    for (const [id, decision] of this.unreported.splice(0))
      try {
        if (this.blockedCalls.size === 0 || this.blockedCalls.has(id)) this.callbacks.onCall?.(id, decision);
      } catch (error) {
        reportError(this.callbacks, "onCall", error);
      }
  }
}

/** What the retry loop needs from a transport: HTTP, or a model of the AI SDK. */
export interface Transport<Request, Reply extends Attempt> {
  /** The request that brought the first reply. */
  request: Request;
  maxRetries: number;
  signal: AbortSignal | undefined;
  /** Whether the client can back off and repeat its own request if a retry fails. If not, we back off in its place. */
  canClientResend: boolean;
  /** Adds a reply and our notes on it to the request that brought it. */
  retryRequest(request: Request, reply: Reply): Request;
  /** Reads the reply to its end, because one that fails part-way must not reach the client. */
  send(request: Request, canRetryAgain: boolean): Promise<Reply | Failure>;
}

export interface RetryResult<Reply extends Attempt> {
  /** Every complete reply in order, the first included. `ending` is text that the client gets after the reply's own. */
  replies: { attempt: Reply; ending: string }[];
  failure: Failure | undefined;
  /** The last reply is no answer by itself, so the client gets the failure in place of the replies. */
  passesFailureOn: boolean;
}

/** Retries until a reply may go to the client, the retries are used up, a request fails or the client has left. */
export async function retry<Request, Reply extends Attempt>(
  first: Reply,
  transport: Transport<Request, Reply>,
): Promise<RetryResult<Reply>> {
  const { maxRetries, signal, canClientResend } = transport;
  const attempts = [first];
  let [last, request] = [first, transport.request];
  let failure: Failure | undefined;
  while (last.needsRetry && attempts.length <= maxRetries && !signal?.aborted) {
    try {
      request = transport.retryRequest(request, last);
    } catch (error) {
      reportError(last.callbacks, "retry", error);
      failure = { reason: REASONS.other };
      break;
    }
    const send = (): Promise<Reply | Failure> => transport.send(request, attempts.length < maxRetries);
    const sent = await (canClientResend || last.isUsable ? send() : sendWithBackOff(send, signal));
    if (!(sent instanceof Attempt)) {
      failure = sent;
      break;
    }
    attempts.push(sent);
    last = sent;
  }
  const replies = attempts.map((attempt, at) => ({
    attempt,
    ending: attempt.needsRetry ? endingOf(attempt, attempts.slice(at + 1)) : "",
  }));
  return { replies, failure, passesFailureOn: failure !== undefined && !last.isUsable };
}

/**
 * Without us, the client would send this request itself, and its SDK would back off if that failed. Once a stream has
 * begun, the SDKs only raise an error.
 */
async function sendWithBackOff<Reply extends Attempt>(
  send: () => Promise<Reply | Failure>,
  signal: AbortSignal | undefined,
): Promise<Reply | Failure> {
  for (let times = 0; ; times++) {
    const sent = await send();
    const wait = sent instanceof Attempt ? undefined : backOffAfter(sent, times);
    if (wait === undefined || signal?.aborted) return sent;
    await sleep(wait, signal);
    if (signal?.aborted) return sent;
  }
}

/** Ends early if the signal fires. The library runs where `node:timers` is missing. */
function sleep(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(wake, milliseconds);
    signal?.addEventListener("abort", wake);
    function wake(): void {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    }
  });
}

/** The text that follows a retried reply's own. Withheld text is shown, unless a later reply made a call or repeated it. */
function endingOf(attempt: Attempt, later: readonly Attempt[]): string {
  const { blockedCalls, withheldText } = attempt;
  const last = later.at(-1);
  if (!last) return blockedCalls.size > 0 ? explainBlockedCalls(attempt) : withheldText;
  const endsInCall = !last.needsRetry && last.relay.seen.has("call");
  const isRepeated = later.some((each) => (each.relay.text + each.withheldText).includes(withheldText));
  return endsInCall || isRepeated ? "" : withheldText;
}

/** Ends a response whose last reply is still blocked. The user reads it, and the model does in the next request. */
function explainBlockedCalls({ blockedCalls, relay }: Attempt): string {
  const notes = [...blockedCalls.values()].flatMap(({ checked }) => checked.outcome.note ?? []);
  const faults = new Set(notes.map(({ tool, summary }) => `Error: ${tool} did not run. ${summary}`));
  const lines = [
    `${PREFIX} No call of this reply ran. No tries are left.`,
    ...faults,
    "Send the call again, corrected.",
  ];
  return `${relay.text.trim() ? "\n\n" : ""}${lines.join("\n")}`;
}

/** Yields keep-alive events until `pending` has its result, so that the client's idle timer does not fire meanwhile. */
export async function* keepAliveUntil<Event, Result extends object>(
  pending: Promise<Result>,
  keepAlive: () => Event | undefined,
): AsyncGenerator<Event, Result> {
  for (;;) {
    let timer: Parameters<typeof clearTimeout>[0];
    const tick = new Promise<undefined>((resolve) => {
      timer = setTimeout(resolve, KEEP_ALIVE_MILLISECONDS);
    });
    const result = await Promise.race([pending, tick]).finally(() => clearTimeout(timer));
    if (result) return result;
    const event = keepAlive();
    if (event !== undefined) yield event;
  }
}

/** Adds two token counts, or two objects of them key by key. */
function addCounts(earlier: unknown, later: unknown): unknown {
  if (typeof earlier === "number") return earlier + (typeof later === "number" ? later : 0);
  if (!isRecord(earlier) || !isRecord(later)) return later ?? earlier;
  const keys = Object.keys({ ...earlier, ...later });
  return Object.fromEntries(keys.map((key) => [key, addCounts(earlier[key], later[key])]));
}

/**
 * The usage of two replies that are joined. Output tokens, which `outputField` names, and the cost are summed. Input
 * and cache tokens are those of the client's own request, because agents read them as the size of their context.
 */
export function sumUsage<Usage extends Record<string, unknown>>(
  earlier: Usage,
  later: Usage,
  outputField: string,
): Usage {
  // A reply that ended in an error, or that we stopped, may have come with no counts.
  if (!Object.values(earlier).some(Boolean)) return later;
  const sums: Record<string, unknown> = {};
  for (const field of [outputField, `${outputField}_details`, "cost"])
    if (field in earlier) sums[field] = addCounts(earlier[field], later[field]);
  if (typeof earlier.total_tokens === "number") sums.total_tokens = addCounts(earlier.total_tokens, later[outputField]);
  return { ...later, ...earlier, ...sums };
}
