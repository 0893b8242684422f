// The plugin for DSH. It runs in DSH's own process, outside the sandbox that command hooks run in.
//
// - `llm/stream` wraps each reply, with the request's own schemas. Approvals and guards see the call that will run.
// - A guard denies a blocked call, and `tools/post-execute` adds notes to a result.
// - A question or a nudge goes to the model as a steering message.
//
// In Code Mode the `run_code` call is checked, but not the calls that its program makes. They never pass through the
// model's stream, and DSH has no way to change their arguments.

import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { isEmptyChunk, PARSE_ERROR_STATUSES, readParseError } from "../../engine/replies/parse-errors.ts";
import type { ParseError, Reply } from "../../engine/types.ts";
import { engine, isDisabled } from "../../entries/jsonl/node-client.ts";
import { conversationTexts, PluginClient } from "../../entries/jsonl/plugin-client.ts";
import { SERVER_SENT_EVENTS } from "../../formats/byte-stream.ts";
import { NO_REPLY } from "../../formats/fields.ts";
import { repairStream } from "../../formats/relay.ts";
import { MAX_RETRIES } from "../../session/modes.ts";
import { tryParse, unlessRejected } from "../../util/values.ts";
import { type Chunk, ChunkCodec, contextOf, hasUnparsableCall, type Request } from "./codec.ts";

interface SessionRequest extends Request {
  sessionId?: string;
  /** Set on a side request, such as for a summary, whose calls never run. */
  purpose?: string;
}

interface Agent {
  session: {
    header: { id: string; version: number; cwd?: string };
    append(type: string, data: object): void;
  };
  steer(message: object): void;
}

interface Execution {
  callId: string;
  agent?: Agent;
}

interface ToolDecision {
  kind: string;
  content?: unknown[];
  value?: unknown;
}

interface Context {
  on(
    event: "llm/stream",
    listener: (request: SessionRequest, next: () => AsyncIterable<Chunk>) => AsyncIterable<Chunk>,
  ): void;
  on(
    event: "tools/post-execute",
    listener: (
      execution: Execution,
      result: { content: unknown[]; isError: boolean },
      next: () => Promise<ToolDecision>,
    ) => Promise<ToolDecision>,
  ): void;
  get(service: "agents"): { get(session: string | undefined): Agent | undefined } | undefined;
  tools: { guard(reasonToDeny: (execution: Execution) => string | undefined): void };
}

export const name = "tool-repair";
export const inject = ["tools"];

/** Sends the model a message. A turn that would have ended goes on because of it. */
function tellModel(agent: Agent, text: string): void {
  // The form of `source` changed in version 4 of the log, and DSH cannot reopen a log that holds the wrong form.
  const source = agent.session.header.version >= 4 ? { kind: `plugin:${name}` } : { kind: "plugin", plugin: name };
  agent.steer({ id: randomUUID(), role: "user", content: [{ type: "text", text }], source });
}

/**
 * Logs the notice as the result of a command, which is the only row of the web interface that the model is not sent.
 * Headless DSH has only stderr.
 */
function tellUser(agent: Agent | undefined, text: string): void {
  // A line on stderr would spoil the screen of a profile that has taken over the terminal.
  if (!process.stdin.isRaw) process.stderr.write(`${text}\n`);
  const commandId = randomUUID();
  try {
    agent?.session.append("command/run", { commandId, name, source: { kind: "user" } });
    agent?.session.append("command/done", { commandId, kind: "success", text: text.replace(`${name} `, "") });
  } catch {
    // A notice that cannot be shown must not make the call fail.
  }
}

/** SGLang follows its error with `[DONE]`, and the error may follow a blank event. */
const KEPT_EVENTS = 3;

const current = new AsyncLocalStorage<ResponseWatch>();
let isFetchWrapped = false;

function wrapFetch(): void {
  const inner = globalThis.fetch;
  const outer = async (...request: Parameters<typeof fetch>): Promise<Response> => {
    const watch = current.getStore();
    const response = await inner(...request);
    return watch ? watch.read(response) : response;
  };
  globalThis.fetch = Object.assign(outer, inner);
  isFetchWrapped = true;
}

/**
 * Finds out whether the server failed to parse the model's call. DSH's own adapter ignores an error within a stream,
 * and both adapters keep only the message of an error response. So the end of the response is read in the global
 * `fetch`, where nothing is changed or delayed.
 */
class ResponseWatch {
  private errorBody: string | undefined;
  private lastEvents: Uint8Array[] = [];
  private hasClosed = false;

  /** Yields an adapter's chunks. Streams overlap, so only a `fetch` that is made on the way to a chunk is watched. */
  async *follow(stream: AsyncIterable<Chunk>): AsyncGenerator<Chunk> {
    if (!isFetchWrapped) wrapFetch();
    const chunks = stream[Symbol.asyncIterator]();
    yield* {
      [Symbol.asyncIterator]: () => ({
        next: () => current.run(this, () => chunks.next()),
        return: async () => (await chunks.return?.()) ?? { done: true, value: undefined },
      }),
    } satisfies AsyncIterable<Chunk>;
  }

  /** `hasText` tells whether the model had begun its output. */
  parseError(hasText: boolean): ParseError | undefined {
    if (this.errorBody !== undefined) return readParseError(this.errorBody);
    const texts = this.lastEvents.map(SERVER_SENT_EVENTS.dataOf).filter(Boolean);
    if (this.hasClosed && hasText && isEmptyChunk(tryParse(texts.at(-1) ?? ""))) return {};
    return readParseError(texts.findLast((text) => text !== "[DONE]"));
  }

  async read(response: Response): Promise<Response> {
    [this.errorBody, this.lastEvents, this.hasClosed] = [undefined, [], false];
    if (PARSE_ERROR_STATUSES.includes(response.status))
      this.errorBody = await unlessRejected(() => response.clone().text());
    if (response.status !== 200 || !response.headers.get("content-type")?.includes("event-stream")) return response;
    const splitter = SERVER_SENT_EVENTS.splitter();
    const tap = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, controller) => {
        this.lastEvents = this.lastEvents.concat(splitter.push(chunk)).slice(-KEPT_EVENTS);
        controller.enqueue(chunk);
      },
      flush: () => {
        this.lastEvents.push(splitter.take());
        this.hasClosed = true;
      },
    });
    return new Response(response.body?.pipeThrough(tap), response);
  }
}

/** For each agent, how many replies in a row have hit the token limit. */
const cutOffReplies = new WeakMap<Agent, number>();

/**
 * At the token limit DSH drops the calls and ends the turn, so the model would never read why it was blocked. This
 * turns such a finish into an ordinary one, so that the whole calls before the last run and the model goes on. That
 * is a retry which only this plugin makes, so like the proxy's retry loop it keeps to the limit by itself.
 */
function finishOf(finish: Chunk, agent: Agent, endsInBlock: boolean): Chunk {
  const count = finish.reason?.kind === "max-tokens" ? (cutOffReplies.get(agent) ?? 0) + 1 : 0;
  const goesOn = count > 0 && count <= MAX_RETRIES && endsInBlock;
  cutOffReplies.set(agent, goesOn ? count : 0);
  return goesOn ? { ...finish, reason: { kind: "stop" } } : finish;
}

const clientFor = (session: string | undefined): PluginClient => new PluginClient(engine, "dsh", session);

async function* checkedStream(
  request: SessionRequest,
  stream: AsyncIterable<Chunk>,
  agent: Agent | undefined,
  config: object | undefined,
): AsyncGenerator<Chunk> {
  const { model, messages = [], system } = request;
  const client = clientFor(request.sessionId);
  const context = { ...contextOf(request), config, cwd: agent?.session.header.cwd };
  const isBlocked = (callId: string): boolean => client.blockReason(callId) !== undefined;
  let blockedReply: Reply | undefined;
  let isLastCallBlocked = false;
  const watch = new ResponseWatch();
  const codec = new ChunkCodec(isBlocked, (hasText) => watch.parseError(hasText));
  const callbacks = client.callbacksFor({
    context: () => context,
    conversation: () => conversationTexts(messages, system),
    showNotice({ text, callId }) {
      // A notice about a call is shown once the call has run. Now it would appear under the call before.
      if (callId === undefined) tellUser(agent, text);
    },
    sendToModel(note, reply) {
      // After a parse error, the note becomes the result of the calls that the server left unfinished.
      const denied = codec.unfinishedCallIds;
      for (const id of denied) callbacks.onCall(id, { action: "blocked", note, tool: "", arguments: "" });
      if (denied.length > 0) return;
      blockedReply = reply;
      if (agent) tellModel(agent, note);
    },
  });
  const relayCallbacks = { ...callbacks, model, hasUnparsableCall: () => hasUnparsableCall(request) };
  for await (const chunk of repairStream(watch.follow(stream), codec, relayCallbacks)) {
    if (chunk.block?.type === "tool-call") isLastCallBlocked = isBlocked(chunk.block.id ?? "");
    if (chunk.type !== "finish") {
      yield chunk;
      continue;
    }
    // Strict providers refuse a history with an empty message in it.
    if (blockedReply?.content.trim() === "") yield* codec.textBefore(chunk, NO_REPLY);
    yield agent ? finishOf(chunk, agent, isLastCallBlocked || blockedReply !== undefined) : chunk;
  }
}

/**
 * `config` comes from the plugin's row in the patch file, and has the keys of config.json. The binary checks it, so a
 * mistake in it cannot stop DSH.
 */
export function apply(ctx: Context, config?: object): void {
  if (isDisabled()) return;
  engine.start();

  ctx.on("llm/stream", (request, next) => {
    if (!request.tools?.length || request.purpose) return next();
    return checkedStream(request, next(), ctx.get("agents")?.get(request.sessionId), config);
  });

  ctx.tools.guard(({ agent, callId }) => clientFor(agent?.session.header.id).blockReason(callId));

  ctx.on("tools/post-execute", async ({ agent, callId }, result, next) => {
    const client = clientFor(agent?.session.header.id);
    const ours = client.decisionOn(callId);
    if (ours?.notice) tellUser(agent, ours.notice);
    // Other plugins may refuse the result or replace it.
    const theirs = await next();
    const content = theirs.content ?? result.content;
    const note = await client.reportResult(callId, content, result.isError || theirs.kind !== "accept");
    if (!note || ours?.action === "blocked" || theirs.kind !== "accept" || "value" in theirs) return theirs;
    // DSH joins text blocks with no separator.
    return { ...theirs, content: [...content, { type: "text", text: `\n\n${note}` }] };
  });
}
