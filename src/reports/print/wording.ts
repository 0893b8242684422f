// What the reports say, on the terminal and on the page alike: number formats, headings and sentences. Nothing here is
// escaped yet.
import { RULE_NAMES, ruleNamed } from "../../engine/rules/index.ts";
import type { RuleName } from "../../engine/types.ts";
import { own } from "../../util/values.ts";
import { CUT_OFF, LEAK, NO_RULE, UNKNOWN } from "../call.ts";
import { stepOf, totalOf } from "../changes.ts";
import type {
  Breakdown,
  Change,
  Counts,
  EventFigures,
  Figures,
  ModelBreakdown,
  Report,
  Row,
  Sides,
} from "../report.ts";
import { ALL_KINDS, checkedCalls, checkedShare, isRanked, MIN_CALLS_TO_RANK, rateOf } from "../report.ts";

export const whole = (count: number): string => String(count).replace(/\B(?=(?:\d{3})+$)/g, ",");
export const counted = (count: number, noun: string): string => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const fieldName = (path: string): string => path || "(whole call)";

/** Rounding never turns some into none, or most into all. */
export function percent(share: number): string {
  if (share > 0.9995 && share < 1) return ">99.9%";
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(share * 100).toFixed(1)}%`;
}

function listed(items: readonly string[], most: number): string {
  return `${items.slice(0, most).join(", ")}${items.length > most ? ` and ${whole(items.length - most)} more` : ""}`;
}

export const HEADINGS = {
  calls: "Calls",
  checked: "Checked",
  faults: "Faults",
  checkedFaultRate: "Fault rate",
  repairable: "Repairable",
  refused: "No repair",
  hostRefused: "Host refused",
  correctedNextTry: "Corrected next try",
  saved: "Saved",
  stopped: "Stopped",
  letThrough: "Let through",
  leaks: "Sent as text",
} as const;

/** Short enough to follow a figure on a terminal. */
export const MEANINGS = {
  saved: "repaired, and then passed on to the host",
  stopped: "blocked, and the model was told what to send",
  letThrough: "left for the host or the tool to decide",
  repairable: "had one safe repair, whether or not it was applied",
  refused: "had no safe repair, so were stopped or let through",
  hostRefused: "turned down by the host itself, for their name or arguments",
  correctedNextTry: "not saved, but the next call of that tool was valid",
  leaks: "came as text in a reply, not as a real call",
} as const;

const KINDS: Readonly<Record<string, string>> = {
  [LEAK]: "the call came as text in the reply",
  "json-syntax": "the arguments came as faulty JSON",
  "glm-pairs": "the arguments came as template tags",
  envelope: "the arguments came inside a wrapper",
  [NO_RULE]: "the kind of problem was not recorded",
  [CUT_OFF]: "the arguments broke off before their end",
  "(syntax)": "the arguments could not be read as JSON",
  "(marker)": "a value held a template tag",
  "(missing)": "a required field was missing",
  "(unknown)": "a field is not one that the tool has",
  "(type)": "a field had the wrong type",
  "(value)": "a field had a value that the schema rules out",
  "(tool)": "the tool does not exist",
  "(edit)": "an edit's old text did not fit the file",
  "(line-break)": "a path held a line break",
};

/** What the model got wrong. It is empty for a kind from a later release. */
export function explainKind(kind: string): string {
  const known = own(KINDS, kind);
  if (known !== undefined || !RULE_NAMES.includes(kind as RuleName)) return known ?? "";
  const { subject = "a field", cause } = ruleNamed(kind as RuleName);
  return `${subject} ${cause}`;
}

/** All models together, or one of them. */
export type Scope = Report | ModelBreakdown;

/** The server's settings are named only after this many calls came as text. */
const MIN_LEAKS = 3;
const MAX_LISTED_NAMES = 30;

export const SUGGESTION = "If these names mean the same as the fields, add this to config.json:";

const PARSER_ADVICE = [
  "That usually means that the server's tool-call parser is off, or is the wrong one for this model. Tell the provider, or on your own server set:",
  "- vLLM: `--enable-auto-tool-choice` and `--tool-call-parser NAME`",
  "- SGLang: `--tool-call-parser NAME`",
  "- llama.cpp: `--jinja`, and `--chat-template-file FILE` if the model's own template has no tools",
];

/** Drops the sentences whose condition was false. */
export const onlyText = (lines: unknown[]): string[] => lines.filter((line) => typeof line === "string");
export const modelsOf = (scope: Scope): ModelBreakdown[] => ("models" in scope ? scope.models : [scope]);
const endpointName = (model: string, provider: string): string =>
  provider === UNKNOWN ? model : `${model} at ${provider}`;
const spanOf = (first: string | undefined, days: readonly Row[]): string =>
  [...new Set([first, days.at(-1)?.name])].join(" to ");

/** The word to put before a count of the recent days. It is not needed where all days are recent. */
const recently = ({ recentSince }: Report): string => (recentSince ? "recent " : "");

function faultsAmongChecked(counts: Counts, recent = ""): string {
  const { faults, calls } = checkedShare(counts);
  return `${faults === 0 ? "no fault" : counted(faults, "fault")} in ${counted(calls, `${recent}checked call`)}`;
}

export function summary({ filters }: Report, scope: Scope): string {
  const source = "scan" in scope && scope.scan ? ` in ${counted(scope.scan.files, "log")}` : "";
  const span = spanOf(scope.days[0]?.name, scope.days);
  const only = Object.entries(filters).map(([name, value]) => `${name} ${value}`);
  return `${counted(scope.total.calls, "call")}${source}${span && `, ${span}`}${only.length > 0 ? ` (${only.join(", ")})` : ""}`;
}

/** How much could not be checked, and how to mend that. */
export function uncheckedCalls({ scan }: Report, { total, tools }: Breakdown): string[] {
  const count = total.calls - checkedCalls(total);
  if (count === 0) return [];
  const countIn = (row: Row): number => row.calls - checkedCalls(row);
  const names = tools
    .filter(countIn)
    .sort((a, b) => countIn(b) - countIn(a))
    .map(({ name }) => name);
  return onlyText([
    `Not checked: ${whole(count)} of ${counted(total.calls, "call")} (${percent(count / total.calls)}) had no usable schema, or arguments that could not be seen. Their tools: ${listed(names, 3)}.`,
    `Add schemas with \`tool-repair schemas add\`${scan ? ", or scan again with `--schemas DIR`" : "; `tool-repair doctor` shows which tools lack one"}.`,
    total.faultsWithoutSchema > 0 &&
      `Even so, ${whole(total.faultsWithoutSchema)} of them showed a fault. They count as faults below, but are in no rate.`,
  ]);
}

/** What the fault rate rests on, or why there is none. */
export function rateBasis(total: Counts): string {
  if (checkedCalls(total) === 0) return "no call was checked";
  return `${faultsAmongChecked(total)}${isRanked(total) ? "" : ", too few for a rate"}`;
}

export const faultRate = (total: Figures): string => (isRanked(total) ? percent(total.checkedFaultRate) : "n/a");

function worstModel(report: Report): string | false {
  const { models, worstModel, closeToWorst, total } = report;
  if (models.length < 2 || total.recent.faults === 0) return false;
  const ranked = models.filter((model) => isRanked(model.total.recent));
  const enough = counted(MIN_CALLS_TO_RANK, `${recently(report)}checked call`);
  if (ranked.length < 2) return `Worst model: cannot tell, as fewer than two models have ${enough}`;
  const [worst, next] = [worstModel, closeToWorst].map((name) => ranked.find((model) => model.name === name)?.total);
  if (!worst) return false;
  const hasOthers = models.some((model) => model.total.recent.calls > 0 && !ranked.includes(model));
  return onlyText([
    `Worst model: ${worstModel}, ${faultRate(worst.recent)} (${faultsAmongChecked(worst.recent, recently(report))})`,
    hasOthers && `among those with ${enough}`,
    next && `but too close to ${closeToWorst} (${faultRate(next.recent)}) to be sure`,
  ]).join(", ");
}

export function eventSentences(events: EventFigures): string[] {
  const { stalls, stallRate, nudges, callsAfterNudge, nudgeSuccessRate, loops, copiedCalls } = events;
  const { extraRequests, extraInputTokens: input, extraOutputTokens: output } = events;
  const rate = stallRate === null ? "" : ` (${percent(stallRate)} of calls and stalls)`;
  const nudged = `${whole(nudges)} nudged, a call followed ${whole(callsAfterNudge)}`;
  const result = nudgeSuccessRate === null ? "none was nudged" : `${nudged} (${percent(nudgeSuccessRate)})`;
  const tokens = input + output > 0 ? `${counted(input, "token")} in, ${whole(output)} out` : "no tokens were reported";
  return onlyText([
    stalls && `Stalls: ${whole(stalls)}${rate}; ${result}`,
    loops && `Loops: ${whole(loops)}, in which the same calls gave the same results 3 times`,
    copiedCalls && `Copied calls: ${whole(copiedCalls)}, each of which came several times in one reply`,
    extraRequests && `Extra requests by the proxy: ${whole(extraRequests)}; ${tokens}`,
  ]);
}

/** What follows the fault rate and the three fates. Each is a label, a colon and its figures. */
export function remarks(report: Report, scope: Scope): string[] {
  const { total, worstField: field, kinds, events } = scope;
  const scan = "scan" in scope && scope.scan;
  const calls = (label: string, count = 0): string | false => count > 0 && `${label}: ${counted(count, "call")}`;
  const repaired = kinds.filter(({ saved }) => saved > 0).sort((a, b) => b.saved - a.saved);
  const repairs = repaired.map(({ name, saved }) => `${name} (${whole(saved)})`);
  return onlyText([
    repairs.length > 0 && `Repaired: ${listed(repairs, 3)}. To see whether repairs help, run \`tool-repair eval\``,
    calls("Not saved, though a safe repair exists", total.repairable - total.saved),
    calls("Refused by the host for their name or arguments", total.hostRefused),
    calls("Cut off", kinds.find(({ name }) => name === CUT_OFF)?.faults),
    calls("Sent as text", total.leaks),
    ...eventSentences(events),
    scan &&
      scan.sessions > 0 &&
      `Sessions: ${whole(scan.sessions)}, of which ${whole(scan.endedOnStall)} ended on a stall and ${whole(scan.endedOnLeak)} on a call sent as text`,
    // These come last, so that no figure above is taken for a recent one.
    report.recentSince &&
      `Recent days: ${faultRate(total.recent)} (${rateBasis(total.recent)}, ${spanOf(report.recentSince, report.days)})`,
    scope === report && worstModel(report),
    field &&
      `Worst field${modelsOf(scope).length > 1 ? " of all models" : ""}: ${field.tool} ${fieldName(field.path)}, ${counted(field.faults, `${recently(report)}fault`)}`,
  ]);
}

function changeSentence(change: Change): string {
  const { model, provider, kind, kinds, day, lastDay, allFaults } = change;
  const fromTo = ({ before, after }: Sides): string => `from ${percent(rateOf(before))} to ${percent(rateOf(after))}`;
  const moved = `${stepOf(change) > 0 ? "rose" : "fell"} ${fromTo(change)} of checked calls on ${day}${lastDay ? `, and stayed there until ${lastDay}` : ""}`;
  const name = endpointName(model, provider);
  if (kind === ALL_KINDS) return `${name}: the fault rate ${moved}. The kinds behind it: ${listed(kinds, 3)}.`;
  const meaning = explainKind(kind);
  return `${name}: ${kind} ${moved}${meaning && ` (${meaning})`}. Its whole fault rate went ${fromTo(allFaults)}.`;
}

/** First the rises that still hold, then falls that do, then the rest. */
export function changeSentences({ changes, falls }: Report, scope: Scope): string[] {
  return [...changes, ...falls]
    .filter(({ model, isPartOfWhole }) => !isPartOfWhole && modelsOf(scope).some(({ name }) => name === model))
    .sort((a, b) => Number(a.lastDay !== null) - Number(b.lastDay !== null))
    .map(changeSentence);
}

/**
 * Whether one model's calls come as text at one provider, or did so earlier. The server's tool-call parser is the likely
 * cause if such calls have risen, or are half of the faults.
 */
function leaksAt(report: Report, model: string, provider: string, days: Row[]): { now?: string; earlier?: string } {
  const isOfLeaks = (change: Change): boolean =>
    change.model === model && change.provider === provider && change.kind === LEAK;
  const hasRisen = report.changes.some((change) => isOfLeaks(change) && !change.lastDay);
  const fellOn = report.falls.find((change) => isOfLeaks(change) && !change.lastDay)?.day ?? "";
  const leaksIn = (rows: Row[]): number => rows.reduce((sum, { leaks }) => sum + leaks, 0);
  const areMostFaults = (rows: Row[]): boolean => 2 * leaksIn(rows) >= totalOf(rows).faults;
  const sinceFall = days.filter(({ name }) => name >= fellOn);
  const recent = sinceFall.filter(({ name }) => name >= (report.recentSince ?? ""));
  const last = days.findLastIndex(({ leaks }) => leaks > 0);
  if (leaksIn(sinceFall) < MIN_LEAKS) return {};
  const [name, lastDay, later] = [endpointName(model, provider), days[last]?.name, totalOf(days.slice(last + 1)).calls];
  // At the earlier rate, the later calls would have held several leaks.
  const hasEnded = (later * leaksIn(days)) / totalOf(days.slice(0, last + 1)).calls >= 2 * MIN_LEAKS;
  if (leaksIn(recent) > 0 && !hasEnded && (hasRisen || areMostFaults(recent)))
    return {
      now: `${name} (${whole(leaksIn(recent))} of ${counted(totalOf(recent).calls, "call")} from ${spanOf(recent[0]?.name, recent)})`,
    };
  // Where the rate fell, "What changed" has the day.
  if (fellOn || !(hasRisen || areMostFaults(days.slice(0, last + 1)))) return {};
  const since =
    later > 0
      ? `None of its ${counted(later, "later call")} did.`
      : "It has no later calls, so the report cannot tell whether that has ended.";
  return { earlier: `${name}: ${counted(leaksIn(days), "call")} came as text, the last on ${lastDay}. ${since}` };
}

/** `now` advises on servers whose recent calls came as text. `earlier` tells of those where that lies further back. */
export function leakAdvice(report: Report, scope: Scope): { now: string[]; earlier: string[] } {
  const found = modelsOf(scope).flatMap(({ name, providers }) =>
    providers.map((row) => leaksAt(report, name, row.name, row.days)),
  );
  const leaking = onlyText(found.map(({ now }) => now));
  return {
    now: leaking.length > 0 ? [`Calls came as text from ${listed(leaking, 3)}.`, ...PARSER_ADVICE] : [],
    earlier: onlyText(found.map(({ earlier }) => earlier)),
  };
}

export function knownNames({ models, providers }: Report["filteredOutNames"], hasProviderFilter: boolean): string {
  const ofProviders = hasProviderFilter ? ` The providers are ${listed(providers, MAX_LISTED_NAMES)}.` : "";
  return `The recorded models are ${listed(models, MAX_LISTED_NAMES)}.${ofProviders}`;
}

/** Why there is no call, and what to do next. An empty telemetry is explained by the command. */
export function whyNoCalls({ total, filters, filteredOut, filteredOutNames, scan }: Report): string[] {
  if (total.calls > 0) return [];
  const names = knownNames(filteredOutNames, "provider" in filters);
  if (filteredOut > 0) return ["No call matches. Run the command again with wider filters, or none.", names];
  return scan?.files ? ["These logs hold no tool call. Name others with `tool-repair scan PATH`."] : [];
}

export function caveats({ filteredOut, skippedLines, repeatedLines, scan }: Report): string[] {
  return onlyText([
    filteredOut && `The filters left out ${counted(filteredOut, "call")}.`,
    skippedLines && `Skipped ${counted(skippedLines, "line")} that could not be read.`,
    repeatedLines && `Left out ${counted(repeatedLines, "line")} that had been given before.`,
    scan?.otherFiles && `Passed over ${counted(scan.otherFiles, "file")} of another format.`,
    scan?.unconfirmedFaults &&
      `Found ${counted(scan.unconfirmedFaults, "fault")} with a cached or bundled schema, which may not be the one the model saw.`,
  ]);
}
