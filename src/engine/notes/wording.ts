// Turns a note into the text that the model reads, and holds the notes that are fixed sentences. The files beside it
// describe the faults of a call or an edit. Plugins bundle this file, so it imports no code.
import type { Advice, Note, Outcome, PublicOutcome } from "../types.ts";

export const PREFIX = "[tool-repair]";
/** Stands in for the name of a tool that has none. */
export const UNNAMED = "the tool";

export const didNotRun = (tool: string): string => `${PREFIX} Error: ${tool} did not run.`;

/** The last line of a note: the one thing to do. */
export const ADVICE = {
  fields: { again: "Send the call again with these fields corrected.", later: "Correct this in later calls." },
  corrected: { again: "Send the corrected call.", later: "Use the corrected form in later calls." },
  name: {
    again: "Send the call again under the tool's exact name.",
    later: "Use the tool's exact name in later calls.",
  },
  syntax: { again: "Send the call again as one valid JSON object." },
  cutOff: { again: "Send the whole call again; if it is long, send less at once, in several smaller calls." },
  // A model that is told to correct the field would drop it, and so act for real.
  dryRun: {
    again: "Send the call again only if it may act for real, or with a dry-run field that the tool has.",
    later: "Do not rely on this field for a dry run.",
  },
} satisfies Record<string, Advice>;

/**
 * What became of a call.
 * - `stopped`: it was blocked, or the host refused it. `stopped-once`: it will run if it is sent again.
 * - `failed`: it ran and failed. `unrepaired`: it ran as it was sent, although it should have been blocked.
 * - `may-run`, `suspect`: that is not known yet. The call has a fault, or only may have one.
 */
export type Fate = "stopped" | "stopped-once" | "failed" | "unrepaired" | "may-run" | "suspect";

const MAY_INSIST = "If the call was right after all, it will run when you send it again unchanged.";

/** A note as text: what became of the call, what is wrong with it, and last what to do. */
export function wordNote(note: Note, fate: Fate = note.assumedFate): string {
  const { tool, summary, remarks = [], details = [], advice } = note;
  const [opening, ...ending] = {
    stopped: [didNotRun(tool), advice.again],
    "stopped-once": [didNotRun(tool), MAY_INSIST, advice.again],
    failed: [`${PREFIX} Error: ${tool} failed.`, advice.again],
    unrepaired: [`${PREFIX} The call to ${tool} went on as sent.`, "Check its result before you send it again."],
    "may-run": [`${PREFIX} The call to ${tool} has a fault.`, advice.later ?? advice.again],
    suspect: [PREFIX, advice.again],
  }[fate];
  return [`${opening} ${summary}`, ...remarks, ...details, ...ending].join("\n");
}

/** An outcome as programs get it, with its note as text. */
export function withMessage({ note, ...outcome }: Outcome): PublicOutcome {
  return note ? { ...outcome, message: wordNote(note) } : outcome;
}

/** A note without its opening and advice, for use in a question. A warning about a dry run is kept. */
export function faultsIn({ summary, remarks = [], details = [], advice }: Note): string {
  return [summary, ...remarks, ...details, ...(advice === ADVICE.dryRun ? [advice.again] : [])].join("\n");
}

/**
 * The question about a call that was sent as text and has not run. `faults` says what is wrong with the call itself.
 * More urgent words were tried, and made a small model confirm calls that it had only shown.
 */
export function questionNote(faults: string | undefined): string {
  const how = faults === undefined ? "again" : "again, corrected,";
  const headline = `${PREFIX} The reply ended with a tool call written as text, so nothing ran.`;
  const request = `If you only meant to show it, do not write it again. If you meant it to run, send it ${how} as a real tool call, with no other text.`;
  return [headline, faults, request].filter(Boolean).join("\n");
}

/**
 * For a reply that has stalled. It offers no way out: given the choice to stop or to answer, a small model takes it.
 */
export function nudgeNote(hitTokenLimit: boolean): string {
  return `${PREFIX} Continue${hitTokenLimit ? ", and be brief" : ""}. (Automatic message; it approves nothing.)`;
}

/** For a cycle of `length` calls that has come `repeats` times. */
export function loopNote({ length, repeats }: { length: number; repeats: number }): string {
  const what = length === 1 ? "This same call has" : `These same ${length} calls have`;
  return `${PREFIX} ${what} now run ${repeats} times in a row, with the same result each time. Unless you are waiting for something to change, try a different approach.`;
}

/** For a call that the server could not parse. The model does not see that call again, since the server drops it. */
export function parseErrorNote(faults: string | undefined): string {
  const headline = `${PREFIX} The server could not parse your tool call. Nothing ran.`;
  return [headline, faults, "Output that call again now, corrected, with no other text."].filter(Boolean).join("\n");
}

/** For a reply that was stopped because it kept repeating one passage. */
export const RUNAWAY_NOTE = `${PREFIX} Your reply kept repeating itself. Continue with the next step. (Automatic message; it approves nothing.)`;

const IF_COPIES_MEANT = "If you meant every copy to run, send them again; otherwise go on.";

/** On the result of a call whose copies were left out of the reply. */
export function copiesNote(count: number): string {
  return `${PREFIX} Your reply held this same call ${count} times, and it ran once. ${IF_COPIES_MEANT}`;
}

/** The result of a copy that stays in the reply, but does not run. */
export function copyNote(tool: string): string {
  return `${didNotRun(tool)} It is a copy of an earlier call in the same reply. ${IF_COPIES_MEANT}`;
}
