// These hosts go on only after a call, and Kilo hides a message that a plugin adds during a turn. So a reply that is
// sent back gets a stand-in call, which fails with the note. The person sees that call. The model never does: each
// request has the note in its place, as a message.
import { dig } from "../../util/values.ts";

/** Version 0.2 had the same `tool`, by which `scan` knows a stand-in. */
export const STAND_IN_INPUT = { tool: "unknown", error: "tool-repair sent the reply back to the model." };

export function isStandIn(input: unknown): boolean {
  return dig(input, "tool") === STAND_IN_INPUT.tool && dig(input, "error") === STAND_IN_INPUT.error;
}

/** The note in a stand-in's error. One that the user interrupted has none. */
export function noteIn(error = ""): string | undefined {
  return /\[tool-repair\] .*/s.exec(error)?.[0];
}
