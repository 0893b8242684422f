import { routeOf } from "../../config/profiles.ts";
import { type Config, checkConfig, DEFAULT_SETTINGS } from "../../config/settings.ts";
import { isFault, type Outcome } from "../../engine/types.ts";
import { repairWithSettings } from "../../repair-tool-call.ts";
import { mapToolCalls, type StreamChunk, type StreamedCall, type StreamTool } from "./stream.ts";
import { BUILT_INS } from "./tools.ts";

/** DSH's own request options fit as they are. */
export interface StreamOptions {
  tools?: readonly StreamTool[] | undefined;
  provider?: string | undefined;
  model?: string | undefined;
  config?: Config | undefined;
  /** Called before each call's `block-end`. Deny a `rejected` call, with `outcome.message` as the reason. */
  onOutcome?: ((outcome: Outcome, call: StreamedCall) => void) | undefined;
}

/**
 * Repairs the tool calls in a DSH `llm/stream`, in this process and with no I/O. A rejected call keeps the text that
 * the model sent, so that one which an adapter has closed off cannot pass for whole.
 */
export function repairToolCallStream<Chunk extends StreamChunk>(
  stream: AsyncIterable<Chunk>,
  options: StreamOptions = {},
): AsyncGenerator<Chunk> {
  const settings = { ...DEFAULT_SETTINGS, mode: "rewrite" as const, ...checkConfig(options.config ?? {}) };
  const model = routeOf(options.provider, options.model);
  const knownTools = options.tools?.map(({ name }) => name);
  return mapToolCalls(stream, (call) => {
    const schema = options.tools?.find(({ name }) => name === call.name)?.parameters;
    const outcome = repairWithSettings(
      { tool: call.name, arguments: call.arguments, schema, model, knownTools },
      settings,
      BUILT_INS,
    );
    options.onOutcome?.(outcome, call);
    if (settings.mode === "observe" || !isFault(outcome.status)) return undefined;
    return settings.mode === "rewrite" ? outcome.arguments : call.arguments;
  });
}
