// How the real-host tests recognise each kind of note to the model. When a note is reworded, only this table changes.

/** Starts everything that tool-repair tells the model. */
export const OURS = "[tool-repair]";

export const NOTES = {
  repaired: /\[tool-repair\] The call to \S+ was understood/,
  /** What no note may say about a call that the host then refused. */
  saysItRan: /need not be sent|ran, though/,
  blocked: /\[tool-repair\].*did not run/,
  /** Under the proxy, for the other calls of a reply in which one was blocked. */
  blockedTogether: /none of them ran/,
  failed: /\[tool-repair\].*failed/,
  question: /\[tool-repair\].*written as text/,
  nudge: /\[tool-repair\].*approves nothing/,
  /** The nudge after a reply that hit the token limit. */
  nudgeAtLimit: /\[tool-repair\].*be brief/,
  parseError: /\[tool-repair\].*could not parse/,
  loop: /\[tool-repair\].*3 times/,
};
