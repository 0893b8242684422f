import { responsesBodyCodec, responsesStreamCodec } from "../../stream/openai-responses.ts";
import { ResponsesTools } from "../../stream/openai-responses-tools.ts";
import { type Path, setTo } from "../json-edits.ts";
import { STOPPED_TOOL } from "../stopped-call.ts";
import { type Format, type JsonObject, objectsIn, type PastEntry } from "./format.ts";

function entryOf(item: JsonObject, path: Path, tools: ResponsesTools): PastEntry | [] {
  if (item.role === "user") return { kind: "user", content: item.content };
  const id = String(item.call_id);
  if (item.type === "function_call")
    return {
      kind: "call",
      id,
      tool: tools.nameOf(item),
      arguments: item.arguments,
      replaceWith: (tool, text) => [setTo(path, { ...item, ...tools.addressOf(tool), arguments: text })],
      remove: () => ({ path, text: undefined }),
    };
  if (item.type !== "function_call_output") return [];
  return {
    kind: "result",
    id,
    content: item.output,
    withContent: (output) => setTo(path, { ...item, output }),
    asUserText: (text) => setTo(path, { type: "message", role: "user", content: [{ type: "input_text", text }] }),
  };
}

export const openAiResponses: Format = {
  route: "/responses",
  textType: "input_text",
  toolsOf: (request) => new ResponsesTools(request).offered,
  historyOf(request) {
    if (typeof request.input === "string") return [{ kind: "user", content: request.input }];
    const tools = new ResponsesTools(request);
    return objectsIn(request.input).flatMap(([index, item]) => entryOf(item, ["input", index], tools));
  },
  codecFor: (request, streamed) =>
    (streamed ? responsesStreamCodec : responsesBodyCodec)(new ResponsesTools(request), STOPPED_TOOL),
};
