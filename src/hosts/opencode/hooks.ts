import { engine, isDisabled } from "../../protocols/jsonl/client.ts";
import { PendingDecisions } from "../../protocols/jsonl/pending-decisions.ts";
import { RecentMap } from "../../util/recent-map.ts";
import type { Plugin } from "./api.ts";
import { intercept, SESSION_HEADER } from "./intercept.ts";
import { SessionStep } from "./session-step.ts";

const KEPT_SESSIONS = 200;

/** OpenCode's plugin, recording under the given host's name. The host calls it once for each project that it opens. */
export function pluginFor(host: string): Plugin {
  const steps = new RecentMap<string, SessionStep>(KEPT_SESSIONS);
  const stepOf = (session: string): SessionStep | undefined => steps.get(session);
  const pending = new PendingDecisions(host, engine);
  let isIntercepting = false;

  return async ({ client }) => {
    if (isDisabled()) return {};
    engine.start();
    // A `fetch` set in the config would replace the one that a provider's login installs. The global one lies beneath both.
    if (!isIntercepting) globalThis.fetch = intercept(globalThis.fetch, stepOf) as typeof fetch;
    isIntercepting = true;
    let servers: string[] = [];

    return {
      async config({ provider = {}, mcp = {} }) {
        // As the names of their tools spell them.
        servers = Object.keys(mcp).map((server) => server.replace(/[^\w-]/g, "_"));
        // One that is there already need not go through the global one.
        for (const { options } of Object.values(provider))
          if (options?.fetch) options.fetch = intercept(options.fetch, stepOf);
      },
      async "chat.headers"({ sessionID: session, agent, model }, { headers }) {
        // A title is asked of another model, beside the real request. A header that is there is from a second copy of
        // this plugin, as when both the user and the project have one; that copy then has the session.
        if (agent === "title" || SESSION_HEADER in headers) return;
        headers[SESSION_HEADER] = session;
        const context = {
          host,
          session,
          servers,
          provider: model.providerID,
          model: model.id,
          replyId: crypto.randomUUID(),
        };
        steps.set(session, new SessionStep(client, context, pending));
      },
      async "tool.execute.before"(execution, { args }) {
        stepOf(execution.sessionID)?.beforeRun(execution, args);
      },
      async "tool.execute.after"(execution, result) {
        await stepOf(execution.sessionID)?.afterRun(execution, result);
      },
      async "experimental.chat.messages.transform"(_input, { messages }) {
        for (const part of messages.findLast(({ info }) => info.role === "assistant")?.parts ?? [])
          if (part.type === "tool") await stepOf(part.sessionID)?.noteFailure(part);
      },
    };
  };
}
