// The one pipeline of all entries: check a call or reply, decide, record, and follow what comes of it.

import { type Call, identityOf, type Reply } from "../engine/types.ts";
import { isIgnored } from "../state/config/profiles.ts";
import type { Claims } from "../state/store.ts";
import type { ModelSource } from "../state/telemetry/recorder.ts";
import { RecentMap } from "../util/recent-map.ts";
import { type CheckedCall, type CheckedDecision, type CheckedReplyDecision, check } from "./checker.ts";
import { decide, decideCopy, noteOnCopies } from "./decide.ts";
import type { Copies, Decision } from "./decision.ts";
import { checkAgainstFiles, followFiles } from "./edits/index.ts";
import { rulesOf } from "./modes.ts";
import { joinNotes, noteOnResult, reasonForNote } from "./notes.ts";
import { type AddNote, followLoop, readThread, takeRetries } from "./thread.ts";
import type { Ports, ToolResult, Turn, TurnContext } from "./turn.ts";
import { Wrapper } from "./wrapped-call.ts";

/** A call that has gone on, until its result is reported. */
interface Running {
  decision: CheckedDecision;
  turn: TurnContext;
  /** The hash of the call as it runs. */
  digest: string;
}

/** A call that is abandoned before it runs never gets a result, so only the latest are kept. */
const KEPT_RUNNING = 128;

function withoutUnwantedNotice<Decided extends Decision>(decision: Decided, { settings }: Turn): Decided {
  return settings.quiet ? { ...decision, notice: undefined } : decision;
}

/**
 * An entry that stays alive calls `beforeCall`, `afterCall` and `onReply`. One that starts anew for each event cannot
 * hold a ticket, and uses the steps that those are made of: `decide`, `endRetries` and `follow`.
 */
export class Session {
  private readonly running = new RecentMap<string, Running>(KEPT_RUNNING);

  constructor(readonly ports: Ports) {}

  /** Decides about a call that has not run yet. */
  async beforeCall(sent: Call, turn: Turn): Promise<CheckedDecision> {
    // Providers stream nothing for a call without arguments, and every host reads that as `{}`.
    const call = sent.arguments === "" ? { ...sent, arguments: "{}" } : sent;
    const asCopy = decideCopy(call, turn, this.ports);
    if (asCopy?.isCopy) {
      const checked: CheckedCall = { call, outcome: { status: "unchecked", arguments: call.arguments, repairs: [] } };
      return { ...asCopy, action: "blocked", tool: sent.tool, arguments: sent.arguments, checked };
    }
    let decision = await this.wrapperFor(turn, call.id).decideAbout(call);
    if (asCopy && decision.action !== "blocked") {
      decision = { ...decision, copies: asCopy.copies, notice: asCopy.notice };
      const running = this.running.get(decision.ticket ?? "");
      if (running) running.decision.copies = asCopy.copies;
    }
    this.endRetries(decision.checked, turn);
    if (decision.action !== "rewritten") return { ...decision, arguments: sent.arguments };
    const isBarePatch = decision.checked.outcome.repairs.some(({ rule }) => rule === "free-form");
    return isBarePatch ? { ...decision, freeForm: true } : decision;
  }

  /**
   * Takes in a call's result, and returns the note to add to it. The call is named by its decision's ticket. A call from
   * the conversation's history has no ticket; it is followed, but not checked.
   */
  async afterCall(
    finished: { ticket: string } | { call: Call; turn: TurnContext; copies?: Copies | undefined },
    result: ToolResult,
  ): Promise<{ note?: string | undefined }> {
    if ("call" in finished) {
      const { call, turn, copies } = finished;
      const { model, provider, servedBy } = turn.origin;
      const onLoop = await this.follow(call, result, { model, provider: servedBy ?? provider }, turn);
      return { note: joinNotes(noteOnCopies(copies, turn.ids, this.ports.store), onLoop) };
    }
    const running = this.running.get(finished.ticket);
    if (!running) return {};
    this.running.delete(finished.ticket);
    const { decision, turn } = running;
    const { found, outcome } = decision.checked;
    const validators = found && outcome.note !== undefined ? this.ports.validatorsFor(found.schema) : undefined;
    const checked = { ...decision.checked, validators };
    const isApplied = decision.action === "rewritten";
    const reason = reasonForNote(checked, result, isApplied, turn.settings);
    const onFault = noteOnResult(checked, reason, isApplied, this.ports.store);
    const note = result.failed && onFault ? onFault : joinNotes(decision.note, onFault);
    const onCopies = noteOnCopies(decision.copies, turn.ids, this.ports.store);
    return { note: joinNotes(note, onCopies, await this.follow(decision, result, checked, turn)) };
  }

  /** Decides about a reply that has no call, and has ended normally, at the token limit or in a parse error. */
  async onReply(reply: Reply, turn: Turn): Promise<CheckedReplyDecision> {
    const { parseError } = reply;
    const decideCalls = async (recovered: CheckedCall[]): Promise<CheckedDecision[]> => {
      const calls: CheckedDecision[] = [];
      for (const checked of recovered) {
        const decided = await this.decideAndRecord(checked, turn, parseError ? undefined : true);
        calls.push(await this.wrapperFor(turn).goOnFrom({ ...decided, freeForm: checked.call.freeForm }));
      }
      return calls;
    };
    // Most hook runs have no reply, and need not load the grammars.
    const { decideParseError, decideReply } = await import("./replies.ts");
    const decision = await (parseError ? decideParseError : decideReply)(reply, turn, this.ports, decideCalls);
    return withoutUnwantedNotice(decision, turn);
  }

  /** Decides about a reply that is still streaming, and keeps repeating one passage. */
  async onRunaway(turn: Turn, canStop = true): Promise<Decision> {
    const { decideRunaway } = await import("./replies.ts");
    return withoutUnwantedNotice(await decideRunaway(turn, canStop, this.ports), turn);
  }

  /**
   * Checks a call against the files that it names, and decides. `toRecord` holds what the files showed also in the modes
   * that do not act on it.
   */
  async decide(bySchema: CheckedCall, turn: Turn): Promise<{ decision: CheckedDecision; toRecord: CheckedCall }> {
    const byFiles = await checkAgainstFiles(bySchema, turn, this.ports);
    const checked = rulesOf(turn.settings).assists ? byFiles : bySchema;
    const decision = await decide(checked, turn, this.ports);
    return { decision: withoutUnwantedNotice({ ...decision, checked }, turn), toRecord: byFiles };
  }

  /** The model has made a real call, so the count of questions and nudges in a row starts again. */
  endRetries(source: ModelSource, { ids, settings }: TurnContext): void {
    const { store, recorder } = this.ports;
    if (takeRetries(store, ids)?.wasNudge)
      recorder?.addEvent({ event: "after-nudge", hadCall: true }, source, settings);
  }

  /** Remembers a call that ran, and what it showed of a file. Returns the note if the call completes a loop. */
  follow(
    call: Call,
    result: ToolResult,
    source: ModelSource,
    turn: TurnContext,
    addNote?: AddNote,
  ): Promise<string | undefined> {
    followFiles(call, result, turn, this.ports);
    return followLoop(call, result, source, turn, this.ports, addNote);
  }

  private async decideAndRecord(bySchema: CheckedCall, turn: Turn, leak?: true): Promise<CheckedDecision> {
    const { settings, delivery } = turn;
    const { decision, toRecord } = await this.decide(bySchema, turn);
    const { action } = decision;
    if (!isIgnored(settings, bySchema.call.tool)) this.ports.recorder?.addCall(toRecord, { action, leak }, settings);
    if (action === "blocked" || !delivery.canBlock()) return decision;
    return delivery.reportsResults ? this.withTicket(decision, turn) : this.withResultNotes(decision, turn);
  }

  private withTicket(decision: CheckedDecision, { settings, origin, ids, cwd }: Turn): CheckedDecision {
    const { store } = this.ports;
    const ticket = Math.random().toString(36).slice(2);
    const digest = store.digest(identityOf(decision));
    const mayLoop =
      [...this.running.values()].some((each) => each.digest === digest) ||
      readThread(store, ids).recent.some(([past]) => past === digest);
    // A result may never come, so what is large is not kept: the conversation, the tool list and the compiled schema.
    const checked = { ...decision.checked, validators: undefined };
    this.running.set(ticket, { decision: { ...decision, checked }, turn: { settings, origin, ids, cwd }, digest });
    const awaitsResult = mayLoop || checked.outcome.note !== undefined || decision.note !== undefined;
    return { ...decision, ticket, awaitsResult };
  }

  /** For an entry that reports no results: the notes for success and for failure are both made now. */
  private withResultNotes(decision: CheckedDecision, { settings }: Turn): CheckedDecision {
    const { checked } = decision;
    const isApplied = decision.action === "rewritten";
    const noteIf = (failed: boolean, claims: Claims): string | undefined =>
      noteOnResult(checked, reasonForNote(checked, { failed }, isApplied, settings), isApplied, claims);
    // The call may well succeed, so the note on its failure must not count as given.
    const failureNote = noteIf(true, { claim: () => true });
    return { ...decision, note: joinNotes(decision.note, noteIf(false, this.ports.store)), failureNote };
  }

  private wrapperFor(turn: Turn, id?: string): Wrapper {
    return new Wrapper(this.ports.host?.wrapper, turn, async (call) =>
      this.decideAndRecord(await check({ ...call, id }, turn, this.ports), turn),
    );
  }
}
