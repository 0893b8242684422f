// A call's notes travel with the call, as provider metadata that the SDK hands back in the next prompt. So the
// middleware keeps nothing between steps, and conversations cannot get each other's notes.

import type { OfType, Prompt, PromptPart, ReplyPart } from "../../../formats/ai-sdk/request.ts";
import type { Copies } from "../../../session/decision.ts";
import { joinNotes } from "../../../session/notes.ts";
import type { Session } from "../../../session/session.ts";
import type { Turn } from "../../../session/turn.ts";
import { contentText, dig, textOf } from "../../../util/values.ts";

const KEY = "toolRepair";

export interface CallNotes {
  note?: string | undefined;
  /** Replaces `note` if the call fails. */
  failureNote?: string | undefined;
  /** The call is the first since a nudge. */
  followsNudge?: boolean | undefined;
  /** The copies of the call that were left out. */
  copies?: Copies | undefined;
}

type Result = OfType<PromptPart, "tool-result">;

export function withNotes(call: OfType<ReplyPart, "tool-call">, notes: CallNotes): ReplyPart {
  const given = Object.entries(notes).filter(([, value]) => value);
  return given[0]
    ? { ...call, providerMetadata: { ...call.providerMetadata, [KEY]: Object.fromEntries(given) } }
    : call;
}

function notesOn(part: PromptPart): CallNotes {
  const field = (name: keyof CallNotes): unknown => dig(part.providerOptions, KEY, name);
  const [hash, count] = [textOf(dig(field("copies"), "hash")), Number(dig(field("copies"), "count"))];
  return {
    copies: hash === undefined ? undefined : { hash, count },
    note: textOf(field("note")),
    failureNote: textOf(field("failureNote")),
    followsNudge: field("followsNudge") === true,
  };
}

const hasNotes = (part: PromptPart): boolean => part.providerOptions?.[KEY] !== undefined;

/** A leak or a stall may have left blank text beside our call, which strict providers refuse. */
function withoutNotes(parts: PromptPart[]): PromptPart[] {
  if (!parts.some(hasNotes)) return parts;
  return parts.flatMap((part) => {
    const { [KEY]: _notes, ...others } = part.providerOptions ?? {};
    const providerOptions = Object.keys(others).length > 0 ? others : undefined;
    return part.type === "text" && part.text.trim() === "" ? [] : { ...part, providerOptions };
  });
}

function textOfResult({ output }: Result): string {
  if (output.type === "execution-denied") return output.reason ?? "";
  return output.type.endsWith("json") ? JSON.stringify(output.value ?? null) : contentText(output.value);
}

function withNote(result: Result, note: string): Result {
  const { output } = result;
  if (output.type === "content")
    return { ...result, output: { ...output, value: [...output.value, { type: "text", text: note }] } };
  const type = output.type.startsWith("error") ? "error-text" : "text";
  return { ...result, output: { ...output, type, value: `${textOfResult(result)}\n\n${note}` } };
}

/** What replaying a prompt has found. */
export interface ReplayedPrompt {
  /** With each note added to its call's result. */
  prompt: Prompt;
  /** The texts of the user's messages and of the tools' results. */
  history: string[];
  promptId: string;
  callCount: number;
}

/** Replays the conversation so far into a new session, so that it knows of loops and earlier nudges. */
export async function replayPrompt(sent: Prompt, session: Session, base: Turn): Promise<ReplayedPrompt> {
  const replayed: ReplayedPrompt = { prompt: [], history: [], promptId: "", callCount: 0 };
  const calls = new Map<string, OfType<PromptPart, "tool-call">>();
  const given = new Set<string | undefined>();

  async function replayResult(result: Result, turn: Turn): Promise<Result> {
    const [call, text] = [calls.get(result.toolCallId), textOfResult(result)];
    replayed.history.push(text);
    const { type } = result.output;
    // A provider's own tool needs its result in its own form.
    const takesText =
      type.endsWith("text") || base.tools.offered?.some(({ name, schema }) => name === call?.toolName && schema);
    if (!call || call.providerExecuted || type === "execution-denied" || !takesText) return result;
    const { note, failureNote, copies } = notesOn(call);
    const failed = type.startsWith("error");
    const ran = { tool: call.toolName, arguments: JSON.stringify(call.input) ?? "" };
    const { note: onRepeat } = await session.afterCall({ call: ran, turn, copies }, { text, failed });
    const notes = joinNotes(failed && failureNote ? failureNote : given.has(note) ? undefined : note, onRepeat);
    given.add(note);
    return notes ? withNote(result, notes) : result;
  }

  for (const [at, message] of sent.entries()) {
    if (message.role === "system") {
      replayed.prompt.push(message);
      continue;
    }
    if (message.role === "user") replayed.promptId = `${at}`;
    const turn = { ...base, ids: { prompt: replayed.promptId, request: `past ${at}` } };
    const parts: PromptPart[] = [];
    for (const part of message.content) {
      if (part.type === "text" && message.role === "user") replayed.history.push(part.text);
      if (part.type === "tool-call") {
        calls.set(part.toolCallId, part);
        replayed.callCount++;
        if (notesOn(part).followsNudge) await session.onReply({ content: "" }, turn);
      }
      parts.push(part.type === "tool-result" ? await replayResult(part, turn) : part);
    }
    replayed.prompt.push({ ...message, content: withoutNotes(parts) } as Prompt[number]);
  }
  return replayed;
}
