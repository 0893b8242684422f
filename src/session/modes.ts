// What each mode does, and how often the model may be asked again. Plugins bundle this file, so it imports no code.
import type { Mode } from "../state/config/settings.ts";
import type { Turn } from "./turn.ts";

export interface ModeRules {
  /** Which repairs are applied. `complete`: only those that leave no fault. `all`: also those that leave some. */
  repairs: "none" | "complete" | "all";
  /** Which of the faults that are left stop a call. `harmful`: only those that the tool would not catch by itself. */
  blocks: "none" | "all" | "harmful";
  /** Whether the model is told of faults, and asked about calls that it sent as text. */
  givesNotes: boolean;
  /** When the model is told of something suspect in a call that has no schema. */
  notesSuspects: "never" | "always" | "after-failure";
  /** Whether the rules beyond a call's schema act: edits, stalls and loops. Otherwise they are only recorded. */
  assists: boolean;
  /** Whether a finish reason, a call id or a past message is corrected where a client or provider would refuse it. */
  correctsFormat: boolean;
}

const MODE_RULES: Readonly<Record<Mode, ModeRules>> = {
  observe: {
    repairs: "none",
    blocks: "none",
    givesNotes: false,
    notesSuspects: "never",
    assists: false,
    correctsFormat: false,
  },
  block: {
    repairs: "none",
    blocks: "all",
    givesNotes: true,
    notesSuspects: "always",
    assists: false,
    correctsFormat: true,
  },
  rewrite: {
    repairs: "complete",
    blocks: "all",
    givesNotes: true,
    notesSuspects: "always",
    assists: false,
    correctsFormat: true,
  },
  assist: {
    repairs: "all",
    blocks: "harmful",
    givesNotes: true,
    notesSuspects: "after-failure",
    assists: true,
    correctsFormat: true,
  },
};

export function rulesOf({ mode }: { mode: Mode }): ModeRules {
  return MODE_RULES[mode];
}

/** Whether a reply with calls and a plain stop gets a tool-call finish. After a forced tool, `stop` is OpenAI's own. */
export function correctsFinish({ settings, limits }: Pick<Turn, "settings" | "limits">): boolean {
  return rulesOf(settings).correctsFormat && limits.allowedTools?.length !== 1;
}

/** Each question, nudge or retry costs the user a request, so at most this many come in a row. */
export const MAX_RETRIES = 2;
/** From one user message to the next. */
export const MAX_NUDGES = 5;
