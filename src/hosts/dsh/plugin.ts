// A Cordis plugin that runs in DSH's own process, outside the sandbox that its command hooks run in.

import { randomUUID } from "node:crypto";
import type { Reply } from "../../engine/types.ts";
import { createClient } from "../../entries/jsonl/node-client.ts";
import type { PluginClient } from "../../entries/jsonl/plugin-client.ts";
import { NO_REPLY } from "../../formats/fields.ts";
import { repairStream } from "../../formats/relay.ts";
import { MAX_RETRIES } from "../../session/modes.ts";
import { dig } from "../../util/values.ts";
import { ChunkCodec, contextOf, conversationOf, hasUnparsableCall } from "./codec.ts";
import { ResponseWatch } from "./response-watch.ts";
import type { StreamChunk, StreamRequest } from "./stream-types.ts";

interface Request extends StreamRequest {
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
    listener: (request: Request, next: () => AsyncIterable<StreamChunk>) => AsyncIterable<StreamChunk>,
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

/** For each agent, how many replies in a row have hit the token limit. */
const cutOffReplies = new WeakMap<Agent, number>();

/**
 * At the token limit DSH drops the calls and ends the turn, so the model would never read why it was blocked. This
 * turns such a finish into an ordinary one, as often in a row as the session allows retries.
 */
function finishOf(finish: StreamChunk, agent: Agent, endsInBlock: boolean): StreamChunk {
  const count = dig(finish, "reason", "kind") === "max-tokens" ? (cutOffReplies.get(agent) ?? 0) + 1 : 0;
  const goesOn = count > 0 && count <= MAX_RETRIES && endsInBlock;
  cutOffReplies.set(agent, goesOn ? count : 0);
  return goesOn ? ({ ...finish, reason: { kind: "stop" } } as StreamChunk) : finish;
}

async function* checkedStream(
  client: PluginClient,
  request: Request,
  stream: AsyncIterable<StreamChunk>,
  { agent, config }: { agent: Agent | undefined; config: object | undefined },
): AsyncGenerator<StreamChunk> {
  const { model, sessionId: session } = request;
  const context = { ...contextOf(request), config, cwd: agent?.session.header.cwd };
  const isBlocked = (callId: string): boolean => client.blockReason(session, callId) !== undefined;
  let blockedReply: Reply | undefined;
  let isLastCallBlocked = false;
  const watch = new ResponseWatch();
  const codec = new ChunkCodec(isBlocked, (hasText) => watch.parseError(hasText));
  const callbacks = client.callbacksFor({
    session,
    context: () => context,
    conversation: () => conversationOf(request),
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
    if (dig(chunk, "block", "type") === "tool-call") isLastCallBlocked = isBlocked(String(dig(chunk, "block", "id")));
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
  const client = createClient("dsh");
  if (!client) return;
  client.engine.start();

  ctx.on("llm/stream", (request, next) => {
    if (!request.tools?.length || request.purpose) return next();
    return checkedStream(client, request, next(), { agent: ctx.get("agents")?.get(request.sessionId), config });
  });

  ctx.tools.guard(({ agent, callId }) => client.blockReason(agent?.session.header.id, callId));

  ctx.on("tools/post-execute", async ({ agent, callId }, result, next) => {
    const session = agent?.session.header.id;
    const ours = client.decisionOn(session, callId);
    if (ours?.notice) tellUser(agent, ours.notice);
    // Other plugins may refuse the result or replace it.
    const theirs = await next();
    const content = theirs.content ?? result.content;
    const note = await client.reportResult(session, callId, content, result.isError || theirs.kind !== "accept");
    if (!note || ours?.action === "blocked" || theirs.kind !== "accept" || "value" in theirs) return theirs;
    // DSH joins text blocks with no separator.
    return { ...theirs, content: [...content, { type: "text", text: `\n\n${note}` }] };
  });
}
