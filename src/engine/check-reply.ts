import type { Toolbox } from "./toolbox.ts";
import type { Repair } from "./types.ts";

/** A reply that has no call. */
export interface SentReply {
  content: string;
  reasoning?: string | undefined;
  /** Whether it hit the token limit. */
  cutOff?: boolean | undefined;
}

export interface ReplyOutcome {
  /** `repaired`: run `calls` and show `content`. `rejected`: nothing runs, and the model gets `message`. */
  status: "valid" | "repaired" | "rejected";
  calls: { tool: string; arguments: string; repairs: Repair[] }[];
  /** The reply's text, less the calls that were recovered from its end. */
  content: string;
  message?: string;
}

export function checkReply({ content }: SentReply, _toolbox: Toolbox): ReplyOutcome {
  return { status: "valid", calls: [], content };
}
