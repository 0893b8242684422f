// Handles a reply that never arrived, because the server failed to parse the model's call. docs/parse-errors.md has
// the rules.
import { checkReply, type Leak, type ReplyOutcome } from "../engine/check-reply.ts";
import { parseErrorNote } from "../engine/notes/wording.ts";
import { isEcho, mayBeEcho } from "../engine/replies/echo.ts";
import type { ToolRegistry } from "../engine/tools.ts";
import type { Repair, Reply } from "../engine/types.ts";
import { type CheckedCall, type CheckedReplyDecision, resolveTools } from "./checker.ts";
import type { Decision } from "./decision.ts";
import { MAX_RETRIES, rulesOf } from "./modes.ts";
import { REPLY_NOTICES } from "./notes.ts";
import { type DecideCalls, isForbidden, onlyReads, recoveredCalls } from "./replies.ts";
import { takeRetries, writeRetries } from "./thread.ts";
import type { Ports, Turn } from "./turn.ts";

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
