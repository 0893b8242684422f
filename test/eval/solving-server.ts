// A chat server whose model knows the solution of every task of `eval`.
import { TASKS } from "../../src/eval/tasks.ts";
import { startUpstream } from "../entries/proxy/support.ts";
import { openAiChat } from "../real-hosts/support/wire/openai-chat.ts";
import { SOLUTIONS } from "./solutions.ts";

export const taskOf = ({ messages }) => TASKS.find(({ prompt }) => messages.some(({ content }) => content === prompt));

/** The next step of a model that knows every solution: `[tool, input]`, or text. */
function nextStep(request) {
  const { messages, tools } = request;
  const task = taskOf(request);
  if (!task)
    return messages.at(-1).role === "tool"
      ? messages.at(-1).content
      : tools
        ? [tools[0].function.name, { locker: 12 }]
        : "No idea.";
  const since = messages.slice(messages.findIndex(({ content }) => content === task.prompt));
  return SOLUTIONS[task.name][since.filter(({ role }) => role === "tool").length] ?? "Done.";
}

export const asText = (step) =>
  Array.isArray(step) ? `<tool_call>${JSON.stringify({ name: step[0], arguments: step[1] })}</tool_call>` : step;

/** `answer(step, request)` gives the step to send, or `{status, error}`, or `null` to keep the client waiting. */
export function startSolvingServer({ models = ["qwen3"], answer = (step) => step, usageOf } = {}) {
  return startUpstream((response, { url, body, headers }) => {
    if (url === "/v1/models") return response.end(JSON.stringify({ data: models.map((id) => ({ id })) }));
    if (url !== "/v1/chat/completions") return response.writeHead(404).end("not found");
    const request = { ...JSON.parse(body), headers };
    const step = answer(nextStep(request), request);
    if (step === null) return;
    if (step.status) return response.writeHead(step.status).end(JSON.stringify({ error: { message: step.error } }));
    const calls = Array.isArray(step) ? [{ id: "c1", name: step[0], arguments: JSON.stringify(step[1]) }] : [];
    const reply = { serial: 1, model: request.model, reasoning: [], text: calls.length ? [] : [step], calls };
    const whole = { ...openAiChat.whole(reply), ...(usageOf && { usage: usageOf(body) }) };
    if (!request.stream) return response.end(JSON.stringify(whole));
    const events = [...openAiChat.events(reply)].filter((event) => typeof event === "object");
    response.end(events.map(openAiChat.frame).join("") + openAiChat.ending);
  });
}
