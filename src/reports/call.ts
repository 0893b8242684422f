import { isFault } from "../engine/types.ts";
import type { TelemetryRecord } from "../state/telemetry/record.ts";

/** All that the reports count about a call, apart from its time. Many calls share one such object. */
export interface CallFacts
  extends Pick<TelemetryRecord, "host" | "model" | "tool" | "status" | "action" | "rules" | "paths" | "stage"> {
  provider: string | null;
  problems: string[];
  leak: boolean;
  /** What became of the call, if it is faulty. */
  fate: Fate | undefined;
  /** Its kinds of fault: its rules, and in brackets the problems that no rule repairs. */
  kinds: string[];
  /** The call was added by `scan --import`. */
  isImported: boolean;
  /** Its place in `FactsCache.all`. */
  index: number;
}

export interface RecordedCall {
  facts: CallFacts;
  /** In milliseconds. */
  time: number;
}

/** A tree with one level for each fact. Walking it is much faster than joining the facts into one key. */
interface FactsNode {
  children: Map<unknown, FactsNode>;
  facts?: CallFacts;
}

const newNode = (): FactsNode => ({ children: new Map() });

/** Gives the same object for calls that are alike, so that a million calls need only a few hundred objects. */
export class FactsCache {
  readonly all: CallFacts[] = [];
  private readonly root = newNode();

  of(call: TelemetryRecord | CallFacts, isImported = false): CallFacts {
    const { host, model, provider, tool, status, action, stage, rules, paths, problems, leak } = call;
    const hasDetails = isImported || leak || problems || rules.length + paths.length > 0;
    const details = hasDetails && JSON.stringify([rules, paths, problems, leak, isImported]);
    let node = this.root;
    for (const fact of [host, model, provider, stage, status, action, tool, details])
      node = node.children.get(fact) ?? node.children.getOrInsert(fact, newNode());
    if (!node.facts) {
      node.facts = {
        ...{ host: hostOf(host), model, provider: provider || null, tool, status, action, stage, rules, paths },
        ...{ problems: problems ?? [], leak: Boolean(leak), isImported, index: this.all.length },
        ...{ fate: fateOf(call), kinds: kindsOf(call) },
      };
      this.all.push(node.facts);
    }
    return node.facts;
  }
}

/** What became of a faulty call. */
export type Fate = "saved" | "stopped" | "letThrough";

export const LEAK = "leaked-call";
const PARSE_ERROR = "parse-error";
export const CUT_OFF = "(cut-off)";
/** Stands in for a rule where none could repair the call. */
export const NO_RULE = "(no safe repair)";

/** A call that was only partly repaired is let through: the tool still has to decide on it. */
function fateOf({ status, action }: TelemetryRecord | CallFacts): Fate | undefined {
  if (!isFault(status)) return undefined;
  if (action === "blocked") return "stopped";
  return action === "rewritten" && status === "repaired" ? "saved" : "letThrough";
}

function kindsOf({ status, rules, problems = [], leak }: TelemetryRecord | CallFacts): string[] {
  if (!isFault(status)) return [];
  const kinds = new Set([...(leak ? [LEAK] : []), ...rules, ...problems.map((problem) => `(${problem})`)]);
  return status === "rejected" && !leak && !kinds.has(PARSE_ERROR) && problems.length === 0
    ? [...kinds, NO_RULE]
    : [...kinds];
}

const KINDS_WITHOUT_SCHEMA = [
  LEAK,
  PARSE_ERROR,
  CUT_OFF,
  "(syntax)",
  "(marker)",
  "(tool)",
  "tool-name",
  "template-markers",
  "autolink",
];

/** Whether the call has a fault that can be seen without its tool's schema. */
export const needsNoSchema = ({ kinds }: CallFacts): boolean =>
  kinds.some((kind) => KINDS_WITHOUT_SCHEMA.includes(kind));

/** The Codex bridge is only another way into DSH, whose log does not say which was used. */
export function hostOf(name: string): string {
  return name === "dsh-codex" ? "dsh" : name;
}

export function sessionKey({ host, session }: Pick<TelemetryRecord, "host" | "session">): string {
  return `${hostOf(host)}\0${session ?? ""}`;
}
