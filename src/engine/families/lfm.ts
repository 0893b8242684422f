import { bracketed, type Family, GAP, type Grammar, tag, token, WHOLE_CALL } from "./family.ts";
import { pythonListAfter, readJsonCalls, readPythonCalls } from "./plain-calls.ts";

const OPENER = token("tool_call_start");
const CLOSER = token("tool_call_end");

/** A Python list of calls, or JSON if the system prompt asks for that. */
const list: Grammar = {
  tags: () => [
    pythonListAfter(OPENER, CLOSER),
    tag(WHOLE_CALL, String.raw`${OPENER}${GAP}(?=(?:\[${GAP})?\{)`, bracketed("json", CLOSER)),
    tag(["close"], CLOSER),
  ],
  read: ({ body }) => readJsonCalls(body) ?? readPythonCalls(body),
};

/** Liquid's LFM2. */
export const lfm: Family = {
  name: "lfm",
  models: ["lfm"],
  lookalikes: "[a-z]lfm",
  markers: `${OPENER}|${CLOSER}`,
  clues: ["<|tool_call_"],
  callMarkup: ["tool_call_start"],
  grammars: [list],
};
