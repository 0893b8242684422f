import type { ReplyOutcome } from "../engine/check-reply.ts";
import type { Call, Reply } from "../engine/types.ts";
import { isFault } from "../engine/types.ts";
import { isIgnored } from "../state/config/profiles.ts";
import { RecentMap } from "../util/recent-map.ts";
import { type CheckedCall, check, identityOf } from "./checker.ts";
import { decide } from "./decide.ts";
import type { CallDecision, ReplyDecision } from "./decision.ts";
import { checkAgainstFiles, checkFailedCall, followFiles } from "./edits/index.ts";
import { joinNotes } from "./notes.ts";
import type { Ports } from "./ports.ts";
import { followLoop, isRepeat, noteOnResult } from "./results.ts";
import { handOver, reviewSighting, takeOver } from "./sightings.ts";
import { MemoryStore } from "./store.ts";
import { takeRetries } from "./thread.ts";
import type { ToolResult, Turn } from "./turn.ts";
import { Wrapper } from "./wrapped-call.ts";

export interface CheckedDecision extends CallDecision {
  checked: CheckedCall;
}

export interface CheckedReplyDecision extends ReplyDecision {
  calls: CheckedDecision[];
  outcome: ReplyOutcome;
}

/** A call that has gone on, until its result is reported. */
interface Running {
  checked: CheckedCall;
  decision: CallDecision;
  turn: Turn;
  /** The digest of the call as it runs. */
  digest: string;
}

/** A call that is abandoned before it runs never gets a result. */
const KEPT_RUNNING = 128;

/** The one pipeline: check a call or reply, decide, remember, record. */
export class Session {
  private readonly running = new RecentMap<string, Running>(KEPT_RUNNING);

  constructor(readonly ports: Ports) {}

  /** Decides about a call that has not run yet. */
  async beforeCall(sent: Call, turn: Turn): Promise<CheckedDecision> {
    // Providers stream nothing for a call without arguments, and every host reads that as `{}`.
    const call = sent.arguments === "" && !turn.stage ? { ...sent, arguments: "{}" } : sent;
    const decision = await this.wrapperFor(turn, call.id).decideAbout(call);
    this.endRetries(decision.checked, turn);
    return decision.action === "rewritten" ? decision : { ...decision, arguments: sent.arguments };
  }

  /**
   * Takes in a call's result, and gives the note to add to it. The call is named by its decision's ticket. Without one
   * it is either a hook's, which is checked anew, or one from the conversation's history, which is only followed.
   */
  async afterCall(
    finished: { ticket: string } | { call: Call; turn: Turn },
    result: ToolResult,
  ): Promise<{ note?: string | undefined; checked?: CheckedCall }> {
    const { store, recorder } = this.ports;
    if ("ticket" in finished) {
      const running = this.running.get(finished.ticket);
      if (!running) return {};
      this.running.delete(finished.ticket);
      const { decision, turn } = running;
      const { found, outcome } = running.checked;
      const needsSchema = found !== undefined && outcome.message !== undefined;
      const checked = {
        ...running.checked,
        validators: needsSchema ? this.ports.validatorsFor(found.schema) : undefined,
      };
      const onFault = await noteOnResult(checked, result, decision.action === "rewritten", turn, store);
      const note = result.failed && onFault ? onFault : joinNotes(decision.note, onFault);
      return { note: joinNotes(note, await this.follow({ ...checked, call: decision }, result, turn)), checked };
    }
    const { call, turn } = finished;
    const { stage, model, provider, servedBy } = turn;
    if (!stage) return { note: await this.follow({ call, model, provider: servedBy ?? provider }, result, turn) };
    const bySchema = await this.check(call, turn);
    const byFiles = await checkFailedCall(bySchema, result, turn, this.ports);
    const [checked, ending] = byFiles ? [byFiles, { ...result, failed: true, tolerated: false }] : [bySchema, result];
    const isReviewed = recorder && !isIgnored(turn.settings, call.tool);
    const note = isReviewed ? await reviewSighting(checked, ending, { ...turn, stage }, store, recorder) : undefined;
    this.endRetries(checked, turn);
    return { note: joinNotes(note, await this.follow(checked, result, turn)), checked };
  }

  /** Decides about a reply that has finished normally or at the token limit, and has no call. */
  async onReply(reply: Reply, turn: Turn): Promise<CheckedReplyDecision> {
    // Most hook runs have no reply, and need not load the grammars.
    const { decideReply } = await import("./replies.ts");
    const { leaked, ...decision } = await decideReply(reply, turn, this.ports);
    const wrapper = this.wrapperFor(turn, undefined);
    const calls: CheckedDecision[] = [];
    for (const [at, checked] of leaked.entries()) {
      const { freeForm } = decision.outcome.leak?.recovered?.calls[at] ?? {};
      const settled = { ...(await this.settle(checked, turn, true)), freeForm };
      calls.push(await wrapper.goOnFrom(settled));
    }
    return { ...decision, calls, notice: turn.settings.quiet ? undefined : decision.notice };
  }

  private async check(call: Call, turn: Turn): Promise<CheckedCall> {
    const checked = await check(call, turn, this.ports);
    if (turn.settings.debug) this.ports.recorder?.debug?.(checked);
    return checked;
  }

  private async settle(bySchema: CheckedCall, turn: Turn, leak?: true): Promise<CheckedDecision> {
    const { store, recorder } = this.ports;
    const { settings, stage = "stream", abilities } = turn;
    const { call } = bySchema;
    const byFiles = await checkAgainstFiles(bySchema, turn, this.ports);
    // The other modes only record what the files show.
    const checked = settings.mode === "assist" ? byFiles : bySchema;
    const decision = await decide(checked, turn, store);
    const { action } = decision;
    // Providers reuse call ids, so this clears what was left for an earlier call with the same one.
    if (stage === "before") takeOver(store, call, stage);
    // A later hook sees every call, so only a faulty one is recorded before it runs.
    const isRecorded = stage === "stream" || isFault(byFiles.outcome.status) || action !== "passed";
    if (recorder && isRecorded && !isIgnored(settings, call.tool)) {
      const record = recorder.describe(byFiles, { action, stage, leak }, settings);
      recorder.add(record, settings);
      if (stage === "before" && action !== "passed") handOver(store, call, { record });
    }
    const goesOn = stage === "stream" && action !== "blocked" && abilities.canBlock;
    const expected = goesOn && (await this.expectResult(checked, decision, turn));
    return { ...decision, ...expected, checked, notice: settings.quiet ? undefined : decision.notice };
  }

  private async expectResult(checked: CheckedCall, decision: CallDecision, turn: Turn): Promise<Partial<CallDecision>> {
    const { store } = this.ports;
    if (!turn.abilities.reportsResults) {
      const isApplied = decision.action === "rewritten";
      const onSuccess = await noteOnResult(checked, { failed: false }, isApplied, turn, store);
      // The call may well succeed, so this note must not count as given.
      const failureNote = await noteOnResult(checked, { failed: true }, isApplied, turn, new MemoryStore());
      return { note: joinNotes(decision.note, onSuccess), failureNote };
    }
    const [ticket, digest] = [Math.random().toString(36).slice(2), store.digest(identityOf(decision))];
    const mayLoop = [...this.running.values()].some((each) => each.digest === digest) || isRepeat(digest, turn, store);
    // A result may never come, so what is large is not kept: the conversation, the tool list and the compiled schema.
    this.running.set(ticket, {
      checked: { ...checked, validators: undefined },
      decision,
      digest,
      turn: { ...turn, history: undefined, instructions: undefined, tools: undefined, unlistedTools: undefined },
    });
    return { ticket, awaitsResult: mayLoop || checked.outcome.message !== undefined || decision.note !== undefined };
  }

  private async follow(ran: Omit<CheckedCall, "outcome">, result: ToolResult, turn: Turn): Promise<string | undefined> {
    if (result.isDuplicate || this.ports.store.forgets()) return undefined;
    await followFiles(ran.call, result, turn, this.ports);
    return followLoop(ran.call, result, ran, turn, this.ports);
  }

  private endRetries(checked: CheckedCall, turn: Turn): void {
    const { store, recorder } = this.ports;
    if (takeRetries(store, turn)?.wasNudge)
      recorder?.addEvent({ event: "after-nudge", hadCall: true }, checked, turn.settings);
  }

  private wrapperFor(turn: Turn, callId: string | undefined): Wrapper<CheckedDecision> {
    return new Wrapper(this.ports.host, turn, async (call) =>
      this.settle(await this.check({ ...call, id: callId }, turn), turn),
    );
  }
}
