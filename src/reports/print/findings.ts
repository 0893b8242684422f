// What a report concludes, in the sentences that the terminal and the page share. Their text is not escaped yet.
import { LEAK } from "../call.ts";
import { type Change, type EventCounts, type ModelBreakdown, type ScanFindings, UNKNOWN } from "../report.ts";
import { counted, explainKind, percent, whole } from "./wording.ts";

const FEWEST_LEAKS = 3;
const NAMED_ENDPOINTS = 3;

const PARSER_ADVICE = [
  "That usually means that the server's tool-call parser is off, or is the wrong one for this model. Tell the provider, or on your own server set:",
  "- vLLM: `--enable-auto-tool-choice` and `--tool-call-parser NAME`",
  "- SGLang: `--tool-call-parser NAME`",
  "- llama.cpp: `--jinja`, and `--chat-template-file FILE` if the model's own template has no tools",
];

const endpointName = (model: string, provider: string): string =>
  provider === UNKNOWN ? model : `${model} at ${provider}`;

export function changeSentence({ model, provider, kind, day, lastDay, before, after }: Change): string {
  const [from, to] = [before, after].map(({ faults, calls }) => percent(faults / calls));
  const meaning = explainKind(kind);
  const rise = `${kind} rose from ${from} to ${to} of checked calls on ${day}${lastDay ? `, and stayed there until ${lastDay}` : ""}`;
  return `${endpointName(model, provider)}: ${rise}${meaning && ` (${meaning})`}.`;
}

/** For each model and provider at which most faults are leaks, or leaks have risen. */
export function leakAdvice(models: readonly ModelBreakdown[], changes: readonly Change[]): string[] {
  const leaking = models.flatMap(({ name: model, providers }) =>
    providers
      .filter(({ name, leaks, faults }) => {
        const hasRisen = changes.some(
          (change) => change.model === model && change.provider === name && change.kind === LEAK && !change.lastDay,
        );
        return hasRisen || (leaks >= FEWEST_LEAKS && 2 * leaks >= faults);
      })
      .map(
        ({ name, leaks, faults }) => `${endpointName(model, name)} (${whole(leaks)} of ${counted(faults, "fault")})`,
      ),
  );
  if (leaking.length === 0) return [];
  const more = leaking.length > NAMED_ENDPOINTS ? ` and ${leaking.length - NAMED_ENDPOINTS} more` : "";
  return [`Calls come as text from ${leaking.slice(0, NAMED_ENDPOINTS).join(", ")}${more}.`, ...PARSER_ADVICE];
}

export function nudgeResult({ nudges, callsAfterNudge }: EventCounts): string {
  return nudges === 0
    ? "none was nudged"
    : `${whole(nudges)} nudged, and a call followed ${whole(callsAfterNudge)} of those`;
}

export function extraTokens({ extraInputTokens: input, extraOutputTokens: output }: EventCounts): string {
  return input + output === 0 ? "no tokens were reported" : `${whole(input)} tokens in, ${whole(output)} out`;
}

export function eventSentences(events: EventCounts): string[] {
  const { stalls, loops, extraRequests } = events;
  return [
    stalls > 0 && `Stalls: ${whole(stalls)}; ${nudgeResult(events)}`,
    loops > 0 && `Loops: ${whole(loops)}`,
    extraRequests > 0 && `Extra requests by the proxy: ${whole(extraRequests)}; ${extraTokens(events)}`,
  ].filter((line) => typeof line === "string");
}

export function endings(scan: ScanFindings | undefined): string | undefined {
  if (!scan?.sessions) return undefined;
  return `Of ${counted(scan.sessions, "session")}, ${whole(scan.endedOnStall)} ended on a stall and ${whole(scan.endedOnLeak)} on a call sent as text`;
}
