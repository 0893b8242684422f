import { isIgnored } from "../../config/profiles.ts";
import type { Settings } from "../../config/settings.ts";
import { type Examination, Examiner } from "../../session/examine.ts";
import { SessionMemory } from "../../session/memory.ts";
import type { TelemetryRecord } from "../../telemetry/record.ts";
import { textOf } from "../../util/values.ts";
import type { HookCall, HookHost } from "./dialect.ts";
import type { HookInput } from "./payload.ts";

export interface HookContext extends HookInput {
  host: HookHost;
  settings: Settings;
  session: string | undefined;
  memory: SessionMemory;
}

export interface ExaminedCall extends Examination {
  call: HookCall;
  validatedByHost: boolean;
}

export interface HookResult {
  /** The JSON text for stdout. */
  answer?: string | undefined;
  records: TelemetryRecord[];
}

const ABRIDGED =
  "[tool-repair] The call's arguments are not valid JSON. Send one object in strict JSON; if it is long, send less at once, in several smaller calls.";

async function examineCall(sent: HookCall, context: HookContext, examiner: Examiner): Promise<ExaminedCall> {
  const { host, payload, event } = context;
  const call = (await host.restore?.(sent, payload, event)) ?? sent;
  const { tool } = call;
  const validatedByHost = (await host.validatesItself?.(tool, payload)) ?? false;
  // The Codex bridge's `model` is a label from its own config.
  const model =
    host.name === "dsh-codex" ? ((await examiner.modelOf(tool)) ?? textOf(payload.model)) : textOf(payload.model);
  if (typeof call.arguments === "object") {
    // Only the batch shows the input as the model sent it; other events show it after the host's own changes.
    const skipSchema = validatedByHost && event !== "PostToolBatch";
    return { call, validatedByHost, ...(await examiner.examine({ tool, sent: call.arguments, model, skipSchema })) };
  }
  const verdict =
    call.arguments === "abridged"
      ? { status: "rejected" as const, message: ABRIDGED }
      : { status: "unchecked" as const };
  return {
    call,
    validatedByHost,
    verdict: { ...verdict, repairs: [] },
    found: undefined,
    model,
    restsOnUnconfirmedSchema: false,
  };
}

/** Answers one hook payload. */
export async function runHook(
  input: HookInput,
  host: HookHost,
  settings: Settings,
  schemaFolder: string | undefined,
): Promise<HookResult & { examined: ExaminedCall[]; saveState(): Promise<void> }> {
  const session = textOf(input.payload.session_id);
  const memory = new SessionMemory(session);
  const context: HookContext = { ...input, host, settings, session, memory };
  const examiner = await Examiner.open(host, settings, memory, host.logPaths(input.payload), schemaFolder);
  const examined: ExaminedCall[] = [];
  for (const call of input.calls)
    if (!isIgnored(settings, call.tool)) examined.push(await examineCall(call, context, examiner));

  let result: HookResult = { records: [] };
  const [first] = examined;
  if (input.event !== "PreToolUse") result = await (await import("./after-call.ts")).afterCalls(examined, context);
  else if (first?.verdict.message !== undefined)
    result = await (await import("./before-call.ts")).beforeCall(first, context);
  return { ...result, examined, saveState: () => examiner.save() };
}
