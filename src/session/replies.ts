// What is done about a reply that has no call: a leak is run or asked about, and a stall is nudged.
import { checkReply, type Leak, type ReplyOutcome, type SentReply } from "../engine/check-reply.ts";
import { isEcho } from "../engine/replies/echo.ts";
import { questionOn } from "../engine/replies/outcome.ts";
import type { Toolbox } from "../engine/toolbox.ts";
import { type CheckedCall, identityOf, toolsOf } from "./checker.ts";
import type { Decision, ReplyDecision } from "./decision.ts";
import type { Ports } from "./ports.ts";
import { isThirdTime, type Store } from "./store.ts";
import { readThread, takeAsking, writeAsking, writeThread } from "./thread.ts";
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

/** Whether the request leaves no room for these calls, or the model has only repeated what it was shown. */
async function isOnlyText({ tool }: ReplyOutcome, leak: Leak, turn: Turn, { host }: Ports): Promise<boolean> {
  const { allowedTools, singleCall, history, logPaths = [] } = turn;
  const tools = leak.recovered?.calls.map((call) => call.tool) ?? (tool === undefined ? [] : [tool]);
  if ((singleCall && tools.length > 1) || tools.some((each) => allowedTools?.includes(each) === false)) return true;
  return isEcho(leak, (await (history ? history() : host?.historyIn?.(logPaths))) ?? []);
}

function runsUnasked({ doubt, recovered }: Leak, turn: Turn, toolbox: Toolbox): boolean {
  if (doubt === "other") return false;
  if (toolbox.policyOf("").trustsTextCalls) return true;
  if (doubt === "bare") return false;
  if (recovered?.calls.every(({ tool }) => toolbox.policyOf(tool).builtIn?.readsOnly)) return true;
  return doubt === "prose" ? turn.abilities.passesOnConfirm === true : !turn.hasHiddenHistory;
}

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

/** `leaked` holds the calls that are to run. They are not recorded yet. */
export async function decideReply(
  reply: SentReply,
  turn: Turn,
  ports: Ports,
): Promise<Omit<ReplyDecision, "calls"> & { outcome: ReplyOutcome; leaked: CheckedCall[] }> {
  const { store, recorder, host } = ports;
  const { settings, abilities } = turn;
  const { mode } = settings;
  const { toolbox, origin, schemaOf } = await toolsOf(turn, ports);
  const ordinary: ReplyOutcome = { status: "valid", calls: [], content: reply.content };
  const found = turn.structuredOutput || turn.allowedTools?.length === 0 ? ordinary : checkReply(reply, toolbox);
  const outcome = found.leak && (await isOnlyText(found, found.leak, turn, ports)) ? ordinary : found;
  const { leak, stall } = outcome;

  const asking = takeAsking(store, turn);
  if (asking?.wasNudge) recorder?.addEvent({ event: "after-nudge", hadCall: leak !== undefined }, origin, settings);
  const times = asking?.times ?? 0;
  const mayAsk = abilities.canAsk && times < MOST_IN_A_ROW && !store.forgets();
  const isLeftToHost = stall !== undefined && (turn.resumes ?? host?.resumes)?.includes(stall) === true;
  const leaked = (leak?.recovered?.calls ?? []).map(({ tool, arguments: text, repairs }): CheckedCall => {
    const call = { tool, arguments: text };
    return { ...origin, call, found: schemaOf(tool), outcome: { status: "repaired", ...call, repairs } };
  });
  const question = leak?.recovered && store.digest(leaked.map(({ call }) => identityOf(call)).join("\n"));

  const mayRun = leak?.recovered && abilities.canRewrite && (mode === "assist" || mode === "rewrite");
  if (mayRun && (question === asking?.question || runsUnasked(leak, turn, toolbox)))
    return { action: "rewritten", content: reply.content, ...leak.recovered, outcome, leaked };

  let decision: Decision = { action: "passed" };
  if (leak && mayAsk && mode !== "observe") decision = askAbout(outcome, store);
  if (stall && !isLeftToHost && mode === "assist") decision = nudge(outcome, mayAsk, turn, store);
  if (decision.action === "blocked") {
    const isCounted = writeAsking(store, turn, { times: times + 1, question, wasNudge: stall !== undefined });
    // Without the count, nothing would stop the next reply from being sent back too.
    if (!isCounted) decision = { action: "passed" };
  } else if (isLeftToHost && asking) writeAsking(store, turn, { times, wasNudge: false });
  // The turn ends here, so what comes next follows a user message.
  else if (!isLeftToHost) writeThread(store, turn, undefined);
  const { action } = decision;

  if (stall)
    recorder?.addEvent(
      { event: "stall", kind: stall, action: action === "blocked" ? "nudged" : "passed" },
      origin,
      settings,
    );
  const call = { tool: outcome.tool ?? "", arguments: reply.content };
  const refused: CheckedCall = { ...origin, call, outcome: { status: "rejected", arguments: "", repairs: [] } };
  for (const attempt of outcome.status === "rejected" ? [refused] : leaked)
    recorder?.add(recorder.describe(attempt, { action, stage: "stream", leak: true }, settings), settings);
  return { ...decision, content: reply.content, outcome, leaked: [] };
}
