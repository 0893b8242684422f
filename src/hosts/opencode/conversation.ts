// What the plugins for OpenCode 1 and 2 share.

import { engine } from "../../entries/jsonl/client.ts";
import type { RequestContext } from "../../entries/jsonl/messages.ts";
import type { PendingDecisions } from "../../entries/jsonl/pending-decisions.ts";
import { repairEventStream } from "../../formats/byte-stream.ts";
import type { RelayCallbacks } from "../../formats/parts.ts";
import { formatByTools, type ModelRequest, readRequest, textsIn } from "../../formats/request.ts";
import type { CallDecision, Decision } from "../../session/decision.ts";
import { dig, isRecord, tryParse } from "../../util/values.ts";

/** Version 0.2 had the same `tool`, by which `scan` knows a stand-in. */
export const STAND_IN_INPUT = { tool: "unknown", error: "tool-repair sent the reply back to the model." };

export function isStandIn(input: unknown): boolean {
  return dig(input, "tool") === STAND_IN_INPUT.tool && dig(input, "error") === STAND_IN_INPUT.error;
}

/** The note in a stand-in's error. One that the user interrupted has none. */
export function noteIn(error = ""): string | undefined {
  return /\[tool-repair\] .*/s.exec(error)?.[0];
}

export const KEPT_CONVERSATIONS = 200;

/** What differs between the host's major versions. */
export interface HostVersion {
  standInTool: string;
  /** The tool that the host itself runs for a name that it does not offer. No mode may block that. */
  runsAs(name: string): string;
  tellPerson(notice: string, action: Decision["action"]): void;
}

/** An MCP server's name as its tools spell it. */
export const serverPrefix = (server: string): string => server.replace(/[^\w-]/g, "_");

/** One of the host's sessions, in either version: gets decisions on its replies, and keeps them for the calls' runs. */
export class Conversation {
  constructor(
    /** The host's hooks keep it up to date. */
    readonly context: RequestContext,
    private readonly pending: PendingDecisions,
    private readonly version: HostVersion,
  ) {}

  /** Reads a model's request, and gives the step that passes its response through the stream layer. */
  checkerFor(requestText: string): (response: Response) => Response {
    const body = tryParse(requestText);
    const format = isRecord(body) && formatByTools(body);
    if (!format) return (response) => response;
    const request = readRequest(format, body);
    this.context.tools = request.tools;
    return (response) => {
      if (!response.ok || !response.body || !request.wantsStream) return response;
      const { status, statusText } = response;
      const headers = new Headers(response.headers);
      headers.delete("content-length");
      headers.delete("content-encoding");
      const codec = request.codecFor(true, this.version.standInTool);
      const checked = repairEventStream(response.body, codec, this.decidersFor(request));
      return new Response(checked, { status, statusText, headers });
    };
  }

  decisionOn(callId: string): ReturnType<PendingDecisions["get"]> {
    return this.pending.get(this.context.session, callId);
  }

  /** For a call that no stream showed. Gives the decision, with the repaired input if there is one. */
  async decideParsed(
    callId: string,
    tool: string,
    input: unknown,
    schema?: unknown,
  ): Promise<CallDecision & { repaired?: Record<string, unknown> }> {
    const request = { ...this.context, tools: undefined, callId, tool, schema, arguments: JSON.stringify(input) };
    const decision = this.shown(await engine.beforeCall(request));
    this.pending.set(this.context.session, callId, decision);
    const repaired = decision.action === "rewritten" ? tryParse(decision.arguments) : undefined;
    return isRecord(repaired) ? { ...decision, repaired } : decision;
  }

  /** Throwing is how a plugin denies a call. */
  async denyIfBlocked(callId: string): Promise<void> {
    if (this.decisionOn(callId)?.action === "blocked") throw new Error(await this.finish(callId, "", true));
  }

  /** Reports a result, and gives the note to add to it. */
  finish(callId: string, content: unknown, failed: boolean): Promise<string | undefined> {
    return this.pending.finish(this.context.session, callId, content, failed);
  }

  /** An error in a hook would end the host's turn, so it is only recorded. */
  async failingOpen<Result>(step: string, work: () => Result | Promise<Result>): Promise<Result | undefined> {
    try {
      return await work();
    } catch (error) {
      engine.reportError(this.context, step, error instanceof Error ? error.name : typeof error);
      return undefined;
    }
  }

  private decidersFor({
    tools,
    limits,
    history,
    instructions,
    hasHiddenHistory,
    pastCallIds,
    model,
  }: ModelRequest): RelayCallbacks {
    const { standInTool, runsAs } = this.version;
    // At an agent's limit of steps, version 1 begins the reply itself, and forbids calls there only in words.
    const isLastStep = history.at(-1)?.kind === "reply";
    const context = { ...this.context, ...limits, ...(isLastStep && { allowedTools: [] }), tools };
    const isOffered = (tool: string): boolean => tools.some(({ name }) => name === tool);
    return {
      model: `${context.model} ${model}`,
      // The host copes with an id that its provider reuses, so that stays. Only the count is needed.
      takenIds: { size: pastCallIds.length, has: () => false },
      beforeCall(call) {
        const tool = !isOffered(call.tool) && isOffered(runsAs(call.tool)) ? runsAs(call.tool) : call.tool;
        return engine.beforeCall({ ...context, ...call, tool });
      },
      onReply: async (reply) =>
        this.shown(
          await engine.onReply({
            ...context,
            ...reply,
            history: textsIn(history),
            instructions: instructions(),
            hasHiddenHistory,
          }),
        ),
      onCall: (callId, decision) => this.pending.set(context.session, callId, this.shown(decision)),
      onError: (...error) => engine.reportError(context, ...error),
      callForBlockedReply: () => ({ tool: standInTool, arguments: JSON.stringify(STAND_IN_INPUT) }),
    };
  }

  private shown<Shown extends Decision>(decision: Shown): Shown {
    if (decision.notice) this.version.tellPerson(decision.notice, decision.action);
    return decision;
  }
}
