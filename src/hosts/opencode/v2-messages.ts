// What the plugin adds to OpenCode 2's messages for the person, and how it keeps that from the model.
import { NO_REPLY } from "../../formats/format.ts";
import { unlessRejected } from "../../util/values.ts";
import { isStandIn, noteIn } from "./conversation.ts";
import type { ContentPart, Context, Message } from "./v2-api.ts";

/** The text of a row of notices. A model is sent it only once the plugin is gone. */
const FOR_THE_PERSON = "[tool-repair] The user was shown a notice. Ignore this line.";
const MOST_NOTICES = 10;

/**
 * A plugin has no toasts here, so notices become a row of the session. That waits for the end of the turn: any sooner,
 * it would cost a request or start an agent's count of steps anew.
 */
export function noticeRow({ session }: Context, sessionID: string): (notice: string) => void {
  const notices = new Set<string>();
  async function showOnceIdle(): Promise<void> {
    await unlessRejected(() => session.wait({ sessionID }));
    const earlier = notices.size > MOST_NOTICES ? ["tool-repair log lists the earlier ones"] : [];
    const description = [...[...notices].slice(-MOST_NOTICES), ...earlier].join("\n");
    notices.clear();
    await session.synthetic({ sessionID, text: FOR_THE_PERSON, description, resume: false });
  }
  return (notice) => {
    if (notices.size === 0) void unlessRejected(showOnceIdle);
    notices.add(notice);
  };
}

const textPart = (text: string): ContentPart => ({ type: "text", text });

/** Gives the messages without our notices, and with each stand-in call turned into its note. */
export function withNotesAsMessages(messages: readonly Message[]): Message[] {
  let standIn: ContentPart | undefined;
  return messages.flatMap((message) => {
    const { role, content } = message;
    if (role === "user" && content[0]?.text === FOR_THE_PERSON) return [];
    if (role === "tool" && standIn && content[0]?.id === standIn.id) {
      const note = noteIn(content[0]?.result?.value?.error?.message);
      return note ? { role: "user", content: [textPart(note)] } : [];
    }
    if (role !== "assistant") return message;
    standIn = content.find(({ type, input }) => type === "tool-call" && isStandIn(input));
    if (!standIn) return message;
    const others = content.filter((part) => part !== standIn);
    const saysSomething = others.some(({ type, text }) => type === "text" && text?.trim());
    return { ...message, content: saysSomething ? others : [...others, textPart(NO_REPLY)] };
  });
}
