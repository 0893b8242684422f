// Recovers the argument text that the model sent from the input that Claude Code passes on.
import type { Call } from "../../engine/types.ts";
import { dig, tryParse } from "../../util/values.ts";

/** Claude Code turns an MCP call's twice-encoded arguments, a string, into an object with a key per character. */
function spreadString(input: unknown): string | undefined {
  if (dig(input, "0") !== "{") return undefined;
  const entries = Object.entries(input as object);
  const isSpread = entries.every(
    ([key, value], index) => key === String(index) && typeof value === "string" && value.length === 1,
  );
  const text = entries.map(([, value]) => value).join("");
  return isSpread && tryParse(text) !== undefined ? text : undefined;
}

/** Gives `undefined` in the usual case, where the input is simply the parsed text. */
export function sentArguments(input: unknown): Pick<Call, "arguments" | "lacks"> | undefined {
  const spread = spreadString(input);
  if (spread !== undefined) return { arguments: JSON.stringify(spread) };
  const raw = dig(input, "__unparsedToolInput", "raw");
  if (typeof raw !== "string") return undefined;
  return Number(dig(input, "__unparsedToolInput", "len")) > raw.length
    ? { arguments: raw, lacks: "abridged" }
    : { arguments: raw };
}
