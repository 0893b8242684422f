// Decides whether calls that came as text run, draw a question or stay text. docs/leaked-calls.md has this as a table.
import type { Leak, ReplyOutcome } from "../engine/check-reply.ts";
import { isEcho, mayBeEcho } from "../engine/replies/echo.ts";
import type { Toolbox } from "../engine/toolbox.ts";
import { identityOf } from "./checker.ts";
import type { Ports } from "./ports.ts";
import type { Store } from "./store.ts";
import type { Question } from "./thread.ts";
import type { Turn } from "./turn.ts";

/**
 * - `run`: the model meant the calls.
 * - `ask`: it may have, so it is told to send them again, alone.
 * - `leave`: it has been asked already, and this is no confirmation. The reply stays text.
 * - `no-call`: the text is no attempt at a call, and is not recorded as one.
 */
export type Verdict = "run" | "ask" | "leave" | "no-call";

/** The outcome of a reply that holds calls as text. */
export type LeakOutcome = ReplyOutcome & { leak: Leak };

function isForbidden({ tool, leak }: LeakOutcome, { allowedTools, singleCall }: Turn): boolean {
  const tools = leak.recovered?.calls.map((call) => call.tool) ?? (tool === undefined ? [] : [tool]);
  return (singleCall === true && tools.length > 1) || tools.some((each) => allowedTools?.includes(each) === false);
}

function hashOf({ validCalls }: Leak, store: Store): string | undefined {
  return validCalls && store.digest(validCalls.map((call) => identityOf(call)).join("\n"));
}

/** What is remembered of a leak that the model is asked about, to judge its answer by. */
export function questionAbout({ tool, leak }: LeakOutcome, store: Store): Question {
  const callsHash = hashOf(leak, store);
  return leak.isAlone && callsHash === undefined ? { correctionOf: store.digest(tool ?? "") } : { callsHash };
}

/**
 * A reply that was nothing but a faulty call was plainly meant to act, and the model was told to correct it. So its next
 * call of that tool, or of any tool if the faulty one named none, is judged as a new reply.
 */
function isCorrection({ tool, leak }: LeakOutcome, { correctionOf }: Question, store: Store): boolean {
  const named = leak.validCalls?.[0]?.tool ?? tool ?? "";
  return correctionOf === store.digest("") || correctionOf === store.digest(named);
}

/** `question` is the one that this reply answers, if any. */
export async function judgeLeak(
  outcome: LeakOutcome,
  question: Question | undefined,
  turn: Turn,
  toolbox: Toolbox,
  { host, store }: Ports,
): Promise<Verdict> {
  const { leak } = outcome;
  if (isForbidden(outcome, turn)) return "no-call";
  const { logPaths = [] } = turn;
  const history = (await (turn.history ? turn.history() : host?.historyIn?.(logPaths))) ?? [];
  const instructions = [...(turn.instructions?.() ?? []), ...((await host?.instructionsIn?.(logPaths)) ?? [])];
  if (isEcho(leak, [...instructions, ...history])) return "no-call";

  // A small model answers our question with calls of its own invention, so asking again would only bring more of them.
  const isAnswer = question !== undefined && !isCorrection(outcome, question, store);
  const inDoubt = isAnswer ? "leave" : "ask";
  const { doubt, recovered, isAlone } = leak;
  if (!recovered) return inDoubt;
  if (isAlone && question?.callsHash === hashOf(leak, store)) return "run";
  if (doubt === "other") return inDoubt;
  if (toolbox.policyOf("").trustsTextCalls) return "run";
  if (doubt === "bare") return inDoubt;
  if (recovered.calls.every(({ tool }) => toolbox.policyOf(tool).builtIn?.readsOnly)) return "run";
  // A prefill is text before the calls that the engine has not seen, and hidden history may hold their source.
  const needsConfirming =
    doubt === "prose" || isAnswer || turn.prefilled || turn.hasHiddenHistory || mayBeEcho(leak, history);
  return needsConfirming ? inDoubt : "run";
}
