// Handles a reply that has no real call: calls sent as text are run or asked about, and a stall is nudged.
import { checkReply, type ReplyOutcome } from "../engine/check-reply.ts";
import { questionOn } from "../engine/replies/outcome.ts";
import type { Toolbox } from "../engine/toolbox.ts";
import type { Reply } from "../engine/types.ts";
import { type CheckedCall, type TurnTools, toolsOf } from "./checker.ts";
import type { Decision, ReplyDecision } from "./decision.ts";
import type { Ports } from "./ports.ts";
import { isThirdTime, type Store } from "./store.ts";
import { judgeLeak, questionAbout, type Verdict } from "./text-calls.ts";
import { type Question, readThread, takeRetries, writeRetries, writeThread } from "./thread.ts";
import type { Turn } from "./turn.ts";

/** Each question and nudge costs the user a request. */
const MOST_IN_A_ROW = 2;
const MOST_NUDGES = 5;

const NOTICES = {
  asked: "tool-repair asked the model again: its call came as text",
  keepsLeaking:
    "tool-repair keeps having to ask about calls that come as text: turn on the server's tool-call parser, or set trustTextCalls",
  nudged: "tool-repair asked the model to go on: it stopped with no answer and no call",
  gaveUp: "tool-repair let the turn end: the model stopped again with no answer and no call",
};

function askAbout(outcome: ReplyOutcome, store: Store): Decision {
  const keepsLeaking = isThirdTime(store, "asked") && store.claim("noted parser");
  return { action: "blocked", note: questionOn(outcome), notice: keepsLeaking ? NOTICES.keepsLeaking : NOTICES.asked };
}

function nudge({ message }: ReplyOutcome, mayAsk: boolean, turn: Turn, store: Store): Decision {
  const thread = readThread(store, turn);
  // With no new call since the last nudge, another would only bring the same again.
  const mayHelp = thread.nudges === 0 || (thread.hasProgressed && thread.nudges < MOST_NUDGES);
  if (store.forgets()) return { action: "passed" };
  if (!mayAsk || !mayHelp) return { action: "passed", notice: NOTICES.gaveUp };
  writeThread(store, turn, { ...thread, nudges: thread.nudges + 1, hasProgressed: false });
  const isCounted = readThread(store, turn).nudges > thread.nudges;
  if (!isCounted) return { action: "passed" };
  return { action: "blocked", note: message, notice: NOTICES.nudged };
}

function checkedCallsOf({ leak }: ReplyOutcome, { origin, schemaOf }: TurnTools): CheckedCall[] {
  return (leak?.recovered?.calls ?? []).map(({ tool, arguments: text, repairs }) => {
    const call = { tool, arguments: text };
    return { ...origin, call, found: schemaOf(tool), outcome: { status: "repaired", ...call, repairs } };
  });
}

/** What the reply holds, less whatever its request or its conversation shows to be an ordinary answer. */
async function classify(
  reply: Reply,
  question: Question | undefined,
  turn: Turn,
  toolbox: Toolbox,
  ports: Ports,
): Promise<{ outcome: ReplyOutcome; verdict?: Verdict }> {
  const ordinary: ReplyOutcome = { status: "valid", calls: [], content: reply.content };
  if (turn.structuredOutput || turn.allowedTools?.length === 0) return { outcome: ordinary };
  const outcome = checkReply(reply, toolbox);
  const { leak } = outcome;
  // The prefill may be all that there was to say, so what continues it is no stall.
  if (!leak) return { outcome: turn.prefilled ? ordinary : outcome };
  const verdict = await judgeLeak({ ...outcome, leak }, question, turn, toolbox, ports);
  return verdict === "no-call" ? { outcome: ordinary } : { outcome, verdict };
}

/** Records a stall, or calls that came as text and do not run. */
function record(
  outcome: ReplyOutcome,
  { action }: Decision,
  tools: TurnTools,
  { settings }: Turn,
  { recorder }: Ports,
): void {
  const { stall: kind, tool = "", content } = outcome;
  if (kind)
    recorder?.addEvent(
      { event: "stall", kind, action: action === "blocked" ? "nudged" : "passed" },
      tools.origin,
      settings,
    );
  const refused: CheckedCall = {
    ...tools.origin,
    call: { tool, arguments: content },
    outcome: { status: "rejected", arguments: "", repairs: [] },
  };
  for (const attempt of outcome.status === "rejected" ? [refused] : checkedCallsOf(outcome, tools))
    recorder?.add(recorder.describe(attempt, { action, stage: "stream", leak: true }, settings), settings);
}

/** `leaked` holds the calls that are to run. They are not recorded yet. */
export async function decideReply(
  reply: Reply,
  turn: Turn,
  ports: Ports,
): Promise<Omit<ReplyDecision, "calls"> & { outcome: ReplyOutcome; leaked: CheckedCall[] }> {
  const { store, recorder, host } = ports;
  const { settings, abilities } = turn;
  const { mode } = settings;
  const tools = await toolsOf(turn, ports);
  const { times = 0, question, wasNudge } = takeRetries(store, turn) ?? {};
  const { outcome, verdict } = await classify(reply, question, turn, tools.toolbox, ports);
  const { leak, stall } = outcome;
  if (wasNudge) recorder?.addEvent({ event: "after-nudge", hadCall: leak !== undefined }, tools.origin, settings);

  const canRun = abilities.canRewrite && (mode === "assist" || mode === "rewrite");
  if (verdict === "run" && canRun)
    return {
      action: "rewritten",
      content: reply.content,
      ...leak?.recovered,
      outcome,
      leaked: checkedCallsOf(outcome, tools),
    };

  const mayAsk = abilities.canAsk && times < MOST_IN_A_ROW && !store.forgets();
  const isLeftToHost = stall !== undefined && (turn.resumes ?? host?.resumes)?.includes(stall) === true;
  let decision: Decision = { action: "passed" };
  if (leak && verdict !== "leave" && mayAsk && mode !== "observe") decision = askAbout(outcome, store);
  if (stall && !isLeftToHost && mode === "assist") decision = nudge(outcome, mayAsk, turn, store);

  if (decision.action === "blocked") {
    // A stall does not answer a question, so the question stays open for the reply after it.
    const open = leak ? questionAbout({ ...outcome, leak }, store) : question;
    const isCounted = writeRetries(store, turn, { times: times + 1, question: open, wasNudge: !leak });
    // Without the count, nothing would stop the next reply from being sent back too.
    if (!isCounted) decision = { action: "passed" };
  } else if (!isLeftToHost) {
    // The turn ends here, so what comes next follows a user message.
    writeThread(store, turn, undefined);
  } else if (times > 0) writeRetries(store, turn, { times, question, wasNudge: false });

  record(outcome, decision, tools, turn, ports);
  return { ...decision, content: reply.content, outcome, leaked: [] };
}
