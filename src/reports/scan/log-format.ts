import type { JsonSchema } from "../../engine/types.ts";
import type { HookHost } from "../../protocols/hook/dialect.ts";
import type { LogFacts } from "../../schemas/session-log.ts";
import { dig, listOf } from "../../util/values.ts";

/** A call as a host's log tells of it. */
export interface LoggedCall {
  session: string | undefined;
  id: string | undefined;
  tool: string;
  time: number | undefined;
  model: string | undefined;
  provider?: string | undefined;
  schema: JsonSchema | undefined;
  /** `undefined` if the host kept only the start of malformed text. */
  text: string | undefined;
  /** The arguments that the host went on with, where the log gives them apart from `text`. */
  ranWith?: string | undefined;
  result?: { text: string; isError: boolean };
}

/** Reads one log, record by record. */
export interface Replay {
  facts: LogFacts;
  /** Adds the record's calls to `open`, or completes calls that are there. */
  read(record: unknown, open: LoggedCall[]): void;
}

export interface LogFormat {
  host: HookHost;
  usualFolder(): string;
  recognises(record: unknown): boolean;
  start(): Replay;
}

/** Only the start of a result tells a refusal from an answer. */
const RESULT_START = 1000;

export function unanswered(open: LoggedCall[], id: unknown): LoggedCall | undefined {
  return open.findLast((call) => call.id === id && !call.result);
}

export function answer(open: LoggedCall[], id: unknown, content: unknown, isError: unknown): void {
  const call = unanswered(open, id);
  const text = typeof content === "string" ? content : dig(listOf(content)[0], "text");
  if (call)
    call.result = { text: typeof text === "string" ? text.slice(0, RESULT_START) : "", isError: isError === true };
}

/** Milliseconds, from ISO text or a number. */
export function timeOf(value: unknown): number | undefined {
  const time = typeof value === "string" || typeof value === "number" ? new Date(value).getTime() : Number.NaN;
  return Number.isNaN(time) ? undefined : time;
}
