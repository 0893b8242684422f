// The client that all TypeScript plugins share. It asks the binary about each call and reply, keeps each decision until
// the host runs the call, reports the result, and passes on notices and errors. A plugin adds only its host's hooks.
// Claude Code's mod has no Node APIs, so this file uses none.
import type { Call, CallWithId, Reply } from "../../engine/types.ts";
import { instructionsIn, isInstruction } from "../../formats/fields.ts";
import type { RelayCallbacks } from "../../formats/parts.ts";
import type { CallDecision, Decision, ReplyDecision } from "../../session/decision.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { contentText, dig, isRecord, listOf, textOf, tryParse, unlessRejected } from "../../util/values.ts";
import type { CallRequest, ReplyRequest, RequestContext } from "./request.ts";
import type { ResidentEngine } from "./resident-engine.ts";

/** What the model has been shown. The session needs it to tell a call sent as text from a quotation. */
export type ConversationTexts = Pick<ReplyRequest, "history" | "instructions" | "hasHiddenHistory">;

/** One line for the user. */
export interface Notice {
  text: string;
  action: Decision["action"];
  /** Absent if the notice is about a whole reply. */
  callId?: string | undefined;
}

/** What a plugin tells the client about one request to the model, and how it talks to the user and the model. */
export interface PluginTurn {
  /** The fields to send with each question. `calledTool` is given when the question is about a call. */
  context(calledTool?: string): RequestContext | Promise<RequestContext>;
  /** It can be large, so it is asked for only when a reply has no call. */
  conversation?(): ConversationTexts | Promise<ConversationTexts>;
  showNotice(notice: Notice): void;
  /** Sends the model a note on its reply and makes the turn go on. Absent if the host has no hook for that. */
  sendToModel?(note: string, reply: Reply): void;
}

/** A decision without the call's name and arguments, which can be large. */
type PendingDecision = Omit<CallDecision, "tool" | "arguments">;

/** The host may drop a call before it runs, and nothing else would remove its decision. */
const MAX_PENDING_DECISIONS = 1000;
/** The decisions on the calls whose results have not been reported yet, for all of the host's sessions. */
const pending = new RecentMap<string, PendingDecision>(MAX_PENDING_DECISIONS);

/** For a host whose messages have a `role`. `system` is its system prompt, if that is not one of the messages. */
export function conversationTexts(messages: unknown, system?: unknown): ConversationTexts {
  const isHistory = (message: unknown): boolean => dig(message, "role") !== "assistant" && !isInstruction(message);
  return {
    history: Array.isArray(messages) ? messages.filter(isHistory).map(contentText) : undefined,
    instructions: instructionsIn(messages, system),
  };
}

/** Anything but a well-formed answer lets the call through as it was sent. */
function readCallDecision(answer: unknown, sent: Call): CallDecision {
  const keys = ["action", "tool", "arguments", "note", "notice", "ticket"];
  const [action, tool = sent.tool, text, note, notice, ticket] = keys.map((key) => textOf(dig(answer, key)));
  const fields = { note, notice, ticket, awaitsResult: dig(answer, "awaitsResult") === true };
  const freeForm = dig(answer, "freeForm") === true;
  if (action === "rewritten" && text !== undefined) return { action, tool, arguments: text, freeForm, ...fields };
  const isBlocked = action === "blocked" && note !== undefined;
  return { action: isBlocked ? "blocked" : "passed", tool: sent.tool, arguments: sent.arguments, ...fields };
}

/** Anything but a well-formed answer leaves the reply as it is. */
function readReplyDecision(answer: unknown, sent: Reply): ReplyDecision {
  const keys = ["action", "content", "note", "notice"];
  const [action, content = "", note, notice] = keys.map((key) => textOf(dig(answer, key)));
  const calls = listOf(dig(answer, "calls")) as CallDecision[];
  if (action === "rewritten" && calls.length > 0) return { action, calls, content, notice };
  const isBlocked = action === "blocked" && note !== undefined;
  return { action: isBlocked ? "blocked" : "passed", calls: [], content: sent.content, note, notice };
}

/** The client for one session of the host. It keeps no state of its own, so a plugin may make one for each event. */
export class PluginClient {
  constructor(
    private readonly engine: ResidentEngine,
    private readonly host: string,
    public session: string | undefined,
  ) {}

  /** What the relay needs to check the reply of one turn. */
  callbacksFor(turn: PluginTurn): Required<Pick<RelayCallbacks, "beforeCall" | "onReply" | "onCall" | "onError">> {
    return {
      beforeCall: (call) => this.askAboutCall(turn, call),
      onReply: (reply) => this.checkReply(turn, reply),
      onCall: (callId, decision) => this.keepDecision(turn, callId, decision),
      onError: (step, errorName) => this.reportError(turn, step, errorName),
    };
  }

  /** Checks a reply that has no call. `shown` says that it is too late to add a call to it. */
  async checkReply(turn: PluginTurn, reply: Reply & Pick<ReplyRequest, "shown">): Promise<ReplyDecision> {
    const conversation = await turn.conversation?.();
    const answer = await this.engine.ask({ ...(await this.contextOf(turn)), ...conversation, ...reply });
    const decision = readReplyDecision(answer, reply);
    const { action, note, notice } = decision;
    if (action === "blocked" && note) turn.sendToModel?.(note, reply);
    if (notice) turn.showNotice({ text: notice, action });
    return decision;
  }

  /**
   * Checks a call that the relay did not see, just before the host runs it. Gives the input to run it with if it was
   * repaired. Whether it is blocked is found out as for any other call.
   */
  async checkParsedCall(
    turn: PluginTurn,
    { id: callId, ...call }: CallWithId,
    schema?: unknown,
  ): Promise<Record<string, unknown> | undefined> {
    const decision = await this.askAboutCall(turn, { ...call, callId, schema });
    this.keepDecision(turn, callId, decision);
    const repaired = decision.action === "rewritten" ? tryParse(decision.arguments) : undefined;
    return isRecord(repaired) ? repaired : undefined;
  }

  decisionOn(callId: string): PendingDecision | undefined {
    return pending.get(this.keyOf(callId));
  }

  /** If the call must not run, what the model is told instead. */
  blockReason(callId: string): string | undefined {
    const decision = this.decisionOn(callId);
    return decision?.action === "blocked" ? decision.note : undefined;
  }

  /** Reports a call's result and forgets the call. Gives the note to add to the result, or a blocked call's reason. */
  async reportResult(callId: string, content: unknown, failed: boolean): Promise<string | undefined> {
    const { ticket, awaitsResult, note } = this.decisionOn(callId) ?? {};
    pending.delete(this.keyOf(callId));
    if (ticket === undefined) return note;
    const { host, session } = this;
    const answer = this.engine.ask({ host, session, ticket, result: contentText(content), failed });
    // If no note can come, there is no need to wait: lines are handled in order, so this one precedes the next call.
    return awaitsResult ? textOf(dig(await answer, "note")) : undefined;
  }

  /** Call ids are unique only within a session. */
  private keyOf(callId: string): string {
    return `${this.session}\n${callId}`;
  }

  private async contextOf(turn: PluginTurn, calledTool?: string): Promise<RequestContext> {
    return { ...(await turn.context(calledTool)), host: this.host, session: this.session };
  }

  private async askAboutCall(turn: PluginTurn, call: CallRequest): Promise<CallDecision> {
    return readCallDecision(await this.engine.ask({ ...(await this.contextOf(turn, call.tool)), ...call }), call);
  }

  /** Replaces the decision on any earlier call with the same id. */
  private keepDecision(turn: PluginTurn, callId: string, decision: CallDecision): void {
    const { tool: _tool, arguments: _text, ...rest } = decision;
    pending.set(this.keyOf(callId), rest);
    if (decision.notice) turn.showNotice({ text: decision.notice, action: decision.action, callId });
  }

  /** Only the error's name is sent, because its message may hold the model's text. */
  protected reportError(turn: PluginTurn, failedStep: string, errorName: string): void {
    void unlessRejected(async () => {
      const { host, session, model, config } = await this.contextOf(turn);
      await this.engine.ask({ host, session, model, config, failedStep, errorName });
    });
  }
}
