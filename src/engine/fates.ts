// A message's first sentence says what became of the call, and its last line what to do. The engine cannot know the
// former, so whoever delivers a message fits both with `withFate`.

export const PREFIX = "[tool-repair]";
/** Stands in for the name of a tool that has none. */
export const UNNAMED = "the tool";

/** `stopped-once` runs if it is sent again. `unrepaired` went on as sent, and did not fail. */
export type Fate = "stopped" | "stopped-once" | "failed" | "unrepaired";

export const didNotRun = (tool: string): string => `${PREFIX} Error: ${tool} did not run.`;
/** For a call that may well run. */
export const hasFault = (tool: string): string => `${PREFIX} The call to ${tool} has a fault.`;
const OPENING = /^\[tool-repair\] (?:Error: (.*?) did not run\. ?|The call to (.*?) has a fault\. )?/;

/** The last line of a message on a call that has to be sent again. */
export const RETRY = {
  fields: "Send the call again with these fields corrected.",
  corrected: "Send the corrected call.",
  name: "Send the call again under the tool's exact name.",
  syntax: "Send the call again as one valid JSON object.",
  "cut-off": "Send the whole call again; if it is long, send less at once, in several smaller calls.",
  // A model that is told to correct the field would drop it, and so act for real.
  dryRun: "Send the call again only if it may act for real, or with a dry-run field that the tool has.",
};

/** The last line of a message on a call that may well run. */
export const LATER = {
  fields: "Correct this in later calls.",
  corrected: "Use the corrected form in later calls.",
  name: "Use the tool's exact name in later calls.",
  dryRun: "Do not rely on this field for a dry run.",
};

const MAY_INSIST = "If the call was right after all, it will run when you send it again unchanged.";

/** A message's tool, the rest of its first line, and its other lines. */
export function splitMessage(message: string): { tool: string; fault: string; lines: string[] } {
  const [first = "", ...lines] = message.split("\n");
  const [opening = "", stopped, faulty] = OPENING.exec(first) ?? [];
  return { tool: stopped ?? faulty ?? UNNAMED, fault: first.slice(opening.length), lines };
}

function asRetry(line: string): string {
  const kind = (Object.keys(LATER) as (keyof typeof LATER)[]).find((each) => LATER[each] === line);
  return kind ? RETRY[kind] : line;
}

/** Fits a message's first sentence and last line to what became of the call. */
export function withFate(message: string, fate: Fate): string {
  const { tool, fault, lines } = splitMessage(message);
  const retry = asRetry(lines.pop() ?? RETRY.fields);
  const [opening, ...ending] = {
    stopped: [didNotRun(tool), retry],
    "stopped-once": [didNotRun(tool), MAY_INSIST, retry],
    failed: [`${PREFIX} Error: ${tool} failed.`, retry],
    unrepaired: [`${PREFIX} The call to ${tool} went on as sent.`, "Check its result before you send it again."],
  }[fate];
  return [`${opening} ${fault}`.trimEnd(), ...lines, ...ending].join("\n");
}

/** Adds a line to a message, which still ends with the thing to do. */
export function withLine(message: string, line: string): string {
  const lines = message.split("\n");
  return lines.toSpliced(Math.max(lines.length - 1, 1), 0, line).join("\n");
}
