import { isIgnored } from "../config/profiles.ts";
import type { Settings } from "../config/settings.ts";
import type { ReplyOutcome, SentReply } from "../engine/check-reply.ts";
import { PREFIX } from "../engine/messages.ts";
import { isFault, type Outcome } from "../engine/types.ts";
import type { Sighting } from "../telemetry/record.ts";
import { printErrorLine } from "../util/terminal.ts";
import type { CheckedCall, SeenCall } from "./checked-call.ts";
import { Checker, type Sources } from "./checker.ts";
import { ALL_POWERS, decide, decideReplyAction, type Powers } from "./decide.ts";
import type { CallDecision, ReplyDecision } from "./decision.ts";
import { type Memory, ProcessMemory } from "./memory.ts";
import { guidanceOn, joinNotes, noteOnSuccess } from "./notes.ts";
import { problemsLeft } from "./problems.ts";
import { Recorder } from "./recorder.ts";
import { SessionFolder } from "./session-folder.ts";
import type { Turn } from "./turn.ts";

const SEND_A_REAL_CALL = `${PREFIX} Your reply ends in a tool call written as text, so nothing ran. Send it again as a real tool call.`;
const ASKED_AGAIN = "tool-repair asked the model again: its call came as text";

/** The one pipeline: check a call or reply, decide, remember, record. Without an `id` it keeps no state on disk. */
export class Session {
  readonly checker: Checker;
  readonly recorder: Recorder;
  readonly folder: SessionFolder | undefined;
  private readonly inProcess = new ProcessMemory();
  private hasRemembered = false;

  constructor(sources: Sources, id?: string) {
    this.folder = id === undefined ? undefined : new SessionFolder(id);
    this.checker = new Checker(sources, this.folder?.path);
    this.recorder = new Recorder(sources.host?.name ?? "", id);
  }

  /** Opening it costs a write, so only a call with something to remember should. */
  openMemory(): Memory {
    this.hasRemembered = true;
    return this.folder?.isWritable() ? this.folder : this.inProcess;
  }

  /** The whole pipeline for a call that a plugin or the proxy caught before the host parsed it. */
  async decideCall(sent: SeenCall, turn: Turn, powers = ALL_POWERS): Promise<CallDecision & { outcome: Outcome }> {
    // Providers stream nothing for a call without arguments, and every host reads that as `{}`.
    const call = sent.arguments === "" && !sent.cutOff ? { ...sent, arguments: "{}" } : sent;
    const checked = await this.checker.checkCall(call, turn);
    const decision = this.settle(checked, turn.settings, powers);
    if (turn.settings.debug) await printErrorLine(this.recorder.debugLine(checked));
    this.forgetAsking(turn);
    this.save();
    const text = decision.action === "rewritten" ? decision.arguments : sent.arguments;
    return { ...decision, arguments: text, outcome: checked.outcome };
  }

  /** The whole pipeline for a finished reply that has no call. */
  async decideReply(
    reply: SentReply,
    turn: Turn,
    powers = ALL_POWERS,
  ): Promise<ReplyDecision & { outcome: ReplyOutcome }> {
    const { settings, agent = "" } = turn;
    const { outcome, model } = await this.checker.checkReply(reply, turn);
    const action = decideReplyAction(outcome, settings.mode, powers, () => this.openMemory().count("asked", agent));
    if (action !== "blocked") this.forgetAsking(turn);

    const attempts: CheckedCall[] = [];
    for (const { repairs, ...call } of outcome.calls) {
      const checked = await this.checker.checkCall(call, turn);
      attempts.push({ ...checked, outcome: { ...checked.outcome, status: "repaired", repairs } });
    }
    if (outcome.status === "rejected") {
      const call = { tool: outcome.tool ?? "", arguments: reply.content };
      attempts.push({ call, model, outcome: { status: "rejected", arguments: "", repairs: [] } });
    }
    const calls = action === "rewritten" ? attempts.map((each) => this.settle(each, settings, powers, true)) : [];
    for (const attempt of action === "rewritten" ? [] : attempts)
      this.recorder.add(this.recorder.describe(attempt, { action, stage: "stream", leak: true }, settings), settings);
    this.save();

    const decision = { action, calls, content: (action === "rewritten" ? outcome : reply).content, outcome };
    if (action !== "blocked") return decision;
    return { ...decision, note: outcome.message ?? SEND_A_REAL_CALL, notice: settings.quiet ? undefined : ASKED_AGAIN };
  }

  /** Ends a run of replies that were sent back to the model. */
  forgetAsking({ agent = "" }: Turn): void {
    this.folder?.forget("asked", agent);
    this.inProcess.forget("asked", agent);
  }

  /** Writes the records, and what was learned. It never throws. */
  save(): void {
    this.recorder.flush();
    try {
      if (this.hasRemembered || this.checker.hasLearned()) this.folder?.tidyOnce();
      this.hasRemembered = false;
      this.checker.save();
    } catch {
      // This state is only an aid.
    }
  }

  /** Decides, adds the notes for either result, and records. */
  private settle(checked: CheckedCall, settings: Settings, powers: Powers, leak?: Sighting["leak"]): CallDecision {
    const { call, outcome } = checked;
    let decision: CallDecision = { action: "passed", tool: call.tool, arguments: call.arguments };
    if (isIgnored(settings, call.tool)) return decision;
    if (settings.mode !== "observe" && (isFault(outcome.status) || outcome.message !== undefined)) {
      const memory = this.openMemory();
      decision = decide(checked, settings.mode, powers, memory);
      if (decision.action !== "blocked" && powers.canBlock) decision = withNotes(checked, decision, settings, memory);
    }
    const record = this.recorder.describe(checked, { action: decision.action, stage: "stream", leak }, settings);
    this.recorder.add(record, settings);
    // A plugin that cannot block has hooks beside it, which speak for it.
    if (!powers.canBlock && isFault(outcome.status)) this.folder?.remember(call, { record, unsaid: decision.note });
    return settings.quiet ? { ...decision, notice: undefined } : decision;
  }
}

function withNotes(checked: CheckedCall, decision: CallDecision, { mode }: Settings, memory: Memory): CallDecision {
  const { status, message, warnings } = checked.outcome;
  if (status === "unchecked") return { ...decision, [mode === "assist" ? "failureNote" : "note"]: message };
  const isMended = decision.action === "rewritten" && status === "repaired" && !warnings;
  return {
    ...decision,
    note: joinNotes(
      decision.note,
      noteOnSuccess(checked, problemsLeft(checked.outcome, decision.action === "rewritten"), memory),
    ),
    failureNote: isMended ? undefined : guidanceOn(checked, memory),
  };
}
