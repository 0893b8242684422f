// OpenCode calls every export of a plugin file, so this one has a single export.

import { decideCall, decideCallNow, decideReply, isDisabled } from "../../protocols/jsonl/client.ts";
import type { CallRequest } from "../../protocols/jsonl/messages.ts";
import { PendingDecisions } from "../../protocols/jsonl/pending-decisions.ts";
import { isRecord, tryParse } from "../../util/values.ts";
import { type Fetch, intercept, type OnRequest, SESSION_HEADER } from "./intercept.ts";

interface Session {
  provider: string;
  model: string;
  schemas?: Map<string, unknown> | undefined;
}

interface Execution {
  tool: string;
  sessionID: string;
  callID: string;
}

interface Hooks {
  config?(config: { provider?: Record<string, { options?: { fetch?: Fetch } }> }): Promise<void>;
  "chat.headers"?(
    input: { sessionID: string; model: { id: string; providerID: string } },
    output: { headers: Record<string, string> },
  ): Promise<void>;
  "tool.execute.before"?(input: Execution, output: { args: unknown }): Promise<void>;
  "tool.execute.after"?(input: Execution, output?: { output?: unknown; content?: unknown }): Promise<void>;
}

const KEPT_SESSIONS = 200;
const sessions = new Map<string, Session>();
const pending = new PendingDecisions();
let intercepting = false;

function requestFor(session: string, callId: string, name: string, text: string): CallRequest {
  const { provider, model, schemas } = sessions.get(session) ?? {};
  // OpenCode itself runs `Read` as `read`.
  const tool = !schemas?.has(name) && schemas?.has(name.toLowerCase()) ? name.toLowerCase() : name;
  const schema = schemas?.get(tool);
  const knownTools = schema || !schemas ? undefined : [...schemas.keys()];
  return { host: "opencode", session, callId, tool, arguments: text, provider, model, schema, knownTools };
}

const onRequest: OnRequest = (session, schemas) => {
  const known = sessions.get(session);
  if (known) known.schemas = schemas;
  return {
    decideCall: (call) => decideCall(requestFor(session, call.callId, call.tool, call.arguments)),
    decideReply: (reply) => decideReply({ host: "opencode", session, ...reply }),
    onCall: (callId, decision) => pending.set(session, callId, decision),
  };
};

/** For a provider whose stream was not read. History keeps the original unless `args` is changed in place, at once. */
function repairParsed({ tool, sessionID, callID }: Execution, args: unknown): void {
  if (tool === "invalid" || !isRecord(args)) return;
  const answer = decideCallNow(requestFor(sessionID, callID, tool, JSON.stringify(args)));
  pending.set(sessionID, callID, answer);
  const repaired = answer.action === "rewritten" ? tryParse(answer.arguments) : undefined;
  if (!isRecord(repaired)) return;
  for (const key of Object.keys(args)) delete args[key];
  Object.defineProperties(args, Object.getOwnPropertyDescriptors(repaired));
}

export async function ToolRepair(): Promise<Hooks> {
  if (isDisabled()) return {};
  // A `fetch` set in the config would replace the one that a provider's login installs. The global one lies beneath both.
  if (!intercepting) globalThis.fetch = intercept(globalThis.fetch, onRequest) as typeof fetch;
  intercepting = true;

  return {
    async config({ provider = {} }) {
      // One that is there already need not go through the global one.
      for (const { options } of Object.values(provider))
        if (options?.fetch) options.fetch = intercept(options.fetch, onRequest);
    },
    async "chat.headers"({ sessionID, model }, { headers }) {
      const schemas = sessions.get(sessionID)?.schemas;
      sessions.delete(sessionID);
      sessions.set(sessionID, { provider: model.providerID, model: model.id, schemas });
      if (sessions.size > KEPT_SESSIONS) sessions.delete(sessions.keys().next().value as string);
      headers[SESSION_HEADER] = sessionID;
    },
    async "tool.execute.before"(execution, { args }) {
      const { sessionID, callID } = execution;
      if (!pending.get(sessionID, callID)) repairParsed(execution, args);
      if (pending.get(sessionID, callID)?.action === "blocked") throw new Error(pending.take(sessionID, callID)?.note);
    },
    async "tool.execute.after"({ sessionID, callID }, output) {
      const note = pending.take(sessionID, callID)?.note;
      if (!note || !output) return;
      if (Array.isArray(output.content)) output.content.push({ type: "text", text: note });
      else if (typeof output.output === "string") output.output += `\n\n${note}`;
    },
  };
}
