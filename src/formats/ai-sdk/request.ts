// The AI SDK as a format: its types, what a step's parameters allow, and the messages that a retry adds to the prompt.
import type { LanguageModelMiddleware } from "ai";
import { withoutRunaway } from "../../engine/replies/runaway.ts";
import type { ReplyLimits } from "../../session/turn.ts";
import { isRecord, tryParse } from "../../util/values.ts";
import { endsInPrefill, NO_REPLY, validToolName } from "../fields.ts";
import type { Feedback } from "../format.ts";

// `ai` does not export the types of its model interface by name. What we use of them is the same in versions 6 and 7.
type Wrapped = Parameters<NonNullable<LanguageModelMiddleware["wrapGenerate"]>>[0];

export type Model = Wrapped["model"];
export type CallOptions = Wrapped["params"];
export type Prompt = CallOptions["prompt"];
export type PromptPart = Exclude<Prompt[number]["content"], string>[number];
export type Generated = Awaited<ReturnType<Wrapped["doGenerate"]>>;
export type Streamed = Awaited<ReturnType<Wrapped["doStream"]>>;
export type StreamPart = Streamed["stream"] extends ReadableStream<infer Each> ? Each : never;
/** A reply that is not streamed is read as a stream of its content, and then a finish. */
export type ReplyPart = StreamPart | Generated["content"][number];

export type OfType<Union, Type> = Extract<Union, { type: Type }>;

export function limitsOf({
  prompt,
  tools = [],
  toolChoice,
  responseFormat,
  maxOutputTokens,
  providerOptions = {},
}: CallOptions): ReplyLimits {
  const isChosen = (name: string): boolean =>
    toolChoice?.type === "tool" ? toolChoice.toolName === name : toolChoice?.type !== "none";
  return {
    // Text cannot start a tool that the provider defines.
    allowedTools: tools.flatMap(({ type, name }) => (type === "function" && isChosen(name) ? name : [])),
    singleCall: Object.values(providerOptions).some(
      (each) => (each?.parallelToolCalls ?? each?.parallel_tool_calls) === false || each?.disableParallelToolUse,
    ),
    structuredOutput: responseFormat?.type === "json",
    prefilled: endsInPrefill(prompt),
    maxTokens: maxOutputTokens,
  };
}

/** A reply's parts as the SDK would put them into the next prompt. */
function contentOf(parts: readonly ReplyPart[], offered: ReadonlySet<string>): PromptPart[] {
  const content: PromptPart[] = [];
  const blocks = new Map<string, OfType<PromptPart, "text" | "reasoning">>();
  for (const part of parts) {
    const providerOptions = "providerMetadata" in part ? part.providerMetadata : undefined;
    const [, type, step] = /^(text|reasoning)-(start|delta|end)$/.exec(part.type) ?? [];
    if (part.type === "text" || part.type === "reasoning")
      content.push({ type: part.type, text: part.text, providerOptions });
    else if (part.type === "tool-call") {
      const { toolCallId, toolName, providerExecuted } = part;
      // Providers parse the arguments of past calls for their chat template.
      const input = [tryParse(part.input)].find(isRecord) ?? {};
      content.push({
        type: "tool-call",
        toolCallId,
        toolName: providerExecuted || offered.has(toolName) ? toolName : validToolName(toolName),
        input,
        providerExecuted,
        providerOptions,
      });
    } else if (part.type === "tool-result" && !part.preliminary) {
      const { toolCallId, toolName, isError, result: value } = part;
      content.push({
        type: "tool-result",
        toolCallId,
        toolName,
        output: { type: isError ? "error-json" : "json", value },
        providerOptions,
      });
    } else if (type && "id" in part) {
      const key = `${type} ${part.id}`;
      const block = (step === "start" ? undefined : blocks.get(key)) ?? { type: type as "text", text: "" };
      if (blocks.get(key) !== block) content.push(block);
      blocks.set(key, block);
      block.text += "delta" in part ? part.delta : "";
      // A reasoning block's signature comes with its last piece.
      block.providerOptions = providerOptions ?? block.providerOptions;
    }
  }
  return content;
}

/** Reasoning that ran away is left out whole, since it may be signed. */
function withoutRunawayText(part: PromptPart): PromptPart[] {
  if (part.type !== "text" && part.type !== "reasoning") return [part];
  const text = withoutRunaway(part.text);
  return part.type === "reasoning" && text !== part.text ? [] : [{ ...part, text }];
}

/** The messages that show the model its reply and our notes on it. */
export function retryMessages(parts: readonly ReplyPart[], feedback: Feedback, { tools = [] }: CallOptions): Prompt {
  const said = contentOf(parts, new Set(tools.map(({ name }) => name)))
    .flatMap(withoutRunawayText)
    .filter(
      (part) => !("text" in part) || part.text.trim() !== "" || (part.type === "reasoning" && part.providerOptions),
    );
  const results = said.flatMap((part) => {
    if (part.type !== "tool-call" || part.providerExecuted) return [];
    const { toolCallId, toolName } = part;
    return {
      type: "tool-result",
      toolCallId,
      toolName,
      output: { type: "error-text", value: feedback.resultOf(toolCallId) },
    } as const;
  });
  // Strict providers refuse a message that says nothing.
  if (said.every(({ type }) => type === "reasoning")) said.push({ type: "text", text: NO_REPLY });
  // A call that was cut off may never have got its last part, and then has no result to carry its note.
  const text = feedback.note ?? [...feedback.blockedCalls.values()].map(({ note }) => note).join("\n");
  const answer = results[0] ? { role: "tool", content: results } : { role: "user", content: [{ type: "text", text }] };
  return [{ role: "assistant", content: said }, answer] as Prompt;
}
