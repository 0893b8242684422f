// What the plugins for OpenCode 1 and 2 share.

import { PARSE_ERROR_STATUSES } from "../../engine/replies/parse-errors.ts";
import type { Notice, PendingDecision, PluginClient, PluginTurn } from "../../entries/jsonl/plugin-client.ts";
import type { RequestContext } from "../../entries/jsonl/request.ts";
import { repairEventStream } from "../../formats/byte-stream.ts";
import { asEventStream, hasUnparsableCall, replyForError } from "../../formats/parse-errors.ts";
import type { RelayCallbacks } from "../../formats/parts.ts";
import type { ModelRequest } from "../../formats/request.ts";
import { formatByTools, readRequest, textsIn } from "../../formats/request.ts";
import type { OfferedTool } from "../../session/turn.ts";
import { dig, isRecord, tryParse } from "../../util/values.ts";

export const KEPT_CONVERSATIONS = 200;

/**
 * These hosts go on with a turn only after a call, and Kilo hides a message that a plugin adds during a turn. So to
 * send the model a note on its reply, we add a dummy call with this input and make it fail with the note. The user
 * sees that call. The model never does: in each request the call is replaced by the note, as a message.
 * `scan` recognises a dummy call by its `tool`.
 */
const DUMMY_INPUT = { tool: "unknown", error: "tool-repair sent the reply back to the model." };

export function isDummyInput(input: unknown): boolean {
  return dig(input, "tool") === DUMMY_INPUT.tool && dig(input, "error") === DUMMY_INPUT.error;
}

/** The note in a dummy call's error. There is none if the user interrupted the call. */
export function noteIn(error = ""): string | undefined {
  return /\[tool-repair\] .*/s.exec(error)?.[0];
}

/** An MCP server's name as it appears in the names of its tools. */
export const serverPrefix = (server: string): string => server.replace(/[^\w-]/g, "_");

/** What differs between OpenCode 1 and 2. */
export interface HostVersion {
  /** The tool that a dummy call names. */
  dummyTool: string;
  /** The tool that the host runs by itself when the model calls a name that is not on offer. No mode may block that. */
  runsAs(name: string): string;
  showNotice(notice: Notice): void;
}

/** One session of the host. It checks the model's responses, and keeps the decisions until the calls run. */
export class Conversation {
  /** The plugin's hooks keep this up to date. */
  readonly context: RequestContext = {};
  /** The tools in the latest request to the model. */
  tools: readonly OfferedTool[] = [];
  private readonly turn: PluginTurn;

  constructor(
    private readonly client: PluginClient,
    private readonly session: string,
    private readonly version: HostVersion,
  ) {
    this.turn = { session, context: () => this.context, showNotice: version.showNotice };
  }

  /** Reads a request to the model. Gives a function that wraps its response, so that the stream is checked. */
  checkerFor(requestText: string): (response: Response) => Response | Promise<Response> {
    const body = tryParse(requestText);
    const format = isRecord(body) && formatByTools(body);
    if (!format) return (response) => response;
    const request = readRequest(format, body);
    this.tools = request.tools;
    return (response) => {
      if (!response.body || !request.wantsStream) return response;
      if (PARSE_ERROR_STATUSES.includes(response.status)) return this.checkError(response, request);
      if (!response.ok) return response;
      const { status, statusText } = response;
      const headers = new Headers(response.headers);
      headers.delete("content-length");
      headers.delete("content-encoding");
      const codec = request.codecFor(true, this.version.dummyTool);
      const checked = repairEventStream(response.body, codec, this.callbacksFor(request));
      return new Response(checked, { status, statusText, headers });
    };
  }

  decisionOn(callId: string): PendingDecision | undefined {
    return this.client.decisionOn(this.session, callId);
  }

  /** Checks a call that no stream showed. Gives the input to run it with if it was repaired. */
  checkParsedCall(id: string, tool: string, input: object, schema: unknown): Promise<object | undefined> {
    return this.client.checkParsedCall(this.turn, { id, tool, arguments: JSON.stringify(input) }, schema);
  }

  /** A plugin denies a call by throwing. */
  async denyIfBlocked(callId: string): Promise<void> {
    if (this.decisionOn(callId)?.action === "blocked") throw new Error(await this.reportResult(callId, "", true));
  }

  /** Gives the note to add to the result. */
  reportResult(callId: string, content: unknown, failed: boolean): Promise<string | undefined> {
    return this.client.reportResult(this.session, callId, content, failed);
  }

  /** An error in a hook would end the host's turn, so it is only recorded. */
  failingOpen<Result>(step: string, work: () => Result | Promise<Result>): Promise<Result | undefined> {
    return this.client.failingOpen(this.turn, step, work);
  }

  /** If the server could not parse the model's call, gives an ordinary stream in place of its error. */
  private async checkError(response: Response, request: ModelRequest): Promise<Response> {
    const codec = request.codecFor(false, this.version.dummyTool);
    const reply = await this.failingOpen("reply", async () =>
      replyForError(await response.clone().text(), codec, this.callbacksFor(request)),
    );
    return reply ? new Response(asEventStream(reply, request.format)) : response;
  }

  private callbacksFor(request: ModelRequest): RelayCallbacks {
    const { tools, limits, history, instructions, hasHiddenHistory } = request;
    const { dummyTool, runsAs } = this.version;
    // When an agent reaches its limit of steps, OpenCode 1 prefills the reply with words that forbid calls.
    const isLastStep = history.at(-1)?.kind === "reply";
    const context = { ...this.context, ...limits, ...(isLastStep && { allowedTools: [] }), tools };
    const isOffered = (tool: string): boolean => tools.some(({ name }) => name === tool);
    const callbacks = this.client.callbacksFor({
      ...this.turn,
      context: () => context,
      conversation: () => ({ history: textsIn(history), instructions: instructions(), hasHiddenHistory }),
    });
    return {
      ...callbacks,
      model: `${context.model} ${request.model}`,
      // The host copes with an id that the provider reuses, so the relay needs only the number of earlier calls.
      takenIds: { size: request.pastCallIds.length, has: () => false },
      beforeCall(call) {
        const tool = !isOffered(call.tool) && isOffered(runsAs(call.tool)) ? runsAs(call.tool) : call.tool;
        return callbacks.beforeCall({ ...call, tool });
      },
      hasUnparsableCall: () => hasUnparsableCall(history),
      callForBlockedReply: () => ({ tool: dummyTool, arguments: JSON.stringify(DUMMY_INPUT) }),
    };
  }
}
