// `ai` does not export the types of its model interface by name. What we use of them is the same in versions 6 and 7.
import type { LanguageModelMiddleware } from "ai";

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
