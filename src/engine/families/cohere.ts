import { type Family, type Grammar, tag, token } from "./family.ts";
import { jsonAfter, readJsonCalls } from "./plain-calls.ts";

const OPENER = token("START_ACTION");
const CLOSER = token("END_ACTION");

/** One JSON list, whose items have `tool_call_id`, `tool_name` and `parameters`. */
const actions: Grammar = {
  tags: () => [jsonAfter(OPENER, CLOSER), tag(["close"], CLOSER)],
  read: ({ body }) => readJsonCalls(body),
};

export const cohere: Family = {
  name: "cohere",
  models: ["cohere", "command-a", "command-r"],
  lookalikes: "cohere[a-z]|command-[ar][a-z]",
  markers: `${OPENER}|${CLOSER}`,
  clues: ["_ACTION|>"],
  callMarkup: ["START_ACTION"],
  grammars: [actions],
  framing: token("START_TEXT", "END_TEXT", "END_OF_TURN_TOKEN"),
  reasoningTags: { open: token("START_THINKING"), close: token("END_THINKING") },
};
