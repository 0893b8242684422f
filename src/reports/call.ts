import { isFault } from "../engine/types.ts";
import type { Action, TelemetryRecord } from "../telemetry/record.ts";
import { entry } from "./entry.ts";

export type Description = Pick<TelemetryRecord, "host" | "model" | "tool" | "status" | "rules" | "paths">;

/** What many calls have in common, held once. */
export interface Kind extends Description {
  number: number;
}

/** One call, however many lines told of it. */
export interface Call {
  kind: Kind;
  action: Action;
  time: number;
}

/** The Codex bridge is only another way into DSH, whose log does not say which was used. */
function hostOf(name: string): string {
  return name === "dsh-codex" ? "dsh" : name;
}

const hash = (text: string, seed: bigint): bigint => Bun.hash.wyhash(text, seed);

/** Stands for one session's calls of one tool. */
export function threadHash({ host, session, tool }: TelemetryRecord): bigint {
  const name = hostOf(host);
  return hash(`${name.length},${tool.length},${name}${tool}${session ?? ""}`, 0n);
}

export function callHash(thread: bigint, callId: string): bigint {
  return hash(callId, thread);
}

/** Whether `next`, the same session's next call of the same tool, put right what was wrong with `call`. */
export function isCorrectedBy(call: Call, next: Call): boolean {
  return isFault(call.kind.status) && call.action !== "rewritten" && next.kind.status === "valid";
}

const newMap = <K, V>(): Map<K, V> => new Map();

export class Kinds {
  readonly all: Kind[] = [];
  /** Nested, because joining the names into one key for every line would cost as much as parsing it. */
  private readonly byHost = new Map<string, Map<string | null, Map<string, Map<string, Kind>>>>();

  of({ host, model, tool, status, rules, paths }: Description): Kind {
    const byModel = entry(this.byHost, host, newMap<string | null, Map<string, Map<string, Kind>>>);
    const byVerdict = entry(entry(byModel, model, newMap<string, Map<string, Kind>>), tool, newMap<string, Kind>);
    const verdict = rules.length + paths.length > 0 ? JSON.stringify([status, rules, paths]) : status;
    let kind = byVerdict.get(verdict);
    if (!kind) {
      kind = { number: this.all.length, host: hostOf(host), model, tool, status, rules, paths };
      this.all.push(kind);
      byVerdict.set(verdict, kind);
    }
    return kind;
  }
}
