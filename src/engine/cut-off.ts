// Gateways close the JSON of a call that the token limit cut off, or put `{}` in its place, so it can look whole.

/** No text at all, or `{}`. */
export function hasNoArguments(text: string): boolean {
  return /^(?:\{\s*\})?$/.test(text.trim());
}

/**
 * Whether a call may be unfinished, in a reply that hit the token limit. An earlier call that has arguments is whole.
 */
export function mayBeCutByLimit(text: string, isLastCall: boolean): boolean {
  return isLastCall || hasNoArguments(text);
}
