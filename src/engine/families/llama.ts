import type { Family, Grammar } from "./family.ts";
import { bracketed, callOfJson, GAP, json, NAME, REST_OF_TAG, tag, token, WHOLE_CALL } from "./family.ts";
import { jsonAfter, pythonListAfter, readJsonCalls, readPythonCalls } from "./plain-calls.ts";

const OPENER = token("python_tag", "python_start");
const CLOSER = token("eom_id", "eot_id", "eom", "eot", "python_end");

const python: Grammar = {
  tags: () => [
    pythonListAfter(OPENER),
    // This is code for an interpreter. It counts as a call, but never as one that can run.
    tag(WHOLE_CALL, String.raw`${OPENER}(?=\w)`, { until: CLOSER }),
  ],
  read: ({ body }) => readPythonCalls(body),
};

const taggedJson: Grammar = {
  tags: () => [
    jsonAfter(OPENER, CLOSER),
    tag([], "[;,]"),
    { ...tag(WHOLE_CALL, String.raw`(?=\{)`, bracketed("json", CLOSER)), onlyContinues: true },
  ],
  read: ({ body }) => readJsonCalls(body),
};

const functionTag: Grammar = {
  tags: () => [
    tag(WHOLE_CALL, String.raw`(?:${OPENER})?<function=(?<tool>${NAME})>${GAP}(?=\{)`, json("</function>")),
    tag([], "[;,]"),
  ],
  read: callOfJson,
};

export const llama: Family = {
  name: "llama",
  // Ollama, llama.cpp and llama-swap serve any model.
  models: ["llama"],
  lookalikes: "ollama|(?<!meta-)llama(?![-_ ]?v?[2-9]|$)",
  markers: `${OPENER}|${CLOSER}|<function=${REST_OF_TAG}`,
  clues: ["<|python_", "<|eo", "<function="],
  closers: ["function"],
  callMarkup: ["python_tag", "python_start", "<function="],
  grammars: [python, taggedJson, functionTag],
  framing: CLOSER,
};
