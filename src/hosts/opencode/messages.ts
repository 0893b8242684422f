// What the plugin does to OpenCode 1's messages as a request is made from them.
import { NO_REPLY } from "../../formats/format.ts";
import { unlessRejected } from "../../util/values.ts";
import { type Client, INVALID_TOOL, type Message, type Part, type ToolPart } from "./api.ts";
import type { Conversation } from "./conversation.ts";
import { isStandIn, noteIn } from "./conversation.ts";

/** Brings the calls of a session's last reply up to date, once the host has stored their results. */
export class LastReply {
  private readonly startedAt = Date.now();
  /** Of the calls that were repaired after the host had stored them. */
  readonly repairedInputs = new Map<string, unknown>();

  constructor(
    private readonly client: Client,
    private readonly conversation: Conversation,
  ) {}

  /**
   * No hook fires when a call fails, and an MCP tool's result is shortened after its hook, so those are reported here.
   * What changes is stored too, which keeps later requests the same, also once the session is resumed.
   */
  async finishCalls(messages: readonly Message[]): Promise<void> {
    for (const part of messages.findLast(({ info }) => info.role === "assistant")?.parts ?? [])
      if (part.type === "tool" && (await this.finish(part))) await this.store(part);
  }

  /** Gives whether it changed the part. */
  private async finish({ callID, tool, state }: ToolPart): Promise<boolean> {
    // A call of an earlier reply may have had the same id.
    if ((state.time?.end ?? 0) < this.startedAt || state.metadata?.interrupted) return false;
    const field = state.status === "error" ? "error" : "output";
    const note = await this.conversation.finish(callID, state[field], field === "error" || tool === INVALID_TOOL);
    if (note) state[field] += `\n\n${note}`;
    state.input = this.repairedInputs.get(callID) ?? state.input;
    return this.repairedInputs.delete(callID) || note !== undefined;
  }

  private async store(part: ToolPart): Promise<void> {
    const url = `/session/${part.sessionID}/message/${part.messageID}/part/${part.id}`;
    const headers = { "Content-Type": "application/json" };
    // The server is an extra: a session goes on without it.
    await unlessRejected(() => this.client._client.patch({ url, body: part, headers }));
  }
}

function isStandInPart(part: Part): part is ToolPart {
  if (part.type !== "tool") return false;
  // The input of a call that was interrupted may not have been stored.
  return isStandIn(part.state.input) || (part.tool === INVALID_TOOL && part.state.metadata?.interrupted === true);
}

/** Gives the messages with each stand-in call turned into its note. */
export function withNotesAsMessages(messages: readonly Message[]): Message[] {
  let prompt: Message | undefined;
  return messages.flatMap((message) => {
    const { info, parts } = message;
    if (info.role === "user") prompt = message;
    const standIn = parts.find(isStandInPart);
    if (!standIn) return message;
    const { id, sessionID, messageID, state } = standIn;
    const textPart = (text: string): Part => ({ id, sessionID, messageID, type: "text", text, synthetic: true });
    const saysSomething = parts.some((part) => part.type === "text" && part.text.trim() !== "");
    const others = parts.filter((part) => part !== standIn);
    const reply = { info, parts: saysSomething ? others : [...others, textPart(NO_REPLY)] };
    const note = noteIn(state.error);
    return note ? [reply, { info: { ...prompt?.info, id, sessionID, role: "user" }, parts: [textPart(note)] }] : reply;
  });
}
