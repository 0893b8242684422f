// Speaks OpenAI's chat API to the user's server for `eval`, and words the failures that end a run.

import { setTimeout as sleep } from "node:timers/promises";
import type { CallWithId } from "../engine/types.ts";
import { readUpToLimit } from "../entries/proxy/bodies.ts";
import { unreachable } from "../entries/proxy/guards.ts";
import { forward, type Incoming, nameOf } from "../entries/proxy/upstream.ts";
import { argumentText, textIn } from "../formats/fields.ts";
import { dig, listOf, textOf, tryParse } from "../util/values.ts";

export type Message = Record<string, unknown>;

export interface ChatTool {
  type: "function";
  function: { name: string; description: string; parameters: object };
}

/** A response, read whole. */
export interface ChatResponse {
  status: number;
  text: string;
}

/** What `eval` reads in a chat completion. */
export interface Completion {
  text: string;
  calls: CallWithId[];
  /** The reply as an agent keeps it in its history. */
  message: Message;
  inputTokens: number;
  outputTokens: number;
}

export function assistantMessage(text: string, calls: readonly CallWithId[] = []): Message {
  const toolCalls = calls.map(({ id, tool: name, arguments: sent }) => ({
    id,
    type: "function",
    function: { name, arguments: sent },
  }));
  return { role: "assistant", content: text, ...(calls.length > 0 && { tool_calls: toolCalls }) };
}

export function resultMessage({ id }: CallWithId, content: string): Message {
  return { role: "tool", tool_call_id: id, content };
}

/** Gives `undefined` for an error, and for anything else that is no chat completion. */
export function replyIn({ status, text: body }: ChatResponse): Completion | undefined {
  const completion = tryParse(body);
  const sent = dig(listOf(dig(completion, "choices"))[0], "message");
  if (status !== 200 || !sent) return undefined;
  const calls = listOf(dig(sent, "tool_calls")).map((call, at) => ({
    // Mistral takes back only ids of nine letters or digits.
    id: textOf(dig(call, "id")) ?? `call${String(at).padStart(5, "0")}`,
    tool: textOf(dig(call, "function", "name")) ?? "",
    arguments: argumentText(dig(call, "function", "arguments")),
  }));
  const text = textIn(dig(sent, "content"));
  return {
    text,
    calls,
    // Kimi and DeepSeek refuse a history that has lost its reasoning.
    message: { ...assistantMessage(text, calls), reasoning_content: dig(sent, "reasoning_content") ?? undefined },
    inputTokens: Number(dig(completion, "usage", "prompt_tokens")) || 0,
    outputTokens: Number(dig(completion, "usage", "completion_tokens")) || 0,
  };
}

const LONGEST_ERROR = 300;

/** The status and the server's own words, on one line. */
export function errorIn({ status, text }: ChatResponse): string {
  const body = tryParse(text);
  const fields = [dig(body, "error", "message"), dig(body, "error"), dig(body, "message"), dig(body, "detail")];
  const words = (fields.find(textOf) as string | undefined) ?? text;
  return `status ${status}: ${words.slice(0, LONGEST_ERROR).replace(/\s+/g, " ").trim() || "an empty body"}`;
}

export const KEY_VARIABLE = "OPENAI_API_KEY";
const MINUTES_FOR_A_REQUEST = 15;
const BUSY_STATUSES = [429, 502, 503, 504, 529];
const SECONDS_BEFORE_RETRIES = [1, 5, 30];
const MOST_MODELS_NAMED = 10;

export interface ServerOptions {
  upstream: URL;
  key: string | undefined;
  maxTokens: number;
  /** The limit on requests that the user was shown. Retries count towards it too. */
  mostRequests: number;
  /** Aborted on Ctrl-C. */
  signal: AbortSignal;
}

/** A request in the form that the proxy's pipeline takes. Without a body it is a GET. */
export function localRequest(pathname: string, body: string | undefined, signal: AbortSignal): Incoming {
  return {
    method: body === undefined ? "GET" : "POST",
    target: { pathname, search: "" },
    headers: new Headers({ "content-type": "application/json" }),
    body: Buffer.from(body ?? ""),
    signal,
    isRemote: false,
    isBusy: false,
  };
}

export function listOfModels(models: readonly string[]): string {
  const more = models.length - MOST_MODELS_NAMED;
  return models.slice(0, MOST_MODELS_NAMED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** Its methods throw one clear line where no further request can succeed. */
export class ModelServer {
  readonly name: string;
  model = "";
  /** The models that the server lists, which may be only some of those that it answers to. */
  listed: string[] = [];
  private readonly sampling: Record<string, number>;
  private requests = 0;

  constructor(private readonly options: ServerOptions) {
    this.name = nameOf(options.upstream);
    this.sampling = { temperature: 0, max_tokens: options.maxTokens };
  }

  /** Takes the named model, or else the only one that is served. */
  async chooseModel(named: string | undefined): Promise<void> {
    const response = await this.send("/models");
    this.listed = listOf(dig(tryParse(response.text), "data")).flatMap((model) => textOf(dig(model, "id")) ?? []);
    if (named === undefined && this.listed.length === 0)
      throw new Error(`${this.name}/models lists no model; check the URL, which usually ends in /v1, or give --model`);
    if (named === undefined && this.listed.length > 1)
      throw new Error(`${this.name} serves several models; choose one with --model: ${listOfModels(this.listed)}`);
    this.model = named ?? (this.listed[0] as string);
    if (this.isModelListed) return;
    // Gateways answer to aliases that they do not list, and llama.cpp to any name.
    const greeting = JSON.stringify({ model: this.model, messages: [{ role: "user", content: "Hi." }], max_tokens: 1 });
    if ((await this.chat(greeting)).status !== 200)
      throw new Error(`${this.name} has no model "${this.model}"; it serves ${listOfModels(this.listed)}`);
  }

  /** Also true where the server lists none. */
  get isModelListed(): boolean {
    return this.listed.length === 0 || [this.model, `${this.model}:latest`].some((name) => this.listed.includes(name));
  }

  bodyOf(messages: readonly Message[], tools?: readonly ChatTool[], stream?: true): string {
    return JSON.stringify({ model: this.model, messages, tools, stream, ...this.sampling });
  }

  chat(body: string): Promise<ChatResponse> {
    return this.send("/chat/completions", body);
  }

  /** Some models allow only their own temperature or token limit. Leaves out what a refusal names, if it names any. */
  dropRefusedSampling({ status, text }: ChatResponse): boolean {
    const refused = Object.keys(this.sampling).filter((field) => status === 400 && text.includes(field));
    for (const field of refused) delete this.sampling[field];
    return refused.length > 0;
  }

  private async send(path: string, body?: string): Promise<ChatResponse> {
    let response = await this.sendOnce(path, body);
    for (const seconds of SECONDS_BEFORE_RETRIES) {
      if (!BUSY_STATUSES.includes(response.status)) break;
      await sleep(seconds * 1000, undefined, { signal: this.options.signal });
      response = await this.sendOnce(path, body);
    }
    if (BUSY_STATUSES.includes(response.status)) throw new Error(`${this.name} stays busy (${errorIn(response)})`);
    if (response.status !== 401 && response.status !== 403) return response;
    const fault = this.options.key ? `refused the key in ${KEY_VARIABLE}` : `needs a key; set ${KEY_VARIABLE}`;
    throw new Error(`${this.name} ${fault} (status ${response.status})`);
  }

  private async sendOnce(path: string, body: string | undefined): Promise<ChatResponse> {
    const { upstream, key, mostRequests, signal } = this.options;
    if (++this.requests > mostRequests) throw new Error(`the ${mostRequests} requests are used up`);
    const timeLimit = AbortSignal.timeout(MINUTES_FOR_A_REQUEST * 60_000);
    const request = localRequest(path, body, AbortSignal.any([signal, timeLimit]));
    if (key) request.headers.set("authorization", `Bearer ${key}`);
    try {
      const reply = await forward(upstream, request);
      const text = (await readUpToLimit(reply.body.values())).toString();
      // An error is printed, and some servers repeat the key in theirs.
      return { status: reply.status, text: key && reply.status !== 200 ? text.replaceAll(key, "[key]") : text };
    } catch (error) {
      if (timeLimit.aborted) throw new Error(`${this.name} did not answer in ${MINUTES_FOR_A_REQUEST} minutes`);
      throw new Error(unreachable(upstream, error).message);
    }
  }
}
