// Reads the calls, replies and results that a program hands over, in our shape or as an API gave them.

import type { Call, Reply } from "../../engine/types.ts";
import { contentText, dig, isRecord, listOf, textOf } from "../../util/values.ts";
import { argumentText } from "./repair-tool-call.ts";
import type { GivenReply } from "./types.ts";

export function readCall(given: unknown): Call {
  const outer = isRecord(given) ? given : {};
  const call = [outer.function, outer.custom].find(isRecord) ?? outer;
  const tool = call.tool ?? call.name;
  if (typeof tool !== "string")
    throw new TypeError("a call must be {tool, arguments}, or one of OpenAI's or Anthropic's");
  const text = argumentText(call.arguments ?? call.input ?? call.args ?? "");
  const id = textOf(outer.call_id) ?? textOf(outer.id);
  return { tool, arguments: text ?? "", id, ...(text === undefined && { lacks: "withheld" }) };
}

/** `isFinal`: the reply holds more than text and reasoning, such as a refusal or an image, and is to be left alone. */
export function readReply(given: GivenReply): Reply & { calls: Call[]; isFinal: boolean } {
  if (!isRecord(given) || !["content", "calls", "tool_calls", "reasoning", "role"].some((key) => key in given))
    throw new TypeError(
      "a reply must be {content, calls?, reasoning?, cutOff?}, or a message of OpenAI's or Anthropic's",
    );
  const { content, calls = given.tool_calls, stop_reason: reason } = given;
  const blocks = Array.isArray(content) ? content : [{ type: "text", text: content ?? "" }];
  const blocksOf = (type: string): unknown[] => blocks.filter((block) => dig(block, "type") === type);
  const joined = (type: string): string =>
    blocksOf(type)
      .map((block) => contentText(dig(block, type)))
      .join("");
  const hasOtherBlock = blocks.some((block) => !/^text$|thinking$/.test(String(dig(block, "type"))));
  return {
    content: joined("text"),
    reasoning: textOf(given.reasoning ?? given.reasoning_content ?? given.thinking ?? joined("thinking")),
    cutOff: given.cutOff === true || reason === "max_tokens",
    calls: (calls ? listOf(calls) : blocksOf("tool_use")).map(readCall),
    isFinal: hasOtherBlock || Boolean(given.refusal ?? given.audio) || reason === "refusal",
  };
}

/** As a model is usually shown it. */
export function resultText(result: unknown): string {
  return result instanceof Error ? String(result) : (argumentText(result) ?? String(result));
}
