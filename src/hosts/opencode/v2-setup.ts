// The plugin for OpenCode 2.
import { engine, isDisabled } from "../../entries/jsonl/client.ts";
import { PendingDecisions } from "../../entries/jsonl/pending-decisions.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { Conversation, KEPT_CONVERSATIONS, serverPrefix } from "./conversation.ts";
import type { Context, RequestEvent } from "./v2-api.ts";
import { noticeRow, withNotesAsMessages } from "./v2-messages.ts";
import { ToolRuns } from "./v2-tool-runs.ts";

const HOST = "opencode@2";

const VERSION = {
  standInTool: "tool-repair",
  runsAs: (name: string): string => (name === "bash" ? "shell" : name),
};

/** The host calls it once for each project that it opens. */
export async function setup(host: Context): Promise<void> {
  if (isDisabled()) return;
  engine.start();
  const pending = new PendingDecisions(HOST, engine);
  const sessions = new RecentMap<string, ToolRuns>(KEPT_CONVERSATIONS);

  function open(session: string): ToolRuns {
    let runs = sessions.get(session);
    if (!runs) {
      const context = { host: HOST, session, cwd: host.location.directory };
      const version = { ...VERSION, tellPerson: noticeRow(host, session) };
      runs = new ToolRuns(new Conversation(context, pending, version), host.tool);
    }
    sessions.set(session, runs);
    return runs;
  }

  async function showNotes(event: RequestEvent): Promise<void> {
    const runs = open(event.sessionID);
    await runs.conversation.failingOpen("messages", async () => {
      event.messages = withNotesAsMessages(await runs.withRefusalsNoted(event.messages));
    });
  }

  await host.session.hook("prompt", ({ sessionID, messageID }) => {
    open(sessionID).conversation.context.promptId = messageID;
  });
  await host.session.hook("context", async ({ sessionID, model, messages, tools = {} }) => {
    const runs = open(sessionID);
    const { conversation } = runs;
    runs.offered = tools;
    runs.forgetScripts();
    const servers = await conversation.failingOpen("servers", async () => (await host.mcp.list()).data);
    Object.assign(conversation.context, {
      provider: model.providerID,
      model: model.id,
      servers: servers?.map(({ name }) => serverPrefix(name)),
      // A retry is made from the same messages.
      replyId: `${messages.findLast(({ id }) => id)?.id}`,
    });
  });
  for (const request of ["context", "compaction", "generate", "title"] as const)
    await host.session.hook(request, showNotes);
  await host.session.hook("http.response", async (event) => {
    if (event.kind !== "primary") return;
    const { conversation } = open(event.sessionID);
    await conversation.failingOpen("request", async () => {
      event.response = conversation.checkerFor(await event.request.clone().text())(event.response);
    });
  });
  await host.tool.hook("execute.before", (execution) => sessions.get(execution.sessionID)?.before(execution));
  await host.tool.hook("execute.after", async (finished) => {
    const runs = sessions.get(finished.sessionID);
    await runs?.conversation.failingOpen("result", () => runs.after(finished));
  });
}
