// The relay's state for one reply: it joins the pieces of calls and text, and asks the callbacks about them.

import { freshCallId, namesKnownFamily } from "../engine/families/index.ts";
import { quotedAfter } from "../engine/replies/parse-errors.ts";
import { isData, RunawayWatch } from "../engine/replies/runaway.ts";
import { Holdback } from "../engine/replies/scanner.ts";
import { findCopies } from "../engine/rules/copies.ts";
import { type Call, type CallWithId, identityOf, mayBeCutByLimit, type ParseError } from "../engine/types.ts";
import type { CallDecision, ReplyDecision } from "../session/decision.ts";
import { isObjectWithFields } from "../util/values.ts";
import {
  type BlockKey,
  type CallPart,
  type Changes,
  type FinishPart,
  type Part,
  type RelayCallbacks,
  reportError,
  type Served,
  type TextPart,
} from "./parts.ts";

/** A reply's text, or its reasoning, across all of its blocks. */
class StreamedText {
  whole = "";
  private readonly holdback = new Holdback();
  private readonly blocks = new Map<BlockKey, string>();
  /** The parts that may be, or end in, the start of a leaked call, and where each begins. */
  private readonly held = new Map<TextPart, number>();
  private shown = 0;
  private readonly watch = new RunawayWatch();

  add(part: TextPart): void {
    this.held.set(part, this.whole.length);
    this.whole += part.text;
    this.blocks.set(part.key, (this.blocks.get(part.key) ?? "") + part.text);
    this.shown += this.holdback.push(part.text).length;
    for (const [each, start] of this.held) {
      if (start + each.text.length > this.shown) break;
      this.held.delete(each);
    }
  }

  /** Takes the piece that was just added. Repetition in a call, or in an answer's code or data, may be meant. */
  runsAway({ kind, text }: TextPart): boolean {
    const passage = this.watch.push(text);
    if (passage === undefined || this.holdback.isInCall) return false;
    return kind === "reasoning" || !(this.holdback.isInCode || isData(passage));
  }

  get hasShownText(): boolean {
    return this.whole.slice(0, this.shown).trim() !== "";
  }

  holds(part: TextPart): boolean {
    return this.held.has(part);
  }

  /** Removes the held text after the first `kept` characters. Returns what is left of each shortened block. */
  cut(kept = 0): Map<BlockKey, string> {
    const end = Math.max(kept, this.shown);
    const shortened = new Map<BlockKey, string>();
    for (const [part, start] of this.held) {
      const left = part.text.slice(0, Math.max(0, end - start));
      const block = shortened.get(part.key) ?? this.blocks.get(part.key) ?? "";
      if (left !== part.text) shortened.set(part.key, block.slice(0, block.length - part.text.length + left.length));
      part.text = left;
    }
    this.whole = this.whole.slice(0, end);
    return shortened;
  }
}

function isWhole(call: CallWithId): boolean {
  return call.tool !== "" && isObjectWithFields(call.arguments);
}

/** One reply as it streams. It knows which parts must be held, and what has changed in them. */
export class ReplyState implements Changes {
  readonly calls = new Map<BlockKey, CallWithId>();
  readonly dropped = new Set<BlockKey>();
  readonly texts = new Map<BlockKey, string>();
  isChanged = false;
  private readonly content = new StreamedText();
  private readonly reasoning = new StreamedText();
  private readonly open = new Map<BlockKey, CallWithId & { irregular: boolean }>();
  private readonly decided = new Set<BlockKey>();
  /** The calls that were decided before the reply ended, as they were sent. */
  private readonly earlyCalls: Call[] = [];
  private readonly earlyIdentities = new Set<string>();
  private finish: FinishPart | undefined;
  /** False once more of the reply has followed its finish, which some gateways send with every piece. */
  private finishIsLast = false;
  private lastCallKey: BlockKey | undefined;
  private hasText = false;
  private callsWaitForEnd = false;
  private endsInRunaway = false;
  private wasRunawayReported = false;

  constructor(
    private readonly callbacks: RelayCallbacks,
    /** The ids of the whole response. */
    private readonly usedIds: Set<string>,
    private readonly served: () => Served | undefined,
  ) {}

  /** Characters kept until the end, whether or not their events are held. */
  get size(): number {
    return this.content.whole.length + this.reasoning.whole.length;
  }

  get text(): string {
    return this.content.whole;
  }

  get hasRecoveredCalls(): boolean {
    return this.finish?.added !== undefined;
  }

  private get hasCall(): boolean {
    return this.open.size + this.decided.size > 0;
  }

  async add(part: Part): Promise<void> {
    this.finishIsLast = part.kind === "finish";
    if (part.kind === "finish") this.finish = part;
    else if (part.kind === "call") await this.addPiece(part);
    else if (part.kind === "reasoning") this.reasoning.add(part);
    else if (part.kind === "text") {
      this.content.add(part);
      this.hasText ||= part.text.trim() !== "";
    }
    if ("text" in part && this.callbacks.onRunaway)
      this.endsInRunaway = (part.kind === "text" ? this.content : this.reasoning).runsAway(part);
  }

  /** Whether the latest event showed a runaway that is not over, and that has not been reported yet. */
  get hasNewRunaway(): boolean {
    const isOver = this.hasCall || (this.finish !== undefined && this.finish.reason !== "cut-off");
    return this.endsInRunaway && !this.wasRunawayReported && !isOver;
  }

  /** Returns whether the runaway is to be stopped. */
  async decideRunaway(): Promise<boolean> {
    this.wasRunawayReported = true;
    return (await this.tryStep("onRunaway", () => this.callbacks.onRunaway?.(this.served() ?? {}))) !== undefined;
  }

  holds(part: Part): boolean {
    if (part.kind === "call") return this.open.has(part.key) || this.callbacks.holdsCalls === true;
    if (this.hasCall) return false;
    if (part.kind === "text") return this.content.holds(part);
    if (part.kind === "reasoning") return !this.hasText && this.reasoning.holds(part);
    return part === this.finish && this.finishIsLast;
  }

  async decide(): Promise<void> {
    const reason = this.finish?.reason;
    if (this.hasCall) {
      await this.decideCalls(reason);
      if (this.finish) this.correctFinish(this.finish);
    } else if (this.finish && this.finishIsLast && reason !== "other") await this.decideText(this.finish);
  }

  /** Returns the calls that the reply is to end with, or `undefined` if the client is to get the server's error. */
  async decideParseError(error: ParseError): Promise<CallWithId[] | undefined> {
    // The host may already be running a call that has gone out.
    if (this.decided.size > 0) return undefined;
    const parseError = quotedAfter(
      error,
      [...this.open.values()].map((call) => call.arguments),
    );
    const decision = await this.tryStep("onReply", () =>
      this.callbacks.onReply({
        content: this.content.whole,
        reasoning: this.reasoning.whole || undefined,
        parseError,
        ...this.served(),
      }),
    );
    if (!decision || decision.action === "passed") return undefined;
    const calls: CallWithId[] = [];
    for (const call of this.callsFor(decision)) calls.push(await this.reportCall(this.uniqueId("", call.tool), call));
    return calls;
  }

  private async addPiece(part: CallPart): Promise<void> {
    if (!this.open.has(part.key) && !this.decided.has(part.key)) this.lastCallKey = part.key;
    if (part.opaque) {
      this.open.delete(part.key);
      this.decided.add(part.key);
    }
    if (this.decided.has(part.key)) return;
    let call = this.open.get(part.key);
    if (!call) {
      // Hosts run a call while the next one streams, so complete calls are decided at once. A call with empty or
      // unfinished arguments has to wait for the finish reason, and so has a copy of an earlier call.
      const mayGoOn = (each: CallWithId): boolean => isWhole(each) && !this.earlyIdentities.has(identityOf(each));
      this.callsWaitForEnd ||= this.callbacks.holdsCalls || ![...this.open.values()].every(mayGoOn);
      if (!this.callsWaitForEnd) await this.decideEarly();
      call = { id: "", tool: "", arguments: "", irregular: false };
      this.open.set(part.key, call);
      part.first = true;
    }
    call.id ||= part.id ?? "";
    call.tool ||= part.tool ?? "";
    call.arguments = part.restarts ? part.arguments : call.arguments + part.arguments;
    call.irregular ||= part.irregular === true;
    if (part.freeForm !== undefined) call.freeForm = part.freeForm;
  }

  private async decideEarly(): Promise<void> {
    const calls = [...this.open.values()];
    await this.decideCalls("complete");
    for (const call of calls) {
      this.earlyCalls.push(call);
      this.earlyIdentities.add(identityOf(call));
    }
  }

  /** Clients run no call after a plain stop, nor after the token limit, although that may have cut off only a copy. */
  private correctFinish(finish: FinishPart): void {
    const hasLostOnlyCopies = finish.reason === "cut-off" && this.dropped.has(this.lastCallKey ?? "");
    if (hasLostOnlyCopies || (finish.isPlainStop && this.callbacks.correctsFinish))
      finish.endsInCalls = this.isChanged = true;
  }

  private async decideCalls(reason: FinishPart["reason"] | undefined): Promise<void> {
    const copies = findCopies([...this.earlyCalls, ...this.open.values()], reason === "cut-off");
    let position = this.earlyCalls.length;
    for (const [key, { id, irregular, ...sent }] of this.open) {
      const copy = copies[position++];
      const callId = this.uniqueId(id, sent.tool);
      const isLast = key === this.lastCallKey;
      // Some gateways never send a finish reason. Without one, only a last call with no arguments counts as cut off.
      const cutOff =
        reason === "cut-off"
          ? mayBeCutByLimit(sent.arguments, isLast)
          : reason !== "complete" && isLast && sent.arguments.trim() === "";
      const decision = await this.tryStep("beforeCall", () =>
        this.callbacks.beforeCall({ ...sent, callId, cutOff, ...(copy && { copy }), ...this.served() }),
      );
      const kept = decision ?? { action: "passed", ...sent };
      const call = await this.reportCall(callId, sent.freeForm ? { ...kept, freeForm: true } : kept);
      const isRewritten =
        call.tool !== sent.tool || call.arguments !== sent.arguments || (call.freeForm && !sent.freeForm);
      if (decision?.isCopy && this.callbacks.holdsCalls) {
        this.dropped.add(key);
        this.isChanged = true;
      } else if (irregular || callId !== id || isRewritten) {
        this.calls.set(key, call);
        this.isChanged = true;
      }
      this.decided.add(key);
    }
    this.open.clear();
  }

  private async decideText(finish: FinishPart): Promise<void> {
    const [content, reasoning] = [this.content.whole, this.reasoning.whole || undefined];
    const cutOff = finish.reason === "cut-off";
    const decision = await this.tryStep("onReply", () =>
      this.callbacks.onReply({ content, reasoning, cutOff, ...this.served() }),
    );
    const calls = decision && (await this.tryStep("onReply", () => this.callsFor(decision)));
    for (const call of calls ?? []) {
      finish.added ??= [];
      finish.added.push(await this.reportCall(this.uniqueId("", call.tool), call));
    }
    if (calls && decision?.action === "rewritten")
      for (const [key, text] of this.cut(decision)) this.texts.set(key, text);
    this.isChanged = finish.added !== undefined || this.texts.size > 0;
  }

  private cut({ content, calls }: ReplyDecision): Map<BlockKey, string> {
    if (this.hasText) return this.content.cut(content.length);
    // Reasoning is cut only if some of it remains: some providers refuse a past call whose reasoning is empty, and
    // others one that has none.
    return calls.length > 0 && this.reasoning.hasShownText ? this.reasoning.cut() : new Map();
  }

  private callsFor({ action, calls, note }: ReplyDecision): CallDecision[] {
    if (action === "rewritten") return calls;
    const call = action === "blocked" && note !== undefined ? this.callbacks.callForBlockedReply?.(note) : undefined;
    return call ? [{ ...call, action, note }] : [];
  }

  private uniqueId(sent: string, tool: string): string {
    const { takenIds, model, needsPlainIds, markId = (id: string): string => id } = this.callbacks;
    const named = namesKnownFamily(model) ? model : (this.served()?.servedModel ?? model);
    let id = sent;
    for (
      let index = (takenIds?.size ?? 0) + this.usedIds.size;
      !id || this.usedIds.has(id) || takenIds?.has(id);
      index++
    ) {
      id = markId(freshCallId(named, tool, index));
      if (needsPlainIds && /[^\w-]/.test(id)) id = freshCallId(undefined, tool, index);
    }
    this.usedIds.add(id);
    return id;
  }

  private async tryStep<Result>(step: string, work: () => Result | Promise<Result>): Promise<Result | undefined> {
    try {
      return await work();
    } catch (error) {
      return reportError(this.callbacks, step, error);
    }
  }

  private async reportCall(id: string, decision: CallDecision): Promise<CallWithId> {
    await this.tryStep("onCall", () => this.callbacks.onCall?.(id, decision));
    return { id, tool: decision.tool, arguments: decision.arguments, ...(decision.freeForm && { freeForm: true }) };
  }
}
