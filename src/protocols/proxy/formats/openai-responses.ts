import { type Path, setTo } from "../../formats/json-edits.ts";
import { responsesBodyCodec, responsesStreamCodec } from "../../stream/openai-responses.ts";
import { ResponsesTools } from "../../stream/openai-responses-tools.ts";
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
  read(request) {
    const tools = new ResponsesTools(request);
    const input = typeof request.input === "string" ? [{ role: "user", content: request.input }] : request.input;
    return {
      tools: tools.offered,
      history: objectsIn(input).flatMap(([index, item]) => entryOf(item, ["input", index], tools)),
      codecs: { streamed: responsesStreamCodec(tools, STOPPED_TOOL), whole: responsesBodyCodec(tools, STOPPED_TOOL) },
    };
  },
};
