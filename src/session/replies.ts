// Decides about a reply that has no real call. Calls sent as text are run or asked about, a stall is nudged, and the model
// is asked again if the server could not parse its call or if it keeps repeating one passage.
import { checkReply, type Leak, type ReplyOutcome } from "../engine/check-reply.ts";
import { parseErrorNote, questionNote, RUNAWAY_NOTE } from "../engine/notes/wording.ts";
import { isEcho, mayBeEcho } from "../engine/replies/echo.ts";
import type { ToolRegistry } from "../engine/tools.ts";
import { identityOf, type Repair, type Reply } from "../engine/types.ts";
import type { Settings } from "../state/config/settings.ts";
import { isThirdTime, type Store } from "../state/store.ts";
import type { Recorder } from "../state/telemetry/recorder.ts";
import {
  type CheckedCall,
  type CheckedDecision,
  type CheckedReplyDecision,
  type ResolvedTools,
  resolveTools,
} from "./checker.ts";
import type { Decision } from "./decision.ts";
import { MAX_NUDGES, MAX_RETRIES, rulesOf } from "./modes.ts";
import { REPLY_NOTICES } from "./notes.ts";
import {
  endThread,
  type Question,
  type RetryState,
  readThread,
  takeRetries,
  writeRetries,
  writeThread,
} from "./thread.ts";
import type { Ports, ReplyLimits, Turn, TurnIds } from "./turn.ts";

/**
 * What to do with calls that came as text.
 * - `run`: the model meant the calls.
 * - `ask`: it may have, so it is told to send them again, alone.
 * - `leave`: it has been asked already, and this is no confirmation. The reply stays text.
 * - `no-call`: the text is no attempt at a call, and is not recorded as one.
 */
type Verdict = "run" | "ask" | "leave" | "no-call";

/** A client that sets a lower limit than this wants a short reply. A nudge would only spend the limit a second time. */
const SMALL_TOKEN_LIMIT = 4096;

/** The outcome of a reply that holds calls as text. */
type LeakOutcome = ReplyOutcome & { leak: Leak };

function isForbidden({ tool, leak }: LeakOutcome, { allowedTools, singleCall }: ReplyLimits): boolean {
  const tools = leak.recovered?.calls.map((call) => call.tool) ?? (tool === undefined ? [] : [tool]);
  return (singleCall === true && tools.length > 1) || tools.some((each) => allowedTools?.includes(each) === false);
}

function hashOf({ validCalls }: Leak, store: Store): string | undefined {
  return validCalls && store.digest(validCalls.map((call) => identityOf(call)).join("\n"));
}

/** What is remembered when the model is asked about a leak, to judge its answer by. */
function questionAbout({ tool, leak }: LeakOutcome, store: Store): Question {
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
async function judgeLeak(
  outcome: LeakOutcome,
  question: Question | undefined,
  turn: Turn,
  registry: ToolRegistry,
  store: Store,
): Promise<Verdict> {
  const { leak } = outcome;
  if (isForbidden(outcome, turn.limits)) return "no-call";
  const { messages, instructions, isPartial } = await turn.history();
  if (isEcho(leak, [...instructions, ...messages])) return "no-call";

  // A small model answers our question with calls of its own invention, so asking again would only bring more of them.
  const isAnswer = question !== undefined && !isCorrection(outcome, question, store);
  const inDoubt = isAnswer ? "leave" : "ask";
  const { doubt, recovered, isAlone } = leak;
  if (!recovered) return inDoubt;
  if (isAlone && question?.callsHash === hashOf(leak, store)) return "run";
  if (doubt === "other") return inDoubt;
  if (registry.policyOf("").trustsTextCalls) return "run";
  if (doubt === "bare") return inDoubt;
  if (onlyReads(leak, registry)) return "run";
  // A prefill is text before the calls that the engine has not seen, and unseen history may be where they come from.
  const needsConfirming =
    doubt === "prose" || isAnswer || turn.limits.prefilled || isPartial || mayBeEcho(leak, messages);
  return needsConfirming ? inDoubt : "run";
}

/** The engine's outcome, unless the request or the conversation shows that the reply is an ordinary answer. */
async function classify(
  reply: Reply,
  { question, runaway }: Partial<RetryState>,
  turn: Turn,
  registry: ToolRegistry,
  store: Store,
): Promise<{ outcome: ReplyOutcome; verdict?: Verdict }> {
  const { structuredOutput, allowedTools, prefilled, maxTokens = 0 } = turn.limits;
  const ordinary: ReplyOutcome = { status: "valid", calls: [], content: reply.content };
  if (structuredOutput || allowedTools?.length === 0) return { outcome: ordinary };
  const outcome = checkReply(reply, registry);
  const { leak } = outcome;
  // A runaway that was left to run has been decided and recorded already.
  const isLimitExpected = runaway === "running" || (maxTokens > 0 && maxTokens < SMALL_TOKEN_LIMIT);
  if (outcome.stall === "limit" && isLimitExpected) return { outcome: ordinary };
  // The prefill may be all that there was to say, so an empty continuation is not a stall.
  if (!leak) return { outcome: prefilled ? ordinary : outcome };
  const verdict = await judgeLeak({ ...outcome, leak }, question, turn, registry, store);
  return verdict === "no-call" ? { outcome: ordinary } : { outcome, verdict };
}

function askAbout(leak: Leak, store: Store): Decision {
  const keepsLeaking = isThirdTime(store, "asked") && store.claim("noted parser");
  const notice = keepsLeaking ? REPLY_NOTICES.keepsLeaking : REPLY_NOTICES.asked;
  return { action: "blocked", note: questionNote(leak.fault), notice };
}

function nudge({ message }: ReplyOutcome, mayAsk: boolean, ids: TurnIds, store: Store): Decision {
  const thread = readThread(store, ids);
  // With no new call since the last nudge, another would only bring the same reply again.
  const mayHelp = thread.nudges === 0 || (thread.hasProgressed && thread.nudges < MAX_NUDGES);
  if (!mayAsk || !mayHelp) return { action: "passed", notice: REPLY_NOTICES.gaveUp };
  writeThread(store, ids, { ...thread, nudges: thread.nudges + 1, hasProgressed: false });
  const isCounted = readThread(store, ids).nudges > thread.nudges;
  return isCounted ? { action: "blocked", note: message, notice: REPLY_NOTICES.nudged } : { action: "passed" };
}

function recoveredCalls({ leak }: ReplyOutcome, { source, schemaOf }: ResolvedTools): CheckedCall[] {
  return (leak?.recovered?.calls ?? []).map(({ repairs, ...call }) => {
    const { tool, arguments: text } = call;
    return { ...source, call, found: schemaOf(tool), outcome: { status: "repaired", tool, arguments: text, repairs } };
  });
}

/** Records a stall, or calls that came as text and do not run. */
function record(
  outcome: ReplyOutcome,
  { action }: Decision,
  tools: ResolvedTools,
  settings: Settings,
  recorder: Recorder,
): void {
  const { stall: kind, tool = "", content } = outcome;
  if (kind) {
    const stall = { event: "stall", kind, action: action === "blocked" ? "nudged" : "passed" } as const;
    recorder.addEvent(stall, tools.source, settings);
  }
  const unreadable: CheckedCall = {
    ...tools.source,
    call: { tool, arguments: content },
    outcome: { status: "rejected", arguments: "", repairs: [] },
  };
  for (const attempt of outcome.status === "rejected" ? [unreadable] : recoveredCalls(outcome, tools))
    recorder.addCall(attempt, { action, leak: true }, settings);
}

/** Decides about the calls that were recovered from a reply as about any other calls, and records them. */
type DecideCalls = (recovered: CheckedCall[]) => Promise<CheckedDecision[]>;

export async function decideReply(
  reply: Reply,
  turn: Turn,
  ports: Ports,
  decideCalls: DecideCalls,
): Promise<CheckedReplyDecision> {
  const { store, recorder, host } = ports;
  const { settings, ids, delivery } = turn;
  const { content } = reply;
  const mode = rulesOf(settings);
  const tools = await resolveTools(turn, ports);
  const retries: Partial<RetryState> = takeRetries(store, ids) ?? {};
  const { times = 0, question, wasNudge } = retries;
  const { outcome, verdict } = await classify(reply, retries, turn, tools.registry, store);
  const { leak, stall } = outcome;
  if (wasNudge) recorder?.addEvent({ event: "after-nudge", hadCall: leak !== undefined }, tools.source, settings);

  if (verdict === "run" && mode.repairs !== "none" && delivery.canApply(["leaked-call"])) {
    const calls = await decideCalls(recoveredCalls(outcome, tools));
    return { action: "rewritten", content, ...leak?.recovered, outcome, calls };
  }

  const mayAsk = times < MAX_RETRIES && delivery.canAsk();
  const isLeftToHost = stall && (delivery.hostResumes?.(stall) ?? host?.resumes?.includes(stall));
  let decision: Decision = { action: "passed" };
  if (leak && verdict !== "leave" && mayAsk && mode.givesNotes) decision = askAbout(leak, store);
  if (stall && !isLeftToHost && mode.assists) decision = nudge(outcome, mayAsk, ids, store);

  if (decision.action === "blocked") {
    // A stall does not answer a question, so the question stays open for the reply after it.
    const open = leak ? questionAbout({ ...outcome, leak }, store) : question;
    const isCounted = writeRetries(store, ids, { times: times + 1, question: open, wasNudge: !leak });
    // Without the count, nothing would stop the next reply from being sent back too.
    if (!isCounted) decision = { action: "passed" };
  } else if (!isLeftToHost) {
    // The agent's work ends here, so what comes next follows a user message.
    endThread(store, ids);
  } else if (times > 0) writeRetries(store, ids, { times, question, wasNudge: false });

  if (recorder) record(outcome, decision, tools, settings, recorder);
  return { ...decision, content, outcome, calls: [] };
}

/** Calls that only read local files can do no harm, so they run even where the model may not have meant them. */
function onlyReads({ recovered }: Leak, registry: ToolRegistry): boolean {
  return recovered?.calls.every(({ tool }) => registry.policyOf(tool).builtIn?.readsOnly) ?? false;
}

const PARSE_ERROR: Repair = { rule: "parse-error", path: "" };
/** llama.cpp's position also counts the template's text before the reply, which we never see. This much is allowed. */
const LONGEST_OPENING = 80;

/** The server took the text for a call, so its grammar raises no doubt. Prose around it does, and so does an echo. */
async function mayRun(outcome: ReplyOutcome, leak: Leak, turn: Turn, registry: ToolRegistry): Promise<boolean> {
  if (!leak.recovered || !leak.isAlone || isForbidden({ ...outcome, leak }, turn.limits)) return false;
  const { messages, instructions } = await turn.history();
  if (mayBeEcho(leak, messages) && !onlyReads(leak, registry)) return false;
  return turn.delivery.canApply([PARSE_ERROR.rule]) && !isEcho(leak, [...instructions, ...messages]);
}

/** Records a recovered call under this rule, and not as a call that came as text. */
function asParseError({ outcome, ...checked }: CheckedCall): CheckedCall {
  const repairs = outcome.repairs.map((repair) => (repair.rule === "leaked-call" ? PARSE_ERROR : repair));
  return { ...checked, outcome: { ...outcome, repairs } };
}

/** `passed` means that the client gets the error. `content` is the text that came before it. */
export async function decideParseError(
  { content, reasoning = "", parseError }: Reply,
  turn: Turn,
  ports: Ports,
  decideCalls: DecideCalls,
): Promise<CheckedReplyDecision> {
  const { rawCall = "", position = 0, fault } = parseError ?? {};
  const { store, recorder } = ports;
  const { settings, ids, limits, delivery } = turn;
  const tools = await resolveTools(turn, ports);
  const { registry, source } = tools;
  const unchanged = { content, outcome: { status: "valid", calls: [], content } satisfies ReplyOutcome, calls: [] };
  // llama.cpp reports in the same words that it could not parse a reply in which no call was possible.
  const mayHaveCalled = registry.offered?.length && limits.allowedTools?.length !== 0 && !limits.structuredOutput;
  if (!mayHaveCalled || limits.prefilled || registry.policyOf("").disabledRules.has("parse-error"))
    return { ...unchanged, action: "passed" };

  const { assists } = rulesOf(settings);
  const { times = 0, question, wasNudge } = takeRetries(store, ids) ?? {};
  if (wasNudge) recorder?.addEvent({ event: "after-nudge", hadCall: true }, source, settings);
  const outcome = checkReply({ content: rawCall }, registry);
  const { leak } = outcome;
  // Output that we never saw may hold an earlier call, such as the backup before a deletion.
  const mayHideCall = position > content.length + reasoning.length + LONGEST_OPENING;
  if (assists && leak && (!mayHideCall || onlyReads(leak, registry)) && (await mayRun(outcome, leak, turn, registry))) {
    const calls = await decideCalls(recoveredCalls(outcome, tools).map(asParseError));
    return { action: "rewritten", content, outcome: { ...outcome, content }, calls };
  }

  // The count is kept after the last try too. A host that sends a failed request again would otherwise never stop.
  const isCounted = writeRetries(store, ids, { times: times + 1, question, wasNudge: false });
  const decision: Decision =
    assists && isCounted && times < MAX_RETRIES && delivery.canAsk()
      ? { action: "blocked", note: parseErrorNote(leak?.fault ?? fault), notice: REPLY_NOTICES.parseError }
      : { action: "passed" };
  const unparsed: CheckedCall = {
    ...source,
    call: { tool: outcome.tool ?? leak?.validCalls?.[0]?.tool ?? "", arguments: rawCall },
    outcome: { status: "rejected", arguments: "", repairs: [PARSE_ERROR] },
  };
  recorder?.addCall(unparsed, { action: decision.action }, settings);
  return { ...unchanged, ...decision };
}

/** `blocked` means that the stream is closed and the model gets the note. Otherwise the reply is read on. */
export async function decideRunaway(turn: Turn, canStop: boolean, ports: Ports): Promise<Decision> {
  const { store, recorder } = ports;
  const { settings, ids, limits, delivery } = turn;
  const { registry, source } = await resolveTools(turn, ports);
  // Structured output is data, and a prefill may have opened a block of code.
  const isOrdinary = limits.structuredOutput || limits.prefilled || limits.allowedTools?.length === 0;
  if (isOrdinary || registry.policyOf("").disabledRules.has("runaway")) return { action: "passed" };

  const before = takeRetries(store, ids) ?? { times: 0, wasNudge: false };
  // A model that repeats itself again after our note may have been asked to.
  const mayAsk = before.runaway === undefined && before.times < MAX_RETRIES && canStop && delivery.canAsk();
  const isStopped =
    mayAsk &&
    rulesOf(settings).assists &&
    writeRetries(store, ids, { ...before, times: before.times + 1, wasNudge: true, runaway: "stopped" });
  if (!isStopped) writeRetries(store, ids, { ...before, wasNudge: false, runaway: "running" });
  if (before.wasNudge) recorder?.addEvent({ event: "after-nudge", hadCall: false }, source, settings);
  recorder?.addEvent({ event: "stall", kind: "runaway", action: isStopped ? "nudged" : "passed" }, source, settings);
  if (!isStopped) return { action: "passed" };
  return { action: "blocked", note: RUNAWAY_NOTE, notice: REPLY_NOTICES.runaway };
}
