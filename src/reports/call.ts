// What the reports know about a call, and the filters that choose which calls they count.
import { isFault } from "../engine/types.ts";
import { matchesTool } from "../state/config/profiles.ts";
import type { TelemetryRecord } from "../state/telemetry/record.ts";

/** In place of a model or provider that was not recorded. */
export const UNKNOWN = "(unknown)";
export const LEAK = "leaked-call";
export const CUT_OFF = "(cut-off)";
/** Stands in for a rule where none could repair the call. */
export const NO_RULE = "(no safe repair)";

/** What can become of a faulty call. */
export const FATES = ["saved", "stopped", "letThrough"] as const;

/** All that the reports count about a call, apart from its time. Calls that are alike share one such object. */
export interface CallFacts
  extends Pick<TelemetryRecord, "host" | "model" | "tool" | "status" | "action" | "rules" | "paths" | "stage"> {
  provider: string | null;
  problems: string[];
  leak: boolean;
  /** Set if the call is faulty. */
  fate: (typeof FATES)[number] | undefined;
  /** Its kinds of fault: its rules, and in brackets the problems that no rule repairs. */
  kinds: string[];
  /** The call was added by `scan --import`. */
  isImported: boolean;
  /** Its place in `ALL_FACTS`. */
  index: number;
}

export interface RecordedCall {
  facts: CallFacts;
  /** In milliseconds. */
  time: number;
}

/** Every combination of facts seen so far. A million calls have only a few hundred. */
export const ALL_FACTS: CallFacts[] = [];

/** Finds known facts, with one level for each fact. Walking it is much faster than joining the facts into one key. */
interface FactsTree extends Map<unknown, FactsTree> {
  facts?: CallFacts;
}
const FACTS_TREE: FactsTree = new Map();

export function factsOf(call: TelemetryRecord | CallFacts, isImported = false): CallFacts {
  const { host, model, provider, tool, status, action, stage, rules, paths, problems, leak } = call;
  const hasDetails = isImported || leak || problems || rules.length + paths.length > 0;
  const details = hasDetails && JSON.stringify([rules, paths, problems, leak, isImported]);
  let node = FACTS_TREE;
  for (const fact of [host, model, provider, stage, status, action, tool, details])
    node = node.get(fact) ?? node.getOrInsert(fact, new Map());
  node.facts ??= {
    ...{ host: hostOf(host), model, provider: provider || null, tool, status, action, stage, rules, paths },
    ...{ problems: problems ?? [], leak: Boolean(leak), isImported, index: ALL_FACTS.length },
    ...{ fate: fateOf(call), kinds: kindsOf(call) },
  };
  ALL_FACTS[node.facts.index] = node.facts;
  return node.facts;
}

/** A call that was only partly repaired is let through: the tool still has to decide on it. */
function fateOf({ status, action }: TelemetryRecord | CallFacts): CallFacts["fate"] {
  if (!isFault(status)) return undefined;
  if (action === "blocked") return "stopped";
  return action === "rewritten" && status === "repaired" ? "saved" : "letThrough";
}

function kindsOf({ status, rules, problems = [], leak }: TelemetryRecord | CallFacts): string[] {
  if (!isFault(status)) return [];
  const kinds = new Set([...(leak ? [LEAK] : []), ...rules, ...problems.map((problem) => `(${problem})`)]);
  // Older telemetry does not name the problems of a rejected call.
  if (status === "rejected" && !leak && !kinds.has("parse-error") && problems.length === 0) kinds.add(NO_RULE);
  return [...kinds];
}

/** The Codex bridge is only another way into DSH, whose log does not say which was used. */
export const hostOf = (name: string): string => (name === "dsh-codex" ? "dsh" : name);

export const sessionKey = ({ host, session }: Pick<TelemetryRecord, "host" | "session">): string =>
  `${hostOf(host)}\0${session ?? ""}`;

export const DAY = 86_400_000;

/** The date of a day that is counted from 1970, in UTC. */
export const dayName = (day: number): string => new Date(day * DAY).toISOString().split("T")[0] as string;

export interface Filters {
  /** Milliseconds, included. */
  since?: number | undefined;
  /** Milliseconds, left out. */
  until?: number | undefined;
  model?: string | undefined;
  provider?: string | undefined;
  host?: string | undefined;
  tool?: string | undefined;
}

/** What a call or event is filtered by. */
export interface Names {
  host: string;
  model: string | null;
  provider?: string | null | undefined;
  /** Absent for a stall, which no `--tool` keeps. */
  tool?: string;
}

const contains = (name: string, text: string): boolean => name.toLowerCase().includes(text.toLowerCase());

export function passes({ since, until, model, provider, host, tool }: Filters, names: Names, time: number): boolean {
  return (
    (since === undefined || time >= since) &&
    (until === undefined || time < until) &&
    (host === undefined || hostOf(names.host) === host) &&
    (tool === undefined || (names.tool !== undefined && matchesTool(tool, names.tool))) &&
    (model === undefined || (names.model === null ? model === UNKNOWN : contains(names.model, model))) &&
    (provider === undefined || (names.provider ? contains(names.provider, provider) : provider === UNKNOWN))
  );
}
