// What the session answers. The library's public types extend these, so this file must not need Node's types.

export interface Decision {
  action: "passed" | "rewritten" | "blocked";
  /** For the model: why the call or reply is blocked, or else what it is told of a call that goes on. */
  note?: string | undefined;
  /** For the person: one line to show in the host's own interface. */
  notice?: string | undefined;
}

/** A decision, and the call to run. That is the call as it was sent, unless the action is `rewritten`. */
export interface CallDecision extends Decision {
  tool: string;
  arguments: string;
  /** Identifies this call when its result is reported. The provider's id cannot, since providers reuse ids. */
  ticket?: string | undefined;
  /** Whether its result may get a note. If not, the host need not wait for the answer to its report. */
  awaitsResult?: boolean | undefined;
  /** For an entry that reports no results: use it in place of `note` if the call runs and fails. */
  failureNote?: string | undefined;
  /** For a call that was recovered or repaired: `arguments` is the plain text that its tool takes. */
  freeForm?: boolean | undefined;
  /** It is blocked as a copy of an earlier call. The reply's other calls may run all the same. */
  isCopy?: boolean | undefined;
  /** Set on a call whose copies are left out of the reply. */
  copies?: Copies | undefined;
}

/** The copies of one call in a reply: the hash of that call as it was sent, and how many there were. */
export interface Copies {
  hash: string;
  count: number;
}

/** `rewritten`: run `calls` and show `content`. `blocked`: give the model `note`, and let it go on. */
export interface ReplyDecision extends Decision {
  calls: CallDecision[];
  content: string;
  /** The reasoning without the calls, when they were recovered from there. */
  reasoning?: string | undefined;
}
