// A Cordis plugin that runs in DSH's own process, outside the sandbox that its command hooks run in.

import { engine, isDisabled } from "../../entries/jsonl/client.ts";
import { PendingDecisions } from "../../entries/jsonl/pending-decisions.ts";
import { NO_REPLY } from "../../formats/format.ts";
import { repairStream } from "../../formats/relay.ts";
import { dig } from "../../util/values.ts";
import { type Agent, tellModel, tellPerson } from "./agent.ts";
import { ChunkCodec, contextOf, historyOf, instructionsOf } from "./codec.ts";
import type { StreamChunk, StreamRequest } from "./stream-types.ts";

interface Request extends StreamRequest {
  /** Set on a side request, such as for a summary, whose calls never run. */
  purpose?: string;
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

/** How many replies in a row may hit the token limit before the turn ends, as it does at once on the bare DSH. */
const MAX_CUT_OFF_REPLIES = 2;
const cutOffReplies = new WeakMap<Agent, number>();

/** At the token limit DSH drops the calls and ends the turn, so the model would never hear why it was blocked. */
function finishOf(finish: StreamChunk, agent: Agent, endsInBlock: boolean): StreamChunk {
  const count = dig(finish, "reason", "kind") === "max-tokens" ? (cutOffReplies.get(agent) ?? 0) + 1 : 0;
  const goesOn = count > 0 && count <= MAX_CUT_OFF_REPLIES && endsInBlock;
  cutOffReplies.set(agent, goesOn ? count : 0);
  return goesOn ? ({ ...finish, reason: { kind: "stop" } } as StreamChunk) : finish;
}

export const name = "tool-repair";
export const inject = ["tools"];

/** `config` is the row's, with the keys of config.json. The engine checks it, so a mistake cannot stop DSH. */
export function apply(ctx: Context, config?: object): void {
  if (isDisabled()) return;
  engine.start();
  const pending = new PendingDecisions("dsh", engine);

  async function* repaired(request: Request, stream: AsyncIterable<StreamChunk>): AsyncGenerator<StreamChunk> {
    const { model, sessionId: session } = request;
    const agent = ctx.get("agents")?.get(session);
    const context = { ...contextOf(request), host: "dsh", session, config, cwd: agent?.session.header.cwd };
    let endsInBlock = false;
    let isSentBackEmpty = false;
    const codec = new ChunkCodec((callId) => pending.get(session, callId)?.action === "blocked");
    const chunks = repairStream(stream, codec, {
      model,
      onError: (...error) => engine.reportError(context, ...error),
      beforeCall: (call) => engine.beforeCall({ ...context, ...call }),
      async onReply(reply) {
        const decision = await engine.onReply({
          ...context,
          ...reply,
          history: historyOf(request),
          instructions: instructionsOf(request),
        });
        endsInBlock = decision.action === "blocked";
        isSentBackEmpty = endsInBlock && reply.content.trim() === "";
        if (endsInBlock && agent && decision.note) tellModel(agent, decision.note);
        if (decision.notice) tellPerson(agent, decision.notice);
        return decision;
      },
      onCall(callId, decision) {
        pending.set(session, callId, decision);
        endsInBlock = decision.action === "blocked";
      },
    });
    for await (const chunk of chunks) {
      // Strict providers refuse a history with an empty message in it.
      if (chunk.type === "finish" && isSentBackEmpty) yield* codec.textBefore(chunk, NO_REPLY);
      yield chunk.type === "finish" && agent ? finishOf(chunk, agent, endsInBlock) : chunk;
    }
  }

  ctx.on("llm/stream", (request, next) =>
    request.tools?.length && !request.purpose ? repaired(request, next()) : next(),
  );

  ctx.tools.guard(({ agent, callId }) => {
    const decision = pending.get(agent?.session.header.id, callId);
    return decision?.action === "blocked" ? decision.note : undefined;
  });

  ctx.on("tools/post-execute", async ({ agent, callId }, result, next) => {
    const session = agent?.session.header.id;
    const ours = pending.get(session, callId);
    // Shown any sooner, it would stand under the call before.
    if (ours?.notice) tellPerson(agent, ours.notice);
    const theirs = await next();
    const note = await pending.finish(
      session,
      callId,
      theirs.content ?? result.content,
      result.isError || theirs.kind !== "accept",
    );
    if (!note || ours?.action === "blocked" || theirs.kind !== "accept" || "value" in theirs) return theirs;
    // DSH joins text blocks with no separator.
    return { ...theirs, content: [...(theirs.content ?? result.content), { type: "text", text: `\n\n${note}` }] };
  });
}
