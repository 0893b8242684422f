import { toolboxFor } from "./config/profiles.ts";
import { type Config, checkConfig, DEFAULT_SETTINGS, type Settings } from "./config/settings.ts";
import { checkCall } from "./engine/check-call.ts";
import { compileOnce } from "./engine/schema/compile.ts";
import type { Validators } from "./engine/schema/validators.ts";
import type { BuiltIns, JsonSchema, Outcome } from "./engine/types.ts";

export interface ToolCall {
  tool: string;
  /** A string is the raw text that the model sent. Anything else is taken as already parsed. */
  arguments: unknown;
  schema?: JsonSchema | object | undefined;
  /** `provider/model`, or the model's name alone. */
  model?: string | undefined;
  config?: Config | undefined;
  /** The names of all the tools on offer, for a "did you mean" when `tool` is not one of them. */
  knownTools?: readonly string[] | undefined;
}

function argumentText(value: unknown): string | undefined {
  try {
    return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  } catch {
    // Cyclic, or nested too deeply to print.
    return undefined;
  }
}

/** `repairToolCall` for a caller that has checked its settings already. */
export function repairWithSettings(call: ToolCall, settings: Settings, builtIns: BuiltIns = {}): Outcome {
  const { tool, schema, model, knownTools } = call;
  const text = argumentText(call.arguments);
  if (text === undefined) return { status: "unchecked", arguments: "", repairs: [] };
  const validatorsOf = (): Validators | undefined =>
    schema === undefined || schema === null ? undefined : compileOnce(schema as JsonSchema);
  const toolbox = toolboxFor(settings, model ?? undefined, builtIns, { known: knownTools, validatorsOf });
  return checkCall({ tool, arguments: text }, toolbox);
}

/** Checks one tool call, and repairs it if there is exactly one safe way to. Throws only for an invalid `config`. */
export function repairToolCall(call: ToolCall): Outcome {
  return repairWithSettings(
    call,
    call.config ? { ...DEFAULT_SETTINGS, ...checkConfig(call.config) } : DEFAULT_SETTINGS,
  );
}
