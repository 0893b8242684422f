// The plugin for OpenCode 1 and Kilo.
import { engine, isDisabled } from "../../entries/jsonl/client.ts";
import { PendingDecisions } from "../../entries/jsonl/pending-decisions.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { isRecord, unlessRejected } from "../../util/values.ts";
import { type Client, INVALID_TOOL, type Plugin } from "./api.ts";
import { Conversation, type HostVersion, KEPT_CONVERSATIONS, serverPrefix } from "./conversation.ts";
import { intercept, SESSION_HEADER } from "./intercept.ts";
import { LastReply, withNotesAsMessages } from "./messages.ts";

/** Their requests are not the agent's own, though they carry its session and may offer a dummy tool. */
const SIDE_AGENTS = ["title", "summary", "compaction"];

interface HostSession {
  conversation: Conversation;
  /** The last message that the next request is made from. A retry is made from the same. */
  lastMessage?: string | undefined;
  /** Unset where another copy of this plugin has the session. */
  reply?: LastReply;
}

const versionWith = (client: Client): HostVersion => ({
  standInTool: INVALID_TOOL,
  runsAs: (name) => name.toLowerCase(),
  tellPerson(message, action) {
    const variant = action === "rewritten" ? "info" : "warning";
    void unlessRejected(() => client.tui.showToast({ body: { message, variant } }));
    // `run` shows no toasts. A line would spoil a screen that has taken over the terminal.
    if (process.argv.includes("run") && !process.stdin.isRaw) process.stderr.write(`${message}\n`);
  },
});

/** Records under the given host's name. The host calls it once for each project that it opens. */
export function pluginFor(host: string): Plugin {
  const sessions = new RecentMap<string, HostSession>(KEPT_CONVERSATIONS);
  const conversationOf = (session: string): Conversation | undefined => {
    const { reply, conversation } = sessions.get(session) ?? {};
    return reply && conversation;
  };
  const pending = new PendingDecisions(host, engine);
  let isIntercepting = false;

  return async ({ client, directory: cwd }) => {
    if (isDisabled()) return {};
    engine.start();
    // A `fetch` set in the config would replace the one that a provider's login installs. The global one lies beneath both.
    if (!isIntercepting) globalThis.fetch = intercept(globalThis.fetch, conversationOf) as typeof fetch;
    isIntercepting = true;
    let servers: string[] = [];

    function open(session: string): HostSession {
      const opened = sessions.get(session) ?? {
        conversation: new Conversation({ host, session }, pending, versionWith(client)),
      };
      sessions.set(session, opened);
      return opened;
    }

    return {
      async config({ provider = {}, mcp = {} }) {
        servers = Object.keys(mcp).map(serverPrefix);
        // One that is there already need not go through the global one.
        for (const { options } of Object.values(provider))
          if (options?.fetch) options.fetch = intercept(options.fetch, conversationOf);
      },
      async "chat.message"({ sessionID }, { message, parts }) {
        if (parts.some((part) => !("synthetic" in part && part.synthetic)))
          open(sessionID).conversation.context.promptId = message.id;
      },
      async "experimental.chat.messages.transform"(_input, { messages }) {
        const last = messages.at(-1)?.info;
        if (!last) return;
        const session = open(last.sessionID);
        session.lastMessage = last.id;
        await session.conversation.failingOpen("messages", async () => {
          await session.reply?.finishCalls(messages);
          // The host goes on with its own array.
          messages.splice(0, messages.length, ...withNotesAsMessages(messages));
        });
      },
      async "chat.headers"({ sessionID, agent, model }, { headers }) {
        // A header that is there is from a second copy of this plugin, as when both the user and the project have one.
        if (SIDE_AGENTS.includes(agent) || SESSION_HEADER in headers) return;
        headers[SESSION_HEADER] = sessionID;
        const session = open(sessionID);
        const { conversation, lastMessage: replyId = crypto.randomUUID() } = session;
        Object.assign(conversation.context, { cwd, servers, replyId, provider: model.providerID, model: model.id });
        session.reply = new LastReply(client, conversation);
      },
      async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
        const { conversation, reply } = sessions.get(sessionID) ?? {};
        if (!conversation || !reply) return;
        if (!conversation.decisionOn(callID) && tool !== INVALID_TOOL && isRecord(args)) {
          const schema = conversation.context.tools?.find(({ name }) => name === tool)?.schema;
          const { repaired } = await conversation.decideParsed(callID, tool, args, schema);
          if (repaired) {
            // The host ignores another object.
            for (const key of Object.keys(args)) delete args[key];
            Object.defineProperties(args, Object.getOwnPropertyDescriptors(repaired));
            reply.repairedInputs.set(callID, repaired);
          }
        }
        await conversation.denyIfBlocked(callID);
      },
      async "tool.execute.after"({ tool, sessionID, callID }, result) {
        const conversation = conversationOf(sessionID);
        if (typeof result?.output === "string") {
          const note = await conversation?.finish(callID, result.output, tool === INVALID_TOOL);
          if (note) result.output += `\n\n${note}`;
        } else if (result?.isError && Array.isArray(result.content)) {
          const note = await conversation?.finish(callID, result.content, true);
          if (note) result.content.push({ type: "text", text: note });
        }
      },
    };
  };
}
