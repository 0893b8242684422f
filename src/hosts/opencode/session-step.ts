import { beforeCallNow, engine } from "../../protocols/jsonl/client.ts";
import type { RequestContext } from "../../protocols/jsonl/messages.ts";
import type { PendingDecisions } from "../../protocols/jsonl/pending-decisions.ts";
import type { Deciders } from "../../protocols/stream/parts.ts";
import type { Decision } from "../../session/decision.ts";
import type { OfferedTool } from "../../session/turn.ts";
import { isRecord, tryParse, unlessRejected } from "../../util/values.ts";
import { type Client, type Execution, INVALID_TOOL, type ToolPart, type ToolResult } from "./api.ts";
import type { RequestListener } from "./intercept.ts";

/** A session from one request to the model until the next: gets decisions on the reply, and delivers them. */
export class SessionStep implements RequestListener {
  private readonly startedAt = Date.now();

  constructor(
    private readonly client: Client,
    private readonly context: RequestContext,
    private readonly pending: PendingDecisions,
  ) {}

  decidersFor(tools: OfferedTool[]): Deciders {
    const { context } = this;
    context.tools = tools;
    const isOffered = (tool: string): boolean => tools.some(({ name }) => name === tool);
    return {
      beforeCall: (call) => {
        // OpenCode itself runs `Read` as `read`, so no mode may block that.
        const tool = !isOffered(call.tool) && isOffered(call.tool.toLowerCase()) ? call.tool.toLowerCase() : call.tool;
        return engine.beforeCall({ ...context, ...call, tool });
      },
      onReply: async (reply) => this.shown(await engine.onReply({ ...context, ...reply })),
      onCall: (callId, decision) => this.pending.set(context.session, callId, this.shown(decision)),
      callForBlockedReply: () => ({
        tool: INVALID_TOOL,
        arguments: JSON.stringify({ tool: "unknown", error: "The call was written as text." }),
      }),
    };
  }

  /** Throwing is how a plugin denies a call. */
  beforeRun(execution: Execution, args: unknown): void {
    const { sessionID, callID } = execution;
    const decision = this.pending.get(sessionID, callID) ?? this.decideParsed(execution, args);
    if (decision?.action !== "blocked") return;
    void this.pending.finish(sessionID, callID, "", true);
    throw new Error(decision.note);
  }

  async afterRun({ tool, sessionID, callID }: Execution, result: ToolResult | undefined): Promise<void> {
    const hasFailed = tool === INVALID_TOOL || result?.isError === true;
    const note = await this.pending.finish(sessionID, callID, result?.content ?? result?.output, hasFailed);
    if (!note || !result) return;
    if (Array.isArray(result.content)) result.content.push({ type: "text", text: note });
    else if (typeof result.output === "string") result.output += `\n\n${note}`;
  }

  /**
   * No hook fires when a call fails, so the note joins its error as the next request is made. It is stored too, which
   * keeps later requests the same, also once the session is resumed.
   */
  async noteFailure(part: ToolPart): Promise<void> {
    const { id, sessionID, messageID, callID, state } = part;
    // A call of an earlier step may have had the same id.
    if (state.status !== "error" || (state.time?.end ?? 0) < this.startedAt) return;
    const note = await this.pending.finish(sessionID, callID, state.error, true);
    if (!note) return;
    state.error += `\n\n${note}`;
    const url = `/session/${sessionID}/message/${messageID}/part/${id}`;
    const headers = { "Content-Type": "application/json" };
    // The server is an extra: a session goes on without it.
    await unlessRejected(() => this.client._client.patch({ url, body: part, headers }));
  }

  /** For a provider whose stream was not read. History keeps the original unless `args` is changed in place, at once. */
  private decideParsed({ tool, sessionID, callID }: Execution, args: unknown): Decision | undefined {
    if (tool === INVALID_TOOL || !isRecord(args)) return undefined;
    const request = { ...this.context, replyId: undefined, callId: callID, tool, arguments: JSON.stringify(args) };
    const decision = this.shown(beforeCallNow(request));
    this.pending.set(sessionID, callID, decision);
    const repaired = decision.action === "rewritten" ? tryParse(decision.arguments) : undefined;
    if (isRecord(repaired)) {
      for (const key of Object.keys(args)) delete args[key];
      Object.defineProperties(args, Object.getOwnPropertyDescriptors(repaired));
    }
    return decision;
  }

  private shown<Shown extends Decision>(decision: Shown): Shown {
    const { notice: message, action } = decision;
    const variant = action === "rewritten" ? "info" : "warning";
    if (message) void unlessRejected(() => this.client.tui.showToast({ body: { message, variant } }));
    return decision;
  }
}
