import { isFault } from "../engine/types.ts";
import type { Action, TelemetryRecord } from "../telemetry/record.ts";

/** What many calls have in common, held once. */
export type Kind = Pick<TelemetryRecord, "host" | "model" | "tool" | "status" | "rules" | "paths" | "leak">;

/** One call, however many lines told of it. */
export interface Call {
  kind: Kind;
  action: Action;
  time: number;
}

/** What became of a faulty call. */
export type Fate = "saved" | "stopped" | "letThrough";

/** A call that was only partly repaired is let through: the tool still has to decide on it. */
export function fateOf({ kind: { status }, action }: Call): Fate | undefined {
  if (!isFault(status)) return undefined;
  if (action === "blocked") return "stopped";
  return action === "rewritten" && status === "repaired" ? "saved" : "letThrough";
}

/** Whether `next`, the same session's next call of the same tool, put right what was wrong with `call`. */
export function isCorrectedBy(call: Call, next: Call): boolean {
  return isFault(call.kind.status) && fateOf(call) !== "saved" && next.kind.status === "valid";
}

/** The Codex bridge is only another way into DSH, whose log does not say which was used. */
function hostOf(name: string): string {
  return name === "dsh-codex" ? "dsh" : name;
}

export function sessionKey({ host, session }: TelemetryRecord): string {
  return `${hostOf(host)}\0${session ?? ""}`;
}

/** Names a thread, which is one session's calls of one tool. */
export function threadKey(record: TelemetryRecord): string {
  return `${record.tool}\0${sessionKey(record)}`;
}

export const hash = (text: string): number => Number(Bun.hash(text));

/** Gives the same object for calls that are alike. */
export class Kinds {
  private readonly known = new Map<string, Kind>();

  of({ host, model, tool, status, rules, paths, leak }: Kind): Kind {
    const fault = leak || rules.length + paths.length > 0 ? JSON.stringify([rules, paths, leak]) : "";
    const key = `${host}\0${model}\0${tool}\0${status}${fault}`;
    return this.known.getOrInsertComputed(key, () => ({
      ...{ host: hostOf(host), model, tool, status, rules, paths },
      ...(leak && { leak }),
    }));
  }
}
