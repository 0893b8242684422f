import type { Call } from "../../engine/types.ts";
import { dig, tryParse } from "../../util/values.ts";

/** Claude Code spreads an MCP call's twice-encoded arguments, a string, into one key for each character. */
function spreadString(input: unknown): string | undefined {
  if (dig(input, "0") !== "{") return undefined;
  const entries = Object.entries(input as object);
  const isSpread = entries.every(
    ([key, value], index) => key === String(index) && typeof value === "string" && value.length === 1,
  );
  const text = entries.map(([, value]) => value).join("");
  return isSpread && tryParse(text) !== undefined ? text : undefined;
}

/** The text that the model sent, where Claude Code has made something else of it than its parsed value. */
export function sentArguments(input: unknown): Pick<Call, "arguments" | "lacks"> | undefined {
  const spread = spreadString(input);
  if (spread !== undefined) return { arguments: JSON.stringify(spread) };
  const raw = dig(input, "__unparsedToolInput", "raw");
  if (typeof raw !== "string") return undefined;
  return Number(dig(input, "__unparsedToolInput", "len")) > raw.length
    ? { arguments: raw, lacks: "abridged" }
    : { arguments: raw };
}
