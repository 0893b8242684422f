// What strict providers refuse in a request, each with status 400.
import { textOf } from "./reply.ts";

function isObjectText(text) {
  try {
    return JSON.parse(text).constructor === Object;
  } catch {
    return false;
  }
}

function* faultsInMessages({ messages, input }) {
  for (const message of [messages ?? input].flat().filter((each) => each?.role === "assistant")) {
    const blocks = [message.content].flat();
    const hasCall = message.tool_calls?.length || blocks.some((block) => block?.type === "tool_use");
    if (!hasCall && textOf(message).trim() === "") yield "an assistant message is empty";
    if (blocks.some((block) => block?.type === "text" && block.text.trim() === "")) yield "a text block is empty";
    if ("channel" in message) yield "property 'channel' is unsupported";
    if (message.tool_calls?.length === 0) yield "tool_calls is empty";
  }
}

function* faultsInCalls(history) {
  for (const { name, arguments: text } of history.filter(({ kind }) => kind === "call")) {
    if (!name) yield "a call has no name";
    if (!isObjectText(text)) yield "a call's arguments are not a JSON object";
  }
}

/** In the words of OpenAI's Responses API. */
function* faultsInPairs(history) {
  const open = [];
  for (const { kind, id } of history) {
    if (kind === "call") open.push(id);
    if (kind !== "result") continue;
    if (open.includes(id)) open.splice(open.indexOf(id), 1);
    else yield `No tool call found for function call output with call_id ${id}.`;
  }
  for (const id of open) yield `No tool output found for function call ${id}.`;
}

/** `whole` also holds what the provider has kept. */
export function refusalOf(body, history, whole) {
  return [...faultsInMessages(body), ...faultsInCalls(history), ...faultsInPairs(whole)][0];
}

/** The responses that a provider of the Responses API keeps, as the model wrote them. */
export class ResponseStore {
  conversations = new Map();
  items = new Map();

  /** Gives the request with its whole input, or else what it names that is not known. */
  expand(body) {
    const { previous_response_id: previous, conversation } = body;
    const given = typeof body.input === "string" ? [{ role: "user", content: body.input }] : body.input;
    const input = given.map((item) => (item.type === "item_reference" ? this.items.get(item.id) : item));
    if (input.includes(undefined) || (previous && !this.conversations.has(previous)))
      return { unknown: "an item or response was not found" };
    return { body: { ...body, input: [...(this.conversations.get(conversation ?? previous) ?? []), ...input] } };
  }

  add({ input, conversation }, { id, output }) {
    this.conversations.set(conversation ?? id, [...input, ...output]);
    for (const item of output) this.items.set(item.id, item);
  }
}
