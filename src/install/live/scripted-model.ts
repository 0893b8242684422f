// A model on loopback that sends one faulty call, and records the requests that follow.
import { dig, listOf, textOf, unlessRejected } from "../../util/values.ts";

export const MODEL = "deepseek-v4-flash";
export const DUMMY_KEY = "dummy";
const CALL_ID = "call_doctor";
const DONE = "Done.";
/** Replies wait as a real model's do, because hooks read the host's log and the host flushes it late. */
const REPLY_MILLISECONDS = 300;

export interface ScriptedCall {
  name: string;
  input: object;
}

/** A tool as any of the formats lists it. */
export interface ListedTool {
  name: string;
  schema: unknown;
}

type StreamEvent = Record<string, unknown>;
/** The events of a reply that holds `call`, or without one, of a short final answer. */
type Format = (call: ScriptedCall | undefined) => StreamEvent[];

const anthropicMessages: Format = (call) => {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const [block, delta] = call
    ? [
        { type: "tool_use", id: CALL_ID, name: call.name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(call.input) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text: DONE },
      ];
  const message = { id: crypto.randomUUID(), type: "message", role: "assistant", model: MODEL, content: [], usage };
  return [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
};

const openAiChat: Format = (call) => {
  const head = { id: crypto.randomUUID(), object: "chat.completion.chunk", created: 1, model: MODEL };
  const sent = call && { name: call.name, arguments: JSON.stringify(call.input) };
  const delta = sent
    ? { tool_calls: [{ index: 0, id: CALL_ID, type: "function", function: sent }] }
    : { content: DONE };
  return [
    { ...head, choices: [{ index: 0, delta: { role: "assistant", ...delta }, finish_reason: null }] },
    { ...head, choices: [{ index: 0, delta: {}, finish_reason: call ? "tool_calls" : "stop" }] },
  ];
};

const openAiResponses: Format = (call) => {
  const response = { id: crypto.randomUUID(), object: "response", model: MODEL };
  const item = call
    ? { type: "function_call", id: "fc_1", call_id: CALL_ID, name: call.name, arguments: JSON.stringify(call.input) }
    : { type: "message", id: "msg_1", role: "assistant", content: [{ type: "output_text", text: DONE }] };
  return [
    { type: "response.created", response: { ...response, status: "in_progress", output: [] } },
    { type: "response.output_item.added", output_index: 0, item },
    { type: "response.output_item.done", output_index: 0, item },
    { type: "response.completed", response: { ...response, status: "completed", output: [item] } },
  ];
};

const FORMATS: readonly [path: string, format: Format, ending: string][] = [
  ["/messages", anthropicMessages, ""],
  ["/chat/completions", openAiChat, "data: [DONE]\n\n"],
  ["/responses", openAiResponses, ""],
];

const frame = (event: StreamEvent): string =>
  `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;

function listedTools(body: unknown): ListedTool[] {
  return listOf(dig(body, "tools")).map((entry) => {
    const tool = dig(entry, "function") ?? entry;
    return { name: textOf(dig(tool, "name")) ?? "", schema: dig(tool, "parameters") ?? dig(tool, "input_schema") };
  });
}

export interface ScriptedModel {
  url: string;
  /** The requests that followed the call, as text. */
  heard: string[];
  stop(): Promise<void>;
}

/** Side requests, such as for a title, offer no tool that `callFor` knows, and get the final answer. */
export function startScriptedModel(callFor: (tools: ListedTool[]) => ScriptedCall | undefined): ScriptedModel {
  const heard: string[] = [];
  let hasCalled = false;
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request): Promise<Response> {
      const [, format, ending] = FORMATS.find(([path]) => request.url.split("?")[0]?.endsWith(path)) ?? [];
      const body = format && (await unlessRejected(() => request.json()));
      if (!format || !body) return new Response("{}", { status: 404 });
      const fault = callFor(listedTools(body));
      if (fault && hasCalled) heard.push(JSON.stringify(body));
      const events = format(hasCalled ? undefined : fault);
      hasCalled ||= fault !== undefined;
      await Bun.sleep(REPLY_MILLISECONDS);
      return new Response(events.map(frame).join("") + ending, { headers: { "content-type": "text/event-stream" } });
    },
  });
  return { url: `http://127.0.0.1:${server.port}`, heard, stop: () => server.stop(true) };
}
