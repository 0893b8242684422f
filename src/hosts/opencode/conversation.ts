// What the plugins for OpenCode 1 and 2 share.

import { PARSE_ERROR_STATUSES } from "../../engine/replies/parse-errors.ts";
import { engine } from "../../entries/jsonl/node-client.ts";
import { type Notice, PluginClient, type PluginTurn } from "../../entries/jsonl/plugin-client.ts";
import type { RequestContext } from "../../entries/jsonl/request.ts";
import { repairEventStream } from "../../formats/byte-stream.ts";
import { asEventStream, hasUnparsableCall, replyForError } from "../../formats/parse-errors.ts";
import type { RelayCallbacks } from "../../formats/parts.ts";
import { formatByTools, type ModelRequest, readRequest, textsIn } from "../../formats/request.ts";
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

/** One session of the host. It checks the model's responses. A subclass adds what differs between OpenCode 1 and 2. */
export abstract class Conversation extends PluginClient {
  /** The plugin's hooks keep this up to date. */
  readonly context: RequestContext = {};
  /** The tools in the latest request to the model. */
  protected tools: readonly OfferedTool[] = [];
  protected readonly turn: PluginTurn = {
    context: () => this.context,
    showNotice: (notice) => this.showNotice(notice),
  };

  /** The tool that a dummy call names. */
  protected abstract readonly dummyTool: string;
  /** The tool that the host runs by itself when the model calls a name that is not on offer. No mode may block that. */
  protected abstract runsAs(name: string): string;
  protected abstract showNotice(notice: Notice): void;

  constructor(host: string, session: string) {
    super(engine, host, session);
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
      const codec = request.codecFor(true, this.dummyTool);
      const checked = repairEventStream(response.body, codec, this.relayCallbacks(request));
      return new Response(checked, { status, statusText, headers });
    };
  }

  /** An error in a hook would end the host's turn. So it is only recorded, and the host goes on as it would without us. */
  async failingOpen<Result>(step: string, work: () => Result | Promise<Result>): Promise<Result | undefined> {
    try {
      return await work();
    } catch (error) {
      this.reportError(this.turn, step, error instanceof Error ? error.name : typeof error);
      return undefined;
    }
  }

  /** A plugin denies a call by throwing. */
  protected async denyIfBlocked(callId: string): Promise<void> {
    if (this.decisionOn(callId)?.action === "blocked") throw new Error(await this.reportResult(callId, "", true));
  }

  /** If the server could not parse the model's call, gives an ordinary stream in place of its error. */
  private async checkError(response: Response, request: ModelRequest): Promise<Response> {
    const codec = request.codecFor(false, this.dummyTool);
    const reply = await this.failingOpen("reply", async () =>
      replyForError(await response.clone().text(), codec, this.relayCallbacks(request)),
    );
    return reply ? new Response(asEventStream(reply, request.format)) : response;
  }

  private relayCallbacks(request: ModelRequest): RelayCallbacks {
    const { tools, limits, history, instructions, hasHiddenHistory } = request;
    // When an agent reaches its limit of steps, OpenCode 1 prefills the reply with words that forbid calls.
    const isLastStep = history.at(-1)?.kind === "reply";
    const context = { ...this.context, ...limits, ...(isLastStep && { allowedTools: [] }), tools };
    const isOffered = (tool: string): boolean => tools.some(({ name }) => name === tool);
    const callbacks = this.callbacksFor({
      ...this.turn,
      context: () => context,
      conversation: () => ({ history: textsIn(history), instructions: instructions(), hasHiddenHistory }),
    });
    return {
      ...callbacks,
      model: `${context.model} ${request.model}`,
      // The host copes with an id that the provider reuses, so the relay needs only the number of earlier calls.
      takenIds: { size: request.pastCallIds.length, has: () => false },
      beforeCall: (call) => {
        const runsAs = this.runsAs(call.tool);
        return callbacks.beforeCall({ ...call, tool: !isOffered(call.tool) && isOffered(runsAs) ? runsAs : call.tool });
      },
      hasUnparsableCall: () => hasUnparsableCall(history),
      callForBlockedReply: () => ({ tool: this.dummyTool, arguments: JSON.stringify(DUMMY_INPUT) }),
    };
  }
}
