// What asking again means in any format: which reply goes back to the model, and what is left of it for the client.
import { didNotRun, PREFIX } from "../engine/fates.ts";
import type { CallDecision } from "../session/decision.ts";
import { isRecord } from "../util/values.ts";
import { type RelayCallbacks, reportError } from "./parts.ts";

/** Each costs the user money. */
export const MOST_TRIES = 2;

export const NOT_RUN = `${didNotRun("this call")} Another call of the same reply was stopped, so none of them ran.\nSend this call again if it is still needed.`;

/** One reply on its way through the stream layer, of whose calls all go out or none. */
export abstract class HeldReply {
  /** The note on each blocked call, by its id. */
  readonly stopped = new Map<string, string>();
  /** The question or nudge on a reply that has no call. */
  note: string | undefined;
  /** The reply's text, before any of it was withheld. */
  private content = "";
  private readonly decided: [string, CallDecision][] = [];

  /** Where a blocked reply's `content` is shortened, its held text is withheld. */
  constructor(readonly callbacks: RelayCallbacks) {}

  /** As the stream layer has left it. */
  abstract get text(): string;
  abstract get hasCall(): boolean;

  get isSentBack(): boolean {
    return this.note !== undefined || this.stopped.size > 0;
  }

  /** The end of its text, which was taken out until the model has said what it meant by it. */
  get withheld(): string {
    return this.content.slice(this.text.length);
  }

  /** What the model gets as the result of a call in a reply that is sent back. */
  answerTo(callId: string): string {
    return this.stopped.get(callId) ?? NOT_RUN;
  }

  /** For the stream layer. They keep the decisions here until `announce`. */
  protected holding(): RelayCallbacks {
    return {
      ...this.callbacks,
      holdsCalls: true,
      onReply: async (reply) => {
        const decision = await this.callbacks.onReply(reply);
        if (decision.action !== "blocked") return decision;
        [this.note, this.content] = [decision.note, reply.content];
        return { ...decision, action: "rewritten", calls: [] };
      },
      onCall: (id, decision) => {
        this.decided.push([id, decision]);
        if (decision.action === "blocked") this.stopped.set(id, decision.note ?? "");
      },
    };
  }

  /** Tells the caller of the calls that were blocked, or else of those that now go out. */
  protected announce(): void {
    for (const [id, decision] of this.decided.splice(0))
      try {
        if (this.stopped.size === 0 || this.stopped.has(id)) this.callbacks.onCall?.(id, decision);
      } catch (error) {
        reportError(this.callbacks, "onCall", error);
      }
  }
}

/** Read by the person, and later by the model. */
function closingText({ stopped, text }: HeldReply, failure: string | undefined): string {
  const faults = new Set([...stopped.values()].map((note) => note.split("\n", 1)[0]?.replace(`${PREFIX} `, "")));
  const why = failure ? `The model could not be asked again: ${failure}.` : "No tries are left.";
  const lines = [`${PREFIX} No call of this reply ran. ${why}`, ...faults, "Send the call again, corrected."];
  return `${text.trim() ? "\n\n" : ""}${lines.join("\n")}`;
}

/** The text that the client gets at the end of a reply that was sent back. `failure`: why no further reply came. */
export function endingOf(reply: HeldReply, later: readonly HeldReply[], failure: string | undefined): string {
  const { stopped, withheld } = reply;
  const last = later.at(-1);
  if (!last) return stopped.size > 0 ? closingText(reply, failure) : withheld;
  const endsInCall = !last.isSentBack && last.hasCall;
  return endsInCall || later.some((each) => (each.text + each.withheld).includes(withheld)) ? "" : withheld;
}

/** Adds two counts of tokens, or two objects of them key by key. */
export function sumOfCounts(earlier: unknown, later: unknown): unknown {
  if (typeof earlier === "number") return earlier + (typeof later === "number" ? later : 0);
  if (!isRecord(earlier) || !isRecord(later)) return later ?? earlier;
  const keys = Object.keys({ ...earlier, ...later });
  return Object.fromEntries(keys.map((key) => [key, sumOfCounts(earlier[key], later[key])]));
}
