// One step of `generateText` or `streamText`. It has a session of its own, and connects the relay's callbacks to it.

import { SdkAttempt } from "../../../formats/ai-sdk/reply.ts";
import {
  type CallOptions,
  limitsOf,
  type Model,
  type Prompt,
  type ReplyPart,
} from "../../../formats/ai-sdk/request.ts";
import { instructionsIn } from "../../../formats/format.ts";
import type { RelayCallbacks } from "../../../formats/parts.ts";
import { correctsFinish } from "../../../session/modes.ts";
import type { CheckedDecision, Session } from "../../../session/session.ts";
import type { Turn } from "../../../session/turn.ts";
import { readTools } from "../../../state/schemas/tool-lists.ts";
import { memorySession, reportCall, reportReply, turnOf } from "../memory-session.ts";
import type { AdapterOptions } from "../types.ts";
import { type CallNotes, type ReplayedPrompt, replayPrompt, withNotes } from "./notes.ts";

export class SdkStep {
  private readonly notes = new Map<string, CallNotes>();
  private replies = 0;
  private hasNudged = false;

  private constructor(
    private readonly options: AdapterOptions,
    readonly params: CallOptions,
    private readonly session: Session,
    private readonly turn: Turn,
    private readonly replayed: ReplayedPrompt,
  ) {}

  static async start(options: AdapterOptions, params: CallOptions, model: Model): Promise<SdkStep> {
    const { provider, modelId, specificationVersion } = model;
    if (/^v[12]$/.test(specificationVersion))
      throw new TypeError("toolRepairMiddleware needs version 6 or later of `ai`");
    const session = memorySession();
    const base = turnOf(options);
    const turn: Turn = {
      ...base,
      ...(!options.model && { origin: { provider, model: modelId } }),
      // The SDK validates each call itself, and a Zod schema may coerce what its JSON Schema does not allow.
      tools: { ...base.tools, offered: readTools(params.tools), runBy: "unknown-client" },
    };
    return new SdkStep(options, params, session, turn, await replayPrompt(params.prompt, session, turn));
  }

  get prompt(): Prompt {
    return this.replayed.prompt;
  }

  newAttempt(canRetry: boolean, isStreamed: boolean): SdkAttempt {
    const { promptId, history } = this.replayed;
    const known: Turn = {
      ...this.turn,
      ids: { prompt: promptId, reply: `${this.replies++}`, request: "step" },
      limits: limitsOf(this.params),
      history: () => ({ messages: history, instructions: instructionsIn(this.params.prompt) }),
      delivery: {
        canApply: () => true,
        canAsk: () => canRetry,
        canBlock: () => reply.canBeRetried,
        reportsResults: false,
      },
    };
    // The response names its model only once it has begun.
    const turn = (): Turn => ({ ...known, origin: { ...known.origin, ...reply.served } });
    const callbacks = this.callbacksFor(turn, () => reply.hasOtherContent);
    // A reply that is not streamed is complete already, and its calls may follow the repeated text.
    if (isStreamed)
      callbacks.onRunaway = async () =>
        reply.hasOtherContent ? undefined : (await this.session.onRunaway(turn())).note;
    // Anthropic's API refuses the ids that some models use.
    callbacks.needsPlainIds = /anthropic|bedrock|messages/.test(this.turn.origin.provider ?? "");
    const reply: SdkAttempt = new SdkAttempt(this.params, callbacks);
    return reply;
  }

  /** Attaches our notes to a call that goes to the SDK. */
  annotate(part: ReplyPart): ReplyPart {
    if (part.type !== "tool-call" || part.providerExecuted) return part;
    const followsNudge = this.hasNudged;
    this.hasNudged = false;
    return withNotes(part, { ...this.notes.get(part.toolCallId), followsNudge });
  }

  private callbacksFor(turn: () => Turn, isLeftAlone: () => boolean): RelayCallbacks {
    const { session, options } = this;
    return {
      model: this.turn.origin.model,
      correctsFinish: correctsFinish({ ...this.turn, limits: limitsOf(this.params) }),
      // Generated ids count the conversation's calls. An id that the provider reuses stays.
      takenIds: { size: this.replayed.callCount, has: () => false },
      beforeCall: (call) => session.beforeCall(call, turn()),
      onReply: async (reply) => {
        if (!reply.parseError && isLeftAlone()) return { action: "passed", calls: [], content: reply.content };
        const decision = await session.onReply(reply, turn());
        reportReply(options, decision);
        if (decision.action !== "blocked") return decision;
        this.hasNudged ||= decision.outcome.stalled === true;
        return decision.outcome.leak ? { ...decision, content: "" } : decision;
      },
      onCall: (id, decision: CheckedDecision) => {
        this.notes.set(id, { note: decision.note, failureNote: decision.failureNote, copies: decision.copies });
        reportCall(options, id, decision);
      },
    };
  }
}
