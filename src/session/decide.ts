import type { Mode } from "../config/settings.ts";
import { repairNote, withFate } from "../engine/messages.ts";
import { isFault, type RuleName } from "../engine/types.ts";
import type { Examination } from "./examine.ts";
import type { SessionMemory } from "./memory.ts";

export interface Decision {
  action: "passed" | "rewritten" | "blocked";
  /** For the model: the reason for a block, or else a note. */
  text?: string | undefined;
}

export interface Powers {
  mode: Mode;
  canRewrite: boolean;
  /** False for a command hook, because the user's other guard hooks judge the original text. */
  canRewriteText: boolean;
  canBlock: boolean;
}

const TEXT_RULES: readonly RuleName[] = ["autolink", "template-markers"];
const BLOCKS_ON_UNCONFIRMED_SCHEMA = 2;

/** What to do about a call that has not run yet. */
export async function decide(
  tool: string,
  examination: Examination,
  powers: Powers,
  memory: SessionMemory,
): Promise<Decision> {
  const { status, repairs, message = "", arguments: text } = examination.verdict;
  if (powers.mode === "observe") return { action: "passed" };
  if (!isFault(status)) return { action: "passed", text: message || undefined };

  const mayRewrite =
    powers.canRewrite && (powers.canRewriteText || !repairs.some(({ rule }) => TEXT_RULES.includes(rule)));
  if (status === "repaired" && powers.mode === "rewrite" && mayRewrite) {
    const unnoted = await memory.unnoted(repairs);
    return { action: "rewritten", text: unnoted.length > 0 ? repairNote(tool, unnoted) : undefined };
  }
  if (!powers.canBlock) return { action: "passed", text: message };
  // A model that insists may know the tool better than a stale schema does.
  const identity = JSON.stringify([tool, text, repairs, message]);
  if (examination.restsOnUnconfirmedSchema && (await memory.triedBefore(identity, BLOCKS_ON_UNCONFIRMED_SCHEMA)))
    return { action: "passed" };
  return { action: "blocked", text: withFate(message, "stopped") };
}
