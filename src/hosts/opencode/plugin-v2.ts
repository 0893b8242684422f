// The plugin for OpenCode 2. It checks the model's responses in the `http.response` hook, and uses the tool hooks to
// block calls and add notes.

import { createClient } from "../../entries/jsonl/node-client.ts";
import type { Notice } from "../../entries/jsonl/plugin-client.ts";
import { NO_REPLY } from "../../formats/fields.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { contentText, dig, isRecord, own, unlessRejected } from "../../util/values.ts";
import { Conversation, isDummyInput, KEPT_CONVERSATIONS, noteIn, serverPrefix } from "./conversation.ts";

interface ContentPart {
  type: string;
  text?: string;
  /** A call's arguments. */
  input?: unknown;
  /** A call's id, which its result repeats. */
  id?: string;
  result?: { value?: { error?: { type: string; message: string } } };
}

interface Message {
  /** Absent on a message that holds a result. */
  id?: string;
  role: string;
  content: ContentPart[];
}

interface SessionEvent {
  sessionID: string;
}

/** The contents of a request that is about to be made. */
interface RequestEvent extends SessionEvent {
  model: { id: string; providerID: string };
  messages: Message[];
  tools?: Record<string, { input: unknown }>;
}

interface ResponseEvent extends SessionEvent {
  kind: "primary" | "compaction" | "title" | "generate";
  request: Request;
  response: Response;
}

/** A call that a script makes has the `id` of the call that runs the script. */
interface Execution extends SessionEvent {
  tool: string;
  id: string;
  input: unknown;
}

interface Finished extends Execution {
  result?: { content?: string | ContentPart[]; output?: unknown; metadata?: { truncated?: boolean; error?: boolean } };
  error?: { message: string };
}

type Hook<Events> = <Name extends keyof Events>(
  name: Name,
  listener: (event: Events[Name]) => Promise<void> | void,
) => Promise<unknown>;

export interface Context {
  location: { directory: string };
  mcp: { list(): Promise<{ data: { name: string }[] }> };
  session: {
    hook: Hook<
      Record<"context" | "compaction" | "generate" | "title", RequestEvent> & {
        prompt: SessionEvent & { messageID: string };
        "http.response": ResponseEvent;
      }
    >;
    /** Resolves when the session is idle. */
    wait(session: SessionEvent): Promise<unknown>;
    /** The user is shown `description`, and the model `text`. */
    synthetic(message: SessionEvent & { text: string; description: string; resume: boolean }): Promise<unknown>;
  };
  tool: {
    hook: Hook<{ "execute.before": Execution; "execute.after": Finished }>;
    /** An MCP tool's `input` is its JSON Schema. */
    list(): Promise<readonly { id: string; input: unknown }[]>;
  };
}

/** What the model would read in place of our notices. We remove it from requests, so it is sent only after uninstalling. */
const NOTICE_ROW_TEXT = "[tool-repair] The user was shown a notice. Ignore this line.";
const MAX_NOTICES = 10;

/**
 * OpenCode 2 gives plugins no toasts, so notices are collected and added to the session as one row. The row waits for
 * the end of the turn. Added any sooner, it would cost a request or reset an agent's count of steps.
 */
function noticeRow({ session }: Context, sessionID: string): (notice: Notice) => void {
  const notices = new Set<string>();
  async function showOnceIdle(): Promise<void> {
    await unlessRejected(() => session.wait({ sessionID }));
    const earlier = notices.size > MAX_NOTICES ? ["tool-repair log lists the earlier ones"] : [];
    const description = [...[...notices].slice(-MAX_NOTICES), ...earlier].join("\n");
    notices.clear();
    await session.synthetic({ sessionID, text: NOTICE_ROW_TEXT, description, resume: false });
  }
  return ({ text }) => {
    if (notices.size === 0) void unlessRejected(showOnceIdle);
    notices.add(text);
  };
}

const textPart = (text: string): ContentPart => ({ type: "text", text });

/** Gives the messages without our notices, and with each dummy call turned into its note. */
function withNotesAsMessages(messages: readonly Message[]): Message[] {
  let dummy: ContentPart | undefined;
  return messages.flatMap((message) => {
    const { role, content } = message;
    if (role === "user" && content[0]?.text === NOTICE_ROW_TEXT) return [];
    if (role === "tool" && dummy && content[0]?.id === dummy.id) {
      const note = noteIn(content[0]?.result?.value?.error?.message);
      return note ? { role: "user", content: [textPart(note)] } : [];
    }
    if (role !== "assistant") return message;
    dummy = content.find(({ type, input }) => type === "tool-call" && isDummyInput(input));
    if (!dummy) return message;
    const others = content.filter((part) => part !== dummy);
    const saysSomething = others.some(({ type, text }) => type === "text" && text?.trim());
    return { ...message, content: saysSomething ? others : [...others, textPart(NO_REPLY)] };
  });
}

/** The tool that runs a script, which is how the model reaches MCP tools unless their server has `codemode: false`. */
const SCRIPT_TOOL = "execute";
/** By default the host cuts a result to this, after our hook, unless its tool has a limit of its own. */
const [MAX_LINES, MAX_BYTES] = [2000, 50 * 1024];

function truncatedAsByHost(text: string): string {
  return Buffer.from(text.split("\n", MAX_LINES).join("\n")).toString("utf8", 0, MAX_BYTES);
}

const partsOf = ({ content, output }: NonNullable<Finished["result"]>): ContentPart[] =>
  Array.isArray(content) ? content : [{ type: "text", text: contentText(content ?? output) }];

/** Blocks one session's calls and adds their notes as OpenCode 2 runs them. An inner call is one that a script makes. */
class ToolRuns {
  /** The schemas of the tools that the last request offered. */
  offered: Record<string, { input: unknown }> = {};
  /** For each script that is running, the notes on its own calls. */
  private readonly scripts = new Map<string, Set<string>>();
  /** Inner calls share their script's id, so we give each an id of its own. The key is the call's input. */
  private readonly innerIds = new WeakMap<object, string>();
  private innerCalls = 0;
  /** The notes on calls that the host refused, by reply and call. */
  private readonly refusalNotes = new Map<string, string>();

  constructor(
    readonly conversation: Conversation,
    private readonly tools: Context["tool"],
  ) {}

  async before(execution: Execution): Promise<void> {
    const { conversation, scripts } = this;
    const { tool, id } = execution;
    if (tool !== SCRIPT_TOOL && scripts.has(id)) return this.beforeInner(execution);
    const schema = own(this.offered, tool)?.input;
    if (schema && !conversation.decisionOn(id)) await this.checkParsedCall(id, execution, schema);
    await conversation.denyIfBlocked(id);
    if (schema && tool === SCRIPT_TOOL) scripts.set(id, new Set());
  }

  async after(finished: Finished): Promise<void> {
    const { tool, id, result, error } = finished;
    const innerNotes = this.scripts.get(id);
    if (tool !== SCRIPT_TOOL && innerNotes) return this.afterInner(finished, innerNotes);
    this.scripts.delete(id);
    const parts = result ? partsOf(result) : [];
    const whole = error?.message ?? contentText(parts);
    const shown = !result || result.metadata?.truncated !== undefined ? whole : truncatedAsByHost(whole);
    const ownNote = await this.conversation.reportResult(id, shown, !result || result.metadata?.error === true);
    const note = [...(innerNotes ?? []), ...(ownNote ? [ownNote] : [])].join("\n");
    if (!note) return;
    if (error) error.message += `\n\n${note}`;
    const text = { type: "text", text: note };
    if (result) finished.result = { ...result, content: shown === whole ? [...parts, text] : [text, ...parts] };
  }

  /**
   * No hook follows a call whose name or JSON the host refuses, or that another plugin denies. So its result is reported
   * when the next request is made, and its note is added to its error in that request and every later one.
   */
  async withRefusalsNoted(messages: readonly Message[]): Promise<Message[]> {
    const lastReply = messages.findLast(({ role }) => role === "assistant");
    const noted: Message[] = [];
    let reply: Message | undefined;
    for (const message of messages) {
      if (message.role === "assistant") reply = message;
      const [part] = message.content;
      const { id = "", result } = part ?? {};
      const error = result?.value?.error;
      const key = `${reply?.id} ${id}`;
      if (error && reply === lastReply && error.type !== "aborted") {
        const fresh = await this.conversation.reportResult(id, error.message, true);
        if (fresh) this.refusalNotes.set(key, fresh);
      }
      const note = this.refusalNotes.get(key);
      const value = error && note && { ...result?.value, error: { ...error, message: `${error.message}\n\n${note}` } };
      noted.push(part && value ? { ...message, content: [{ ...part, result: { ...result, value } }] } : message);
    }
    return noted;
  }

  /** A new reply ends every script, also one that was interrupted. */
  forgetScripts(): void {
    this.scripts.clear();
  }

  private async checkParsedCall(id: string, execution: Execution, schema: unknown): Promise<void> {
    if (!isRecord(execution.input)) return;
    const repaired = await this.conversation.checkParsedCall(id, execution.tool, execution.input, schema);
    if (repaired) execution.input = repaired;
  }

  private async beforeInner(execution: Execution): Promise<void> {
    const { conversation } = this;
    const tools = await conversation.failingOpen("tools", () => this.tools.list());
    const schema = tools?.find(({ id }) => id === execution.tool)?.input;
    if (dig(schema, "type") !== "object" || !isRecord(execution.input)) return;
    const id = `${execution.id}/${++this.innerCalls}`;
    await this.checkParsedCall(id, execution, schema);
    await conversation.denyIfBlocked(id);
    this.innerIds.set(execution.input, id);
  }

  /** The model may never see an inner call's result. So it is reported without its text, and only after an error or a repair. */
  private async afterInner({ input, error }: Finished, notes: Set<string>): Promise<void> {
    const id = isRecord(input) ? this.innerIds.get(input) : undefined;
    if (id === undefined || (!error && this.conversation.decisionOn(id)?.action !== "rewritten")) return;
    const note = await this.conversation.reportResult(id, "", error !== undefined);
    if (note) notes.add(note);
  }
}

/** The host calls this once for each project that it opens. */
export async function setup(host: Context): Promise<void> {
  const client = createClient("opencode@2");
  if (!client) return;
  client.engine.start();
  const sessions = new RecentMap<string, ToolRuns>(KEPT_CONVERSATIONS);

  const open = (session: string): ToolRuns => {
    let runs = sessions.get(session);
    if (!runs) {
      const conversation = new Conversation(client, session, {
        dummyTool: "tool-repair",
        runsAs: (name) => (name === "bash" ? "shell" : name),
        showNotice: noticeRow(host, session),
      });
      conversation.context.cwd = host.location.directory;
      runs = new ToolRuns(conversation, host.tool);
    }
    sessions.set(session, runs);
    return runs;
  };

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
      // A request that is tried again has the same messages, and so the same id.
      replyId: `${messages.findLast(({ id }) => id)?.id}`,
    });
  });
  for (const request of ["context", "compaction", "generate", "title"] as const)
    await host.session.hook(request, showNotes);
  await host.session.hook("http.response", async (event) => {
    if (event.kind !== "primary") return;
    const { conversation } = open(event.sessionID);
    await conversation.failingOpen("request", async () => {
      event.response = await conversation.checkerFor(await event.request.clone().text())(event.response);
    });
  });
  await host.tool.hook("execute.before", (execution) => sessions.get(execution.sessionID)?.before(execution));
  await host.tool.hook("execute.after", async (finished) => {
    const runs = sessions.get(finished.sessionID);
    await runs?.conversation.failingOpen("result", () => runs.after(finished));
  });
}
