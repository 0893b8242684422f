// The grammar of calls that have no tags: plain JSON, or a Python list.
import { dig, isRecord, tryParse } from "../../util/values.ts";
import { bracketed, GAP, type Grammar, tag, WHOLE_CALL, type WrittenCall } from "./grammar.ts";
import { ARGUMENT_KEYS, NAME_KEYS, readJsonCalls } from "./json-calls.ts";
import { PYTHON_LIST, readPythonCalls } from "./python-calls.ts";

const FIRST_KEY = [...NAME_KEYS, ...ARGUMENT_KEYS, "id", "type", "function", "tool_calls"].join("|");
const CALL_START = /^\[?\s*(?:\{\s*"name"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters)"\s*:|([\w.-]+)\()/;

/** A tool's definition has a name and parameters too. */
function hasArguments({ arguments: text }: WrittenCall): boolean {
  const fields = tryParse(String(text));
  if (fields === undefined) return String(text).startsWith("{");
  return isRecord(fields) && !(fields.type === "object" && isRecord(dig(fields, "properties")));
}

/** Calls with no tag at all: what a server leaves when it drops special tokens, and Llama's usual way. */
export const bare: Grammar = {
  tags: () => [
    tag(WHOLE_CALL, String.raw`(?=(?:\[${GAP})?\{${GAP}"(?:${FIRST_KEY})" ?:)`, bracketed("json")),
    tag(WHOLE_CALL, `(?=${PYTHON_LIST})`, bracketed("python")),
    tag([], "[;,]"),
    // What is left of Qwen's JSON when its opener is lost.
    tag(["close"], "</tool_call>"),
  ],
  read({ body }) {
    const calls = readJsonCalls(body, true) ?? readPythonCalls(body);
    return calls?.every(hasArguments) ? calls : undefined;
  },
  isBare: true,
};

/** The tool that a bare call names, even if the rest of it cannot be read. */
export function toolAtStart(text: string): string | undefined {
  const [, inJson, inPython] = CALL_START.exec(text) ?? [];
  return inPython ?? (tryParse(text) === undefined ? inJson : undefined);
}
