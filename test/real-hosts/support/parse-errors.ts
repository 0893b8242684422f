// Turns of the scripted model in which the server fails to parse a call, each in its server's own words.
import { chatChunk } from "./scripted-model.ts";

const llama = (message) => ({ error: { code: 500, message, type: "server_error" } });
const groq = (message, failed_generation) => ({
  error: { message, type: "invalid_request_error", code: "tool_use_failed", failed_generation },
});
const sglang = (type, message) => ({ object: "error", message, type, param: null, code: 500 });
const GROQ_FAILED = "Failed to call a function. Please adjust your prompt. See 'failed_generation' for more details.";
const XML_ERROR = "XML syntax error on line 3: element <parameter> closed by </function>";
export const JSON_ERROR = llama(
  "Failed to parse tool call arguments as JSON: [json.exception.parse_error.101] parse error at line 1, column 9",
);
export const PEG_ERROR = llama("The model produced output that does not match the expected peg-native format");

/** The start of a call, as llama.cpp streams it before it fails. */
const unfinished = (name, id) => [{ id, name, arguments: '{"label":"unfini' }];

/** Errors that hold a call which can be repaired. Each gives the call its own name as `label`. */
export function errorsWithCall(name) {
  const tagged = (label) =>
    llama(
      `Failed to parse input at pos 40: <tool_call>\n{"name": "${name}", "arguments": {"label": "${label}",}}\n</tool_call>`,
    );
  const slip = `tool call validation failed: parameters for tool ${name} did not match schema`;
  return {
    "llama-status": { status: 500, body: tagged("llama-status") },
    "llama-event": { text: "Next.", calls: unfinished(name, "unfinished_1"), failWith: tagged("llama-event") },
    "groq-status": {
      status: 400,
      body: groq(slip, JSON.stringify({ name, arguments: { label: "groq-status", tags: "a" } })),
    },
    "groq-event": {
      reasoning: "Hm.",
      failWith: groq(GROQ_FAILED, `<function=${name}>{"label": "groq-event"}</function>`),
    },
  };
}

/** Errors after which the model has to be asked. */
export function errorsWithoutCall(name) {
  return {
    "peg-status": { status: 500, body: PEG_ERROR },
    "peg-event": { text: "Next.", calls: unfinished(name, "unfinished_2"), failWith: PEG_ERROR },
    "json-status": { status: 500, body: JSON_ERROR },
    "cut-off-event": {
      text: "Next.",
      failWith: llama(`Failed to parse input at pos 9: <tool_call>\n{"name": "${name}", "arguments": {"label": "ha`),
    },
    "ollama-status": {
      status: 500,
      body: { error: `error parsing tool call: raw='{"label":"x"', err=unexpected end` },
    },
    "ollama-event": { text: "Next.", failWith: { error: XML_ERROR } },
    "groq-prose": { status: 400, body: groq(GROQ_FAILED, "I cannot do that.") },
    "sglang-status": { status: 500, body: sglang("malformed_tool_call", "Malformed Qwen4 tool call: no function") },
    "sglang-event": {
      text: "Next.",
      failWith: { error: sglang("incomplete_tool_call", "Incomplete Qwen4 tool call: the output ended") },
      sendsEnding: true,
    },
  };
}

/** Only for chat completions. */
export const OLLAMA_V1 = {
  text: "Next.",
  failWith: chatChunk({ role: "assistant", content: "" }, null, { model: "" }),
};
