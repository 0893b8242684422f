import type { SentCall } from "../engine/check-call.ts";
import type { Validators } from "../engine/schema/validators.ts";
import type { Outcome } from "../engine/types.ts";
import type { FoundSchema } from "../schemas/lookup.ts";
import { canonicalText, tryParse } from "../util/values.ts";

/** A call as an entry point sees it. */
export interface SeenCall extends SentCall {
  callId?: string | undefined;
  /** Set if the host does not pass the arguments on, or kept only the start of malformed text. */
  lacks?: "withheld" | "abridged" | undefined;
}

/** A call with its outcome, and the grounds for that. */
export interface CheckedCall {
  call: SeenCall;
  outcome: Outcome;
  model?: string | undefined;
  found?: FoundSchema | undefined;
  validators?: Validators | undefined;
  /** The outcome stands or falls with a schema that no session log confirmed. */
  restsOnUnconfirmedSchema?: boolean;
}

/** The same text for a call and its repeat, whatever the order of keys or the spacing. */
export function identityOf({ call }: CheckedCall): string {
  const value = tryParse(call.arguments);
  return `${call.tool}\n${value === undefined ? call.arguments : canonicalText(value)}`;
}
