// A hook sees one call up to three times, each in a new process: before it runs, after it, and with its whole batch.
// This file takes a call through the session at each stage, so that it is counted once and no note is given twice.

import { wordNote } from "../../engine/notes/wording.ts";
import { type Call, identityOf, isFault, type Reply, safeRepairs } from "../../engine/types.ts";
import { type CheckedCall, type CheckedDecision, type CheckedReplyDecision, check } from "../../session/checker.ts";
import { blocksDue, countBlock } from "../../session/decide.ts";
import { fileUseOf, hasSucceeded } from "../../session/edits/file-use.ts";
import { checkAgainstFiles } from "../../session/edits/index.ts";
import { rulesOf } from "../../session/modes.ts";
import { noteOnResult, type ResultReason, reasonForNote, wasBlockedByUs } from "../../session/notes.ts";
import type { AddNote } from "../../session/thread.ts";
import type { ToolResult, Turn, TurnContext } from "../../session/turn.ts";
import { isIgnored } from "../../state/config/profiles.ts";
import type { Claims } from "../../state/store.ts";
import { type Action, STAGES, type Stage, type TelemetryRecord } from "../../state/telemetry/record.ts";
import { textOf } from "../../util/values.ts";
import { type SessionOptions, StoredSession } from "../stored-session.ts";
import type { HookCall, HookDialect, LoggedHistory, Payload } from "./payload.ts";

export interface HookResult extends ToolResult {
  /** The host itself refused the call's name or arguments. */
  refused: boolean;
}

/** What one hook process leaves in the store for the next about a faulty call. It holds no argument. */
interface HookRecord {
  record: TelemetryRecord;
  /** Whether the note that depends on the call's result has been given. */
  isAnswered?: boolean;
}

const recordKey = ({ tool, id }: Call): string => `call ${tool}\n${id}`;
const batchKey = ({ ids }: TurnContext): string => `batches ${ids.agent}`;

function repairedIdentityOf({ call, outcome }: CheckedCall): string {
  return identityOf({ tool: call.tool, arguments: (safeRepairs(outcome) ?? call).arguments });
}

export class HookSession extends StoredSession {
  constructor(
    private readonly dialect: HookDialect,
    private readonly payload: Payload,
    options: Pick<SessionOptions, "schemaFolder" | "validatorsFor">,
  ) {
    super({ ...options, host: dialect }, textOf(payload.session_id));
    this.ports.countBlock = (call, due, turn) => this.countBlock(call, due, turn);
  }

  /** False where the state folder cannot be written, as in DSH's sandbox, so that nothing outlasts this process. */
  private isPersistent(): boolean {
    return this.folder?.isWritable() ?? true;
  }

  /** The host's log, where it has to take the place of the store. */
  private loggedHistory(): LoggedHistory | undefined {
    const history = this.dialect.loggedHistory?.(this.payload);
    return history && !this.isPersistent() ? history : undefined;
  }

  /** Whether the session knows what came before, from its store or from the host's log. */
  remembers(): boolean {
    return this.isPersistent() || this.loggedHistory() !== undefined;
  }

  /** For Stop. */
  async atStop(reply: Reply, turn: Turn): Promise<CheckedReplyDecision> {
    await this.loggedHistory()?.replayReplies(this.ports, turn);
    return this.onReply(reply, turn);
  }

  /** For PreToolUse. */
  async beforeRun(call: HookCall, turn: Turn): Promise<CheckedDecision> {
    const { settings } = turn;
    await this.recallFileOf(call, turn);
    const { decision, toRecord } = await this.decide(await this.check(call, turn), turn);
    const { action, checked } = decision;
    // Providers reuse call ids, so this clears what was left for an earlier call with the same one.
    this.takeRecord(call, "before");
    // A later stage sees every call, so only a faulty one is recorded now.
    if ((isFault(toRecord.outcome.status) || action !== "passed") && !isIgnored(settings, call.tool)) {
      const record = this.recorder.addCall(toRecord, { action, stage: "before" }, settings);
      if (action !== "passed") this.leaveRecord(call, { record });
    }
    this.endRetries(checked, turn);
    const { status, note } = checked.outcome;
    const isSuspect = status === "unchecked" && note !== undefined;
    return isSuspect && this.notesSuspectsEarly(turn) ? { ...decision, note: wordNote(note) } : decision;
  }

  /** For the events that show a result. */
  async afterRun(call: HookCall, result: HookResult, stage: Stage, turn: Turn, addNote: AddNote): Promise<CheckedCall> {
    const bySchema = await this.check(call, turn);
    const byFiles = await this.explainByFiles(bySchema, result, turn);
    const checked = byFiles ?? bySchema;
    const ending = byFiles ? { ...result, failed: true, tolerated: false } : result;
    if (!isIgnored(turn.settings, call.tool)) await this.review(checked, ending, stage, turn, addNote);

    // Two events may show the same result, and the session must follow it only once.
    const isFollowedHere = (stage === "batch") === (this.dialect.followsBatches === true);
    const isFollowed = isFollowedHere && (this.isPersistent() || (await this.recallCallsBefore(call, result, turn)));
    this.endRetries(checked, turn);
    if (!isFollowed) return checked;
    if (stage === "batch") this.ports.store.write(batchKey(turn), { count: this.batchCount(turn) + 1 });
    await this.follow(call, result, checked, turn, addNote);
    return checked;
  }

  private async recallFileOf(call: Call, turn: Turn): Promise<void> {
    const { builtIns, loggedHistory } = this.dialect;
    const isEdit = loggedHistory && fileUseOf(call, turn.settings, builtIns)?.tool.action === "edit";
    if (isEdit) await this.loggedHistory()?.replayFile(call, this.ports, turn);
  }

  private async recallCallsBefore(call: Call, { text }: ToolResult, turn: Turn): Promise<boolean> {
    return !wasBlockedByUs(text) && ((await this.loggedHistory()?.replayCalls(call, this.ports, turn)) ?? false);
  }

  /**
   * Claude Code refuses a missing file, or an edit that misses, before it asks any hook. So if a call of a file tool did
   * not succeed and its file shows why, this returns the call with that fault.
   */
  private async explainByFiles(checked: CheckedCall, result: HookResult, turn: Turn): Promise<CheckedCall | undefined> {
    const use = rulesOf(turn.settings).assists && fileUseOf(checked.call, turn.settings, this.dialect.builtIns);
    if (!use || hasSucceeded(use, result) || result.refused || wasBlockedByUs(result.text)) return undefined;
    await this.recallFileOf(checked.call, turn);
    const byFiles = await checkAgainstFiles(checked, turn, this.ports);
    return byFiles.outcome !== checked.outcome && isFault(byFiles.outcome.status) ? byFiles : undefined;
  }

  private async check(call: HookCall, turn: Turn): Promise<CheckedCall> {
    // Outside `assist`, a hook only reports on a call that has no schema, even if it is cut off.
    const checkText = (text: string): Promise<CheckedCall> =>
      check({ ...call, arguments: text }, turn, this.ports, rulesOf(turn.settings).assists);
    const asSent = await checkText(call.arguments);
    if (call.runsWith === undefined || call.runsWith === call.arguments || !isFault(asSent.outcome.status))
      return asSent;
    // If the host has mended the text just as we would, the call works without us and must not be blocked for it.
    const asRun = await checkText(call.runsWith);
    return repairedIdentityOf(asRun) === repairedIdentityOf(asSent) ? asRun : asSent;
  }

  private notesSuspectsEarly({ settings }: Turn): boolean {
    return this.dialect.hearsNotesBeforeCall === true && rulesOf(settings).notesSuspects === "always";
  }

  /** Records a call that has its result, and adds the note that no earlier stage gave. */
  private async review(
    checked: CheckedCall,
    result: HookResult,
    stage: Stage,
    turn: Turn,
    addNote: AddNote,
  ): Promise<void> {
    const { call, outcome } = checked;
    const earlier = this.takeRecord(call, stage);
    const hasFinding = outcome.status !== "valid" || outcome.note !== undefined;
    const isBlocked = wasBlockedByUs(result.text) && (hasFinding || earlier !== undefined);
    const isRewritten = earlier?.record.action === "rewritten";
    const wasHandled = isRewritten || (hasFinding && earlier !== undefined && earlier.record.action !== "passed");
    // A call that was repaired only in part is still owed a note on the faults that were left.
    const isOwedNote = isRewritten && earlier.record.status !== "repaired" && !earlier.isAnswered;
    const isAnswered = isBlocked || (wasHandled && !isOwedNote);
    const reason = isAnswered ? undefined : await this.reasonForNote(checked, result, isRewritten, turn);
    const wordIt = (claims: Claims): string | undefined => noteOnResult(checked, reason, isRewritten, claims);
    const isNoted = await this.tryToTell(wordIt, addNote);

    const isGuided = isNoted && hasFinding && outcome.status !== "unchecked";
    const action: Action = isBlocked ? "blocked" : result.refused ? "host-refused" : isGuided ? "guided" : "passed";
    // This stage may see the repaired input, but the record is of the call as it was sent.
    const record =
      earlier && (wasHandled || earlier.record.action === action)
        ? this.recorder.add({ ...earlier.record, stage, time: new Date().toISOString() }, turn.settings)
        : this.recorder.addCall(checked, { action, stage }, turn.settings);
    if (stage !== "batch" && !isBlocked && (wasHandled || isGuided))
      this.leaveRecord(call, { record, isAnswered: true });
  }

  /** Wording a note counts it as given, so that count is taken back if the note cannot be added. */
  private async tryToTell(wordIt: (claims: Claims) => string | undefined, addNote: AddNote): Promise<boolean> {
    const { store } = this.ports;
    const claimed: string[] = [];
    const note = wordIt({ claim: (key) => store.claim(key) && claimed.push(key) > 0 });
    if (note !== undefined && (await addNote(note))) return true;
    for (const key of claimed) store.write(key, undefined);
    return false;
  }

  /** The session's reason, adjusted for what this hook has said or missed before the call ran. */
  private async reasonForNote(
    checked: CheckedCall,
    result: HookResult,
    isRewritten: boolean,
    turn: Turn,
  ): Promise<ResultReason | undefined> {
    const reason = reasonForNote(checked, result, isRewritten, turn.settings);
    if (reason === "suspect") return this.notesSuspectsEarly(turn) && !result.refused ? undefined : reason;
    if (reason === undefined) return undefined;
    if (result.refused) return "stopped";
    if (!isRewritten && (await this.missedBlock(checked, result, turn))) return "unrepaired";
    // The note on a success is given once for each field, which takes a store to remember.
    return reason === "succeeded" && !this.isPersistent() ? undefined : reason;
  }

  /** Whether a call ran that should have been blocked, because the hook did not see its arguments in time. */
  private async missedBlock(checked: CheckedCall, { failed }: ToolResult, turn: Turn): Promise<boolean> {
    if (rulesOf(turn.settings).blocks === "all") return isFault(checked.outcome.status);
    return !failed && blocksDue(checked, turn, false) > 0 && (await this.countBlock(checked.call, 1, turn)) === 0;
  }

  private async countBlock(call: Call, due: number, turn: TurnContext): Promise<number> {
    const { dialect, payload } = this;
    if (!this.isPersistent()) {
      const history = this.loggedHistory();
      if (history) return history.timesBlocked(call);
      // With no store and no log, a block could never be lifted, so every call is taken for a repeat.
      if (rulesOf(turn.settings).blocks === "harmful") return 1;
    }
    // A payload names no reply, but a new one follows each batch of results. Not every host reports batches.
    const reply = `${turn.ids.prompt} ${this.batchCount(turn)}`;
    const hasSeenResult = async (id: string): Promise<boolean> =>
      (await dialect.hasSeenResult?.(id, payload).catch(() => true)) ?? true;
    return countBlock(call, due, { ...turn.ids, reply }, this.ports.store, hasSeenResult);
  }

  private batchCount(turn: TurnContext): number {
    return this.ports.store.read<{ count: number }>(batchKey(turn))?.count ?? 0;
  }

  private leaveRecord(call: Call, record: HookRecord): void {
    if (call.id) this.ports.store.write(recordKey(call), record);
  }

  /** Providers reuse ids, so a record from this stage or a later one belongs to another call. */
  private takeRecord(call: Call, stage: Stage): HookRecord | undefined {
    const { store } = this.ports;
    const left = store.read<HookRecord>(recordKey(call));
    if (!left) return undefined;
    store.write(recordKey(call), undefined);
    return STAGES.indexOf(left.record.stage ?? stage) < STAGES.indexOf(stage) ? left : undefined;
  }
}
