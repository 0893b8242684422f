import { isFault } from "../engine/types.ts";
import type { Action, TelemetryRecord } from "../telemetry/record.ts";

/** What many calls have in common, held once. */
export interface Traits extends Pick<TelemetryRecord, "host" | "model" | "tool" | "status" | "rules" | "paths"> {
  provider: string | null;
  problems: string[];
  leak: boolean;
}

/** One call, however many lines told of it. */
export interface RecordedCall {
  traits: Traits;
  action: Action;
  time: number;
}

/** What became of a faulty call. */
export type Fate = "saved" | "stopped" | "letThrough";

export const LEAK = "leaked-call";
/** Stands in for a rule where none could repair the call. */
export const NO_RULE = "(no safe repair)";

/** A call that was only partly repaired is let through: the tool still has to decide on it. */
export function fateOf({ traits: { status }, action }: RecordedCall): Fate | undefined {
  if (!isFault(status)) return undefined;
  if (action === "blocked") return "stopped";
  return action === "rewritten" && status === "repaired" ? "saved" : "letThrough";
}

/** The kinds of fault in a call: its rules, and in brackets the problems that no rule repairs. */
export function kindsOf({ status, rules, problems, leak }: Traits): string[] {
  if (!isFault(status)) return [];
  const kinds = new Set([...(leak ? [LEAK] : []), ...rules, ...problems.map((problem) => `(${problem})`)]);
  return status === "rejected" && !leak && problems.length === 0 ? [...kinds, NO_RULE] : [...kinds];
}

/** Whether `next`, the same session's next call of the same tool, put right what was wrong with `call`. */
export function isCorrectedBy(call: RecordedCall, next: RecordedCall): boolean {
  return isFault(call.traits.status) && fateOf(call) !== "saved" && next.traits.status === "valid";
}

/** The Codex bridge is only another way into DSH, whose log does not say which was used. */
export function hostOf(name: string): string {
  return name === "dsh-codex" ? "dsh" : name;
}

export function sessionKey({ host, session }: Pick<TelemetryRecord, "host" | "session">): string {
  return `${hostOf(host)}\0${session ?? ""}`;
}

/** Names a thread, which is one session's calls of one tool. */
export function threadKey(record: TelemetryRecord): string {
  return `${record.tool}\0${sessionKey(record)}`;
}

/** Gives the same object for calls that are alike. */
export class TraitsPool {
  private readonly known = new Map<string, Traits>();

  of(call: TelemetryRecord | Traits): Traits {
    const { host, model, tool, status, rules, paths } = call;
    const [provider, problems, leak] = [call.provider || null, call.problems ?? [], Boolean(call.leak)];
    const fault = leak || rules.length + paths.length + problems.length > 0;
    const key = `${host}\0${model}\0${provider}\0${tool}\0${status}${fault ? JSON.stringify([rules, paths, problems, leak]) : ""}`;
    return this.known.getOrInsertComputed(key, () => ({
      ...{ host: hostOf(host), model, provider, tool, status },
      ...{ rules, paths, problems, leak },
    }));
  }
}
