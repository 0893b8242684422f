import { bracketed, callOfJson, type Family, GAP, type Grammar, randomId, tag, WHOLE_CALL, WORD } from "./family.ts";
import { jsonAfter, readJsonCalls } from "./plain-calls.ts";

const OPENER = String.raw`\[TOOL_CALLS\]`;
const BEFORE_ARGUMENTS = String.raw`(?:\[CALL_ID\]\w{1,64})?(?:\[ARGS\]${GAP})?`;

/** Older models write one JSON list of calls. Newer ones write the opener, a name and its arguments for each. */
const toolCalls: Grammar = {
  tags: () => [
    jsonAfter(OPENER),
    tag(WHOLE_CALL, String.raw`${OPENER} ?(?<tool>${WORD})${BEFORE_ARGUMENTS}(?=\{)`, bracketed("json")),
  ],
  read: (call) => (call.groups.tool === undefined ? readJsonCalls(call.body) : callOfJson(call)),
  remnant: String.raw`${OPENER}(?=\w)|\[ARGS\](?=\{)`,
};

export const mistral: Family = {
  name: "mistral",
  // mistral.rs is a server for any model.
  models: ["mistral", "mixtral", "devstral", "codestral", "magistral", "ministral", "pixtral", "voxtral"],
  lookalikes: "mistral[.-]?rs",
  // `[ARGS]` counts only before a brace, since a command's usage line has it too.
  markers: String.raw`${OPENER}|\[ARGS\](?=\{)`,
  clues: ["[TOOL_CALLS]", "[ARGS]{"],
  callMarkup: ["[TOOL_CALLS]", "[ARGS]"],
  grammars: [toolCalls],
  framing: "</s>",
  reasoningTags: { open: String.raw`\[THINK\]`, close: String.raw`\[/THINK\]` },
  callId: () => randomId(9),
  refusesUserAfterTool: true,
};
