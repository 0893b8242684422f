/** What is to be done about one call. */
export interface Decision {
  action: "passed" | "rewritten" | "blocked";
  /** For the model: the reason for a block, or else a note to add to the call's result. */
  note?: string | undefined;
  /** For the model, in place of `note`, if the call runs and fails. */
  failureNote?: string | undefined;
  /** For the person: one line to show in the host's own interface. */
  notice?: string | undefined;
}

/** A decision with the call to go on with, which is the one that was sent unless it is `rewritten`. */
export interface CallDecision extends Decision {
  tool: string;
  arguments: string;
}

/** What is to be done about a reply that has no call. */
export interface ReplyDecision {
  /** `rewritten`: run `calls` and show `content`. `blocked`: give the model `note`, and let it go on. */
  action: Decision["action"];
  calls: CallDecision[];
  content: string;
  note?: string | undefined;
  notice?: string | undefined;
}

/** What the model is told with a call's result. */
export function noteFor(decision: Decision | undefined, hasFailed: boolean | undefined): string | undefined {
  return (hasFailed ? decision?.failureNote : undefined) ?? decision?.note;
}
