import { contentText, dig, isRecord, own } from "../../util/values.ts";
import type { Conversation } from "./conversation.ts";
import type { ContentPart, Context, Execution, Finished, Message } from "./v2-api.ts";

/** Runs a script, which is how the model reaches MCP tools unless their server has `codemode: false`. */
const SCRIPT_TOOL = "execute";
/** By default the host cuts a result to this, after our hook, unless its tool has a limit of its own. */
const [MOST_LINES, MOST_BYTES] = [2000, 50 * 1024];

function asShown(text: string): string {
  return Buffer.from(text.split("\n", MOST_LINES).join("\n")).toString("utf8", 0, MOST_BYTES);
}

const partsOf = ({ content, output }: NonNullable<Finished["result"]>): ContentPart[] =>
  Array.isArray(content) ? content : [{ type: "text", text: contentText(content ?? output) }];

/** Delivers the decisions on one session's calls as OpenCode 2 runs them. */
export class ToolRuns {
  /** The schemas of the tools that the last request offered. */
  offered: Record<string, { input: unknown }> = {};
  /** For each script that is running, the notes on its own calls. */
  private readonly scripts = new Map<string, Set<string>>();
  /** An id of its own for each call that a script makes, by the call's input. */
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
    if (schema && !conversation.decisionOn(id)) await this.decideParsed(id, execution, schema);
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
    const shown = !result || result.metadata?.truncated !== undefined ? whole : asShown(whole);
    const ownNote = await this.conversation.finish(id, shown, !result || result.metadata?.error === true);
    const note = [...(innerNotes ?? []), ...(ownNote ? [ownNote] : [])].join("\n");
    if (!note) return;
    if (error) error.message += `\n\n${note}`;
    const text = { type: "text", text: note };
    if (result) finished.result = { ...result, content: shown === whole ? [...parts, text] : [text, ...parts] };
  }

  /**
   * No hook follows a call whose name or JSON the host refuses, or that another plugin denies. So it is reported as the
   * next request is made, and its note joins its error in that request and every later one.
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
        const fresh = await this.conversation.finish(id, error.message, true);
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

  private async decideParsed(id: string, execution: Execution, schema: unknown): Promise<void> {
    if (!isRecord(execution.input)) return;
    const { repaired } = await this.conversation.decideParsed(id, execution.tool, execution.input, schema);
    if (repaired) execution.input = repaired;
  }

  private async beforeInner(execution: Execution): Promise<void> {
    const { conversation } = this;
    const tools = await conversation.failingOpen("tools", () => this.tools.list());
    const schema = tools?.find(({ id }) => id === execution.tool)?.input;
    if (dig(schema, "type") !== "object" || !isRecord(execution.input)) return;
    const id = `${execution.id}/${++this.innerCalls}`;
    await this.decideParsed(id, execution, schema);
    await conversation.denyIfBlocked(id);
    this.innerIds.set(execution.input, id);
  }

  /** The script gets the result and the model may never see it, so only a fault is followed up, and with no text. */
  private async afterInner({ input, error }: Finished, notes: Set<string>): Promise<void> {
    const id = isRecord(input) ? this.innerIds.get(input) : undefined;
    if (id === undefined || (!error && this.conversation.decisionOn(id)?.action !== "rewritten")) return;
    const note = await this.conversation.finish(id, "", error !== undefined);
    if (note) notes.add(note);
  }
}
