// The plugin for OpenCode 2, which shows it the model's responses in the `http.response` hook. plugin.ts has the overview.
import { engine, isDisabled } from "../../entries/jsonl/node-client.ts";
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
  Array.isArray(content) ? content : [textPart(contentText(content ?? output))];

/** An inner call is one that a script makes. It is checked after the host's own coercion. */
class ConversationV2 extends Conversation {
  protected readonly dummyTool = "tool-repair";
  private readonly notices = new Set<string>();
  /** The schemas of the tools that the last request offered. */
  private offered: Record<string, { input: unknown }> = {};
  /** For each script that is running, the notes on its own calls. */
  private readonly scripts = new Map<string, Set<string>>();
  /** Inner calls share their script's id, so we give each an id of its own. The key is the call's input. */
  private readonly innerIds = new WeakMap<object, string>();
  private innerCalls = 0;
  /** The notes on calls that the host refused, by reply and call. They are lost at a restart. */
  private readonly refusalNotes = new Map<string, string>();

  constructor(
    private readonly openCode: Context,
    private readonly sessionID: string,
  ) {
    super("opencode@2", sessionID);
    this.context.cwd = openCode.location.directory;
  }

  protected runsAs(name: string): string {
    return name === "bash" ? "shell" : name;
  }

  /**
   * OpenCode 2 gives plugins no toasts, so notices are collected and added to the session as one row. The row waits for
   * the end of the turn. Added any sooner, it would cost a request or reset an agent's count of steps.
   */
  protected showNotice({ text }: Notice): void {
    if (this.notices.size === 0) void unlessRejected(() => this.showNoticesOnceIdle());
    this.notices.add(text);
  }

  private async showNoticesOnceIdle(): Promise<void> {
    const { notices, openCode, sessionID } = this;
    await unlessRejected(() => openCode.session.wait({ sessionID }));
    const earlier = notices.size > MAX_NOTICES ? ["tool-repair log lists the earlier ones"] : [];
    const description = [...[...notices].slice(-MAX_NOTICES), ...earlier].join("\n");
    notices.clear();
    await openCode.session.synthetic({ sessionID, text: NOTICE_ROW_TEXT, description, resume: false });
  }

  async beforeRequest({ model, messages, tools = {} }: RequestEvent): Promise<void> {
    this.offered = tools;
    // A new reply ends every script, also one that was interrupted.
    this.scripts.clear();
    const servers = await this.failingOpen("servers", async () => (await this.openCode.mcp.list()).data);
    Object.assign(this.context, {
      provider: model.providerID,
      model: model.id,
      servers: servers?.map(({ name }) => serverPrefix(name)),
      // A request that is tried again has the same messages, and so the same id.
      replyId: `${messages.findLast(({ id }) => id)?.id}`,
    });
  }

  async beforeRun(execution: Execution): Promise<void> {
    const { tool, id } = execution;
    if (tool !== SCRIPT_TOOL && this.scripts.has(id)) return this.beforeInner(execution);
    const schema = own(this.offered, tool)?.input;
    if (schema && !this.decisionOn(id)) await this.repairInput(id, execution, schema);
    await this.denyIfBlocked(id);
    if (schema && tool === SCRIPT_TOOL) this.scripts.set(id, new Set());
  }

  async afterRun(finished: Finished): Promise<void> {
    const { tool, id, result, error } = finished;
    const innerNotes = this.scripts.get(id);
    if (tool !== SCRIPT_TOOL && innerNotes) return this.afterInner(finished, innerNotes);
    this.scripts.delete(id);
    const parts = result ? partsOf(result) : [];
    const whole = error?.message ?? contentText(parts);
    const shown = !result || result.metadata?.truncated !== undefined ? whole : truncatedAsByHost(whole);
    const ownNote = await this.reportResult(id, shown, !result || result.metadata?.error === true);
    const note = [...(innerNotes ?? []), ...(ownNote ? [ownNote] : [])].join("\n");
    if (!note) return;
    if (error) error.message += `\n\n${note}`;
    // A note after a long result would be cut off with it.
    const text = textPart(note);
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
        const fresh = await this.reportResult(id, error.message, true);
        if (fresh) this.refusalNotes.set(key, fresh);
      }
      const note = this.refusalNotes.get(key);
      const value = error && note && { ...result?.value, error: { ...error, message: `${error.message}\n\n${note}` } };
      noted.push(part && value ? { ...message, content: [{ ...part, result: { ...result, value } }] } : message);
    }
    return noted;
  }

  private async repairInput(id: string, execution: Execution, schema: unknown): Promise<void> {
    const { tool, input } = execution;
    if (!isRecord(input)) return;
    const repaired = await this.checkParsedCall(this.turn, { id, tool, arguments: JSON.stringify(input) }, schema);
    if (repaired) execution.input = repaired;
  }

  private async beforeInner(execution: Execution): Promise<void> {
    const tools = await this.failingOpen("tools", () => this.openCode.tool.list());
    const schema = tools?.find(({ id }) => id === execution.tool)?.input;
    if (dig(schema, "type") !== "object" || !isRecord(execution.input)) return;
    const id = `${execution.id}/${++this.innerCalls}`;
    await this.repairInput(id, execution, schema);
    await this.denyIfBlocked(id);
    this.innerIds.set(execution.input, id);
  }

  /**
   * The model may never see an inner call's result, so it must count towards no loop and as no read of a file. It is
   * reported without its text, and only after an error or a repair.
   */
  private async afterInner({ input, error }: Finished, notes: Set<string>): Promise<void> {
    const id = isRecord(input) ? this.innerIds.get(input) : undefined;
    if (id === undefined || (!error && this.decisionOn(id)?.action !== "rewritten")) return;
    const note = await this.reportResult(id, "", error !== undefined);
    if (note) notes.add(note);
  }
}

/** The host calls this once for each project that it opens. */
export async function setup(host: Context): Promise<void> {
  if (isDisabled()) return;
  engine.start();
  const conversations = new RecentMap<string, ConversationV2>(KEPT_CONVERSATIONS);

  const open = ({ sessionID }: SessionEvent): ConversationV2 => {
    const conversation = conversations.get(sessionID) ?? new ConversationV2(host, sessionID);
    conversations.set(sessionID, conversation);
    return conversation;
  };

  await host.session.hook("prompt", (event) => {
    open(event).context.promptId = event.messageID;
  });
  await host.session.hook("context", (event) => open(event).beforeRequest(event));
  for (const request of ["context", "compaction", "generate", "title"] as const)
    await host.session.hook(request, (event) => {
      const conversation = open(event);
      return conversation.failingOpen("messages", async () => {
        event.messages = withNotesAsMessages(await conversation.withRefusalsNoted(event.messages));
      });
    });
  await host.session.hook("http.response", async (event) => {
    if (event.kind !== "primary") return;
    const conversation = open(event);
    await conversation.failingOpen("request", async () => {
      event.response = await conversation.checkerFor(await event.request.clone().text())(event.response);
    });
  });
  await host.tool.hook("execute.before", (execution) => conversations.get(execution.sessionID)?.beforeRun(execution));
  await host.tool.hook("execute.after", async (finished) => {
    const conversation = conversations.get(finished.sessionID);
    await conversation?.failingOpen("result", () => conversation.afterRun(finished));
  });
}
