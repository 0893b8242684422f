import { checkArguments } from "./check-arguments.ts";
import type { Toolbox } from "./toolbox.ts";
import type { Outcome } from "./types.ts";

export interface SentCall {
  tool: string;
  /** The raw text that the model sent. */
  arguments: string;
  /** Whether the reply that holds the call hit the token limit. */
  cutOff?: boolean | undefined;
}

/** Checks one call's name and arguments. Never throws: a call that cannot be checked is `unchecked`. */
export function checkCall({ tool, arguments: text, cutOff }: SentCall, toolbox: Toolbox): Outcome {
  if (toolbox.isIgnored(tool)) return { status: "unchecked", arguments: text, repairs: [] };
  const [validators, policy] = [toolbox.validatorsOf(tool), toolbox.policyOf(tool)];
  return checkArguments({ tool, text, cutOff, validators, policy, knownTools: toolbox.offered ?? toolbox.known });
}
