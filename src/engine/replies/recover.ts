// Checks and repairs the calls that were read from text, as if they had been real calls.
import { isRecord, tryParse } from "../../util/values.ts";
import { checkCall } from "../check-call.ts";
import { LATER, RETRY, splitMessage } from "../fates.ts";
import { parseStrict } from "../json/parse.ts";
import { soleMember } from "../json/tree.ts";
import { Declined } from "../limits.ts";
import { Refusal } from "../refusal.ts";
import { toolsNamedBy } from "../tool-names/match.ts";
import type { Toolbox } from "../toolbox.ts";
import type { Repair } from "../types.ts";
import type { WrittenCall } from "./grammar.ts";
import type { RecoveredCall } from "./outcome.ts";
import { typeArguments } from "./typed-arguments.ts";

/** Why a call may not run. `fault` is for the model, where there is more to say than to send a real call. */
export interface Obstacle {
  tool?: string | undefined;
  fault?: string | undefined;
}

const RECOVERY: Repair = { rule: "leaked-call", path: "" };

export function soleTool(name: string | undefined, toolbox: Toolbox): string | undefined {
  const tools = name === undefined ? [] : toolsNamedBy(name, toolbox.offered ?? toolbox.known ?? [], toolbox);
  return tools.length === 1 ? tools[0] : undefined;
}

/** A free-form tool's input: a raw body, or the one string that the model wrapped it in. */
function freeFormInput({ arguments: written, isRaw }: WrittenCall): unknown {
  if (typeof written !== "string") {
    const value = written.length === 1 ? written[0]?.[1] : undefined;
    return value?.kind === "text" || value?.kind === "untyped" ? value.text : undefined;
  }
  const node = parseStrict(written);
  if (node) return soleMember(node)?.[1].value;
  return isRaw ? written : undefined;
}

function recoverFreeForm(call: WrittenCall, tool: string, toolbox: Toolbox): RecoveredCall | Obstacle {
  const input = freeFormInput(call);
  if (call.tool !== tool && toolbox.policyOf(tool).disabledRules.has("tool-name")) return { tool };
  if (typeof input !== "string" || input.trim() === "")
    return { tool, fault: `${tool} takes one plain text, with no fields.` };
  return { tool, arguments: input, freeForm: true, repairs: [RECOVERY] };
}

/** Takes the faults out of a rejected call's message, for use in the question. A warning about a dry run is kept. */
function faultIn(message: string): string {
  const { fault, lines } = splitMessage(message);
  const last = lines.pop();
  const isDryRun = last === RETRY.dryRun || last === LATER.dryRun;
  return [fault, ...lines, isDryRun && RETRY.dryRun].filter(Boolean).join("\n");
}

function recover(call: WrittenCall, toolbox: Toolbox): RecoveredCall | Obstacle {
  const tool = soleTool(call.tool, toolbox);
  if (tool !== undefined && toolbox.isFreeForm?.(tool)) return recoverFreeForm(call, tool, toolbox);
  const { text, doubtful } =
    typeof call.arguments === "string"
      ? { text: call.arguments, doubtful: [] }
      : typeArguments(call.arguments, tool === undefined ? undefined : toolbox.validatorsOf(tool));
  const outcome = checkCall({ tool: call.tool, arguments: text }, toolbox);
  const value = tryParse(outcome.arguments);
  const isFaulty =
    outcome.status === "rejected" ||
    (outcome.status === "unchecked" && outcome.message !== undefined) ||
    outcome.warnings?.some(({ dryRun }) => dryRun);
  if (isFaulty) return { tool, fault: outcome.message && faultIn(outcome.message) };
  const isInDoubt = !isRecord(value) || doubtful.some((key) => Object.hasOwn(value, key));
  if (tool === undefined || outcome.reason !== undefined || isInDoubt) return { tool };
  return { tool, arguments: outcome.arguments, repairs: [RECOVERY, ...outcome.repairs] };
}

/** Turns a block's calls into ones that may run: all of them, or none. */
export function recoverAll(written: readonly WrittenCall[], toolbox: Toolbox): RecoveredCall[] | Obstacle {
  const calls: RecoveredCall[] = [];
  for (const each of written) {
    try {
      const call = recover(each, toolbox);
      if (!("arguments" in call)) return call;
      calls.push(call);
    } catch (error) {
      if (error instanceof Refusal || error instanceof Declined) return { tool: soleTool(each.tool, toolbox) };
      throw error;
    }
  }
  return calls;
}
