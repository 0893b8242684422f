// A Cordis plugin that runs in DSH's own process, outside the sandbox that its command hooks run in.

import { decideCall, isDisabled } from "../../protocols/jsonl/client.ts";
import { PendingDecisions } from "../../protocols/jsonl/pending-decisions.ts";
import { mapToolCalls, type StreamChunk, type StreamTool } from "./stream.ts";

interface Request {
  provider: string;
  model: string;
  tools?: StreamTool[];
  sessionId?: string;
}

interface Execution {
  callId: string;
  agent?: { session: { header: { id: string } } };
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
      result: { content: unknown[] },
      next: () => Promise<ToolDecision>,
    ) => Promise<ToolDecision>,
  ): void;
  tools: { guard(reasonToDeny: (execution: Execution) => string | undefined): void };
  logger: { warn(message: string): void };
}

export const name = "tool-repair";
export const inject = ["tools"];

/** `config` is the row's, with the keys of config.json. The engine checks it, so a mistake cannot stop DSH. */
export function apply(ctx: Context, config?: object): void {
  if (isDisabled()) return;
  const pending = new PendingDecisions();

  ctx.on("llm/stream", ({ tools, provider, model, sessionId: session }, next) => {
    if (!tools?.length) return next();
    return mapToolCalls(next(), async (call) => {
      const schema = tools.find((tool) => tool.name === call.name)?.parameters;
      const knownTools = schema ? undefined : tools.map((tool) => tool.name);
      const answer = await decideCall({
        host: "dsh",
        session,
        callId: call.id,
        tool: call.name,
        arguments: call.arguments,
        provider,
        model,
        schema,
        knownTools,
        config,
      });
      pending.set(session, call.id, answer);
      return answer.action === "passed" ? undefined : answer.arguments;
    });
  });

  ctx.tools.guard(({ agent, callId }) => {
    const answer = pending.get(agent?.session.header.id, callId);
    return answer?.action === "blocked" ? answer.note : undefined;
  });

  ctx.on("tools/post-execute", async ({ agent, callId }, result, next) => {
    const decision = await next();
    const answer = pending.take(agent?.session.header.id, callId);
    if (!answer?.note || answer.action === "blocked" || decision.kind !== "accept" || "value" in decision)
      return decision;
    // DSH joins text blocks with no separator.
    return {
      ...decision,
      content: [...(decision.content ?? result.content), { type: "text", text: `\n\n${answer.note}` }],
    };
  });
}
