// The plugin for OpenCode 1 and for Kilo, a fork with the same plugin interface. plugin.ts has the overview.
//
// No hook shows the model's response, so it wraps the global `fetch`. A provider that goes round that is sent our header,
// and its MCP calls are checked only against schemas that the user has added.
import { engine, isDisabled } from "../../entries/jsonl/node-client.ts";
import type { Notice } from "../../entries/jsonl/plugin-client.ts";
import { NO_REPLY } from "../../formats/fields.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { isRecord, unlessRejected } from "../../util/values.ts";
import { Conversation, isDummyInput, KEPT_CONVERSATIONS, noteIn, serverPrefix } from "./conversation.ts";

/** OpenCode runs this in place of a call that it cannot parse, or whose tool it does not have. */
const INVALID_TOOL = "invalid";

type Fetch = (input: string | URL | Request, init?: RequestInit) => Promise<Response>;

/** The client of OpenCode's own server. */
interface OpenCodeClient {
  tui: { showToast(options: { body: { message: string; variant: string } }): Promise<unknown> };
  /** The transport beneath the client's methods, which do not cover every route of the server. */
  _client: { patch(options: { url: string; body: object; headers: Record<string, string> }): Promise<unknown> };
}

interface Execution {
  tool: string;
  sessionID: string;
  callID: string;
}

interface StoredPart {
  id: string;
  sessionID: string;
  messageID: string;
}

interface ToolPart extends StoredPart, Execution {
  type: "tool";
  state: {
    status: string;
    input: unknown;
    output?: string;
    error?: string;
    metadata?: { interrupted?: boolean };
    time?: { end?: number };
  };
}

/** `synthetic` text is the host's or a plugin's, and not the user's. */
type Part = ToolPart | (StoredPart & { type: "text"; text: string; synthetic?: boolean });

interface Message {
  info: { id: string; sessionID: string; role: string };
  parts: Part[];
}

/** A built-in tool's result has `output`, and an MCP tool's has `content`. */
interface ToolResult {
  output?: unknown;
  content?: unknown;
  isError?: boolean;
}

interface Hooks {
  config?(config: { provider?: Record<string, { options?: { fetch?: Fetch } }>; mcp?: object }): Promise<void>;
  "chat.message"?(input: { sessionID: string }, output: { message: { id: string }; parts: Part[] }): Promise<void>;
  "chat.headers"?(
    input: { sessionID: string; agent: string; model: { id: string; providerID: string } },
    output: { headers: Record<string, string> },
  ): Promise<void>;
  "experimental.chat.messages.transform"?(input: object, output: { messages: Message[] }): Promise<void>;
  "tool.execute.before"?(input: Execution, output: { args: unknown }): Promise<void>;
  "tool.execute.after"?(input: Execution, result?: ToolResult): Promise<void>;
}

export type Plugin = (input: { client: OpenCodeClient; directory: string }) => Promise<Hooks>;

/** Tells a request to the model from everything else that OpenCode fetches. It is removed before the request is sent. */
const SESSION_HEADER = "x-tool-repair-session";

/** Wraps a `fetch`, so that the model's responses in the sessions that `conversationOf` knows are checked. */
function intercept(inner: Fetch, conversationOf: (session: string) => Conversation | undefined): Fetch {
  const outer: Fetch = async (input, init) => {
    const headers = new Headers(init?.headers ?? (input instanceof Request ? input.headers : undefined));
    const conversation = conversationOf(headers.get(SESSION_HEADER) ?? "");
    if (!conversation) return inner(input, init);
    headers.delete(SESSION_HEADER);
    const body = init?.body ?? (input instanceof Request ? await input.clone().text() : undefined);
    const [response, check] = await Promise.all([
      // The headers stay a plain object, as the AI SDK sends them, because a provider's own `fetch` may spread them.
      inner(input, { ...init, headers: Object.fromEntries(headers) }),
      // The body can be megabytes, so it is parsed while the model works.
      conversation.failingOpen("request", () => conversation.checkerFor(typeof body === "string" ? body : "")),
    ]);
    return check?.(response) ?? response;
  };
  // Bun's `fetch` has properties of its own.
  return Object.assign(outer, inner);
}

class ConversationV1 extends Conversation {
  protected readonly dummyTool = INVALID_TOOL;
  /** The id of the last message in the next request. A request that is tried again has the same one. */
  lastMessage: string | undefined;
  /** When the last request was made. It stays unset if another copy of this plugin checks the session. */
  requestedAt: number | undefined;
  /** The inputs of the last reply's calls that were repaired after the host had stored them, by call id. */
  readonly repairedInputs = new Map<string, unknown>();

  constructor(
    host: string,
    session: string,
    private readonly openCode: OpenCodeClient,
  ) {
    super(host, session);
  }

  protected runsAs(name: string): string {
    return name.toLowerCase();
  }

  protected showNotice({ text: message, action }: Notice): void {
    const variant = action === "rewritten" ? "info" : "warning";
    void unlessRejected(() => this.openCode.tui.showToast({ body: { message, variant } }));
    // `run` shows no toasts. A line would spoil a screen that has taken over the terminal.
    if (process.argv.includes("run") && !process.stdin.isRaw) process.stderr.write(`${message}\n`);
  }

  async beforeRun({ tool, callID: id }: Execution, args: unknown): Promise<void> {
    if (!this.decisionOn(id) && tool !== INVALID_TOOL && isRecord(args)) {
      const schema = this.tools.find(({ name }) => name === tool)?.schema;
      const repaired = await this.checkParsedCall(this.turn, { id, tool, arguments: JSON.stringify(args) }, schema);
      if (repaired) {
        // The host would ignore a new object, so this one is changed in place.
        for (const key of Object.keys(args)) delete args[key];
        Object.defineProperties(args, Object.getOwnPropertyDescriptors(repaired));
        this.repairedInputs.set(id, repaired);
      }
    }
    await this.denyIfBlocked(id);
  }

  async afterRun({ tool, callID }: Execution, result: ToolResult | undefined): Promise<void> {
    if (typeof result?.output === "string") {
      const note = await this.reportResult(callID, result.output, tool === INVALID_TOOL);
      if (note) result.output += `\n\n${note}`;
    } else if (result?.isError && Array.isArray(result.content)) {
      const note = await this.reportResult(callID, result.content, true);
      if (note) result.content.push({ type: "text", text: note });
    }
  }

  /**
   * No hook fires when a call fails, and an MCP tool's result is shortened after its hook. So those results are reported
   * before the next request. Each change is also stored, so that later requests show the same, even after a resume.
   */
  async finishCalls(messages: readonly Message[]): Promise<void> {
    for (const part of messages.findLast(({ info }) => info.role === "assistant")?.parts ?? []) {
      if (part.type !== "tool" || !(await this.finish(part))) continue;
      const url = `/session/${part.sessionID}/message/${part.messageID}/part/${part.id}`;
      const headers = { "Content-Type": "application/json" };
      // The session can go on even if the change is not stored.
      await unlessRejected(() => this.openCode._client.patch({ url, body: part, headers }));
    }
  }

  /** Gives whether it changed the part. */
  private async finish({ callID, tool, state }: ToolPart): Promise<boolean> {
    // A call of an earlier reply may have had the same id.
    const isOfLastReply = this.requestedAt !== undefined && (state.time?.end ?? 0) >= this.requestedAt;
    if (!isOfLastReply || state.metadata?.interrupted) return false;
    const field = state.status === "error" ? "error" : "output";
    const note = await this.reportResult(callID, state[field], field === "error" || tool === INVALID_TOOL);
    if (note) state[field] += `\n\n${note}`;
    state.input = this.repairedInputs.get(callID) ?? state.input;
    return this.repairedInputs.delete(callID) || note !== undefined;
  }
}

function isDummyCall(part: Part): part is ToolPart {
  if (part.type !== "tool") return false;
  // The input of a call that was interrupted may not have been stored.
  return isDummyInput(part.state.input) || (part.tool === INVALID_TOOL && part.state.metadata?.interrupted === true);
}

/** Gives the messages with each dummy call replaced by its note, as a user message. */
function withNotesAsMessages(messages: readonly Message[]): Message[] {
  let prompt: Message | undefined;
  return messages.flatMap((message) => {
    const { info, parts } = message;
    if (info.role === "user") prompt = message;
    const dummy = parts.find(isDummyCall);
    if (!dummy) return message;
    const { id, sessionID, messageID, state } = dummy;
    const textPart = (text: string): Part => ({ id, sessionID, messageID, type: "text", text, synthetic: true });
    const saysSomething = parts.some((part) => part.type === "text" && part.text.trim() !== "");
    const others = parts.filter((part) => part !== dummy);
    const reply = { info, parts: saysSomething ? others : [...others, textPart(NO_REPLY)] };
    const note = noteIn(state.error);
    return note ? [reply, { info: { ...prompt?.info, id, sessionID, role: "user" }, parts: [textPart(note)] }] : reply;
  });
}

/** OpenCode's helper agents. Their requests carry the user's session and may offer a tool, but no call of theirs runs. */
const SIDE_AGENTS = ["title", "summary", "compaction"];

/** `host` is the name under which calls are recorded. The host calls the plugin once for each project that it opens. */
export function pluginFor(host: string): Plugin {
  const conversations = new RecentMap<string, ConversationV1>(KEPT_CONVERSATIONS);
  /** A session's conversation, if this copy of the plugin checks it. */
  const conversationOf = (session: string): ConversationV1 | undefined => {
    const conversation = conversations.get(session);
    return conversation?.requestedAt === undefined ? undefined : conversation;
  };
  let isIntercepting = false;

  return async ({ client: openCode, directory: cwd }) => {
    if (isDisabled()) return {};
    engine.start();
    // We wrap the global `fetch`, because one set in the config would replace the one that a provider's login installs.
    if (!isIntercepting) globalThis.fetch = intercept(globalThis.fetch, conversationOf) as typeof fetch;
    isIntercepting = true;
    let servers: string[] = [];

    const open = (session: string): ConversationV1 => {
      const conversation = conversations.get(session) ?? new ConversationV1(host, session, openCode);
      conversations.set(session, conversation);
      return conversation;
    };

    return {
      async config({ provider = {}, mcp = {} }) {
        servers = Object.keys(mcp).map(serverPrefix);
        // A `fetch` that the config already has may not call the global one, so it is wrapped too.
        for (const { options } of Object.values(provider))
          if (options?.fetch) options.fetch = intercept(options.fetch, conversationOf);
      },
      async "chat.message"({ sessionID }, { message, parts }) {
        if (parts.some((part) => !("synthetic" in part && part.synthetic)))
          open(sessionID).context.promptId = message.id;
      },
      async "experimental.chat.messages.transform"(_input, { messages }) {
        const last = messages.at(-1)?.info;
        if (!last) return;
        const conversation = open(last.sessionID);
        conversation.lastMessage = last.id;
        await conversation.failingOpen("messages", async () => {
          await conversation.finishCalls(messages);
          // The host keeps using this array, so it is changed in place.
          messages.splice(0, messages.length, ...withNotesAsMessages(messages));
        });
      },
      async "chat.headers"({ sessionID, agent, model }, { headers }) {
        // If the header is already set, a second copy of this plugin set it: both the user and the project have one.
        if (SIDE_AGENTS.includes(agent) || SESSION_HEADER in headers) return;
        headers[SESSION_HEADER] = sessionID;
        const conversation = open(sessionID);
        const replyId = conversation.lastMessage ?? crypto.randomUUID();
        Object.assign(conversation.context, { cwd, servers, replyId, provider: model.providerID, model: model.id });
        conversation.requestedAt = Date.now();
        conversation.repairedInputs.clear();
      },
      "tool.execute.before": async (call, { args }) => conversationOf(call.sessionID)?.beforeRun(call, args),
      "tool.execute.after": async (call, result) => conversationOf(call.sessionID)?.afterRun(call, result),
    };
  };
}
