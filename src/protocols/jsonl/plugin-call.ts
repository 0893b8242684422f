import { isIgnored } from "../../config/profiles.ts";
import type { Settings } from "../../config/settings.ts";
import { isFault, type Outcome } from "../../engine/types.ts";
import { debugLine } from "../../session/debug.ts";
import { type Decision, decide } from "../../session/decide.ts";
import { Examiner } from "../../session/examine.ts";
import type { HostTools as Host } from "../../session/host-tools.ts";
import { SessionMemory } from "../../session/memory.ts";
import { streamedArguments } from "../../session/sent-arguments.ts";
import { tryToAppend } from "../../telemetry/append.ts";
import { createRecord } from "../../telemetry/record.ts";
import { printErrorLine } from "../../util/terminal.ts";
import type { RepairRequest } from "./request.ts";

/** What a plugin is to do with a call: run `arguments` unless `blocked`, and give the model `note`. */
export interface PluginOutcome extends Outcome {
  action: Decision["action"];
  note?: string | undefined;
}

export function passThrough(text: string): PluginOutcome {
  return { status: "unchecked", arguments: text, repairs: [], action: "passed" };
}

/** Judges and records a call that a plugin caught before the host parsed it. */
export async function answerPlugin(
  host: Host,
  request: RepairRequest,
  settings: Settings,
  schemaFolder?: string,
): Promise<PluginOutcome> {
  const { tool, text, session, callId, provider, knownTools } = request;
  if (isIgnored(settings, tool)) return passThrough(text);
  const memory = new SessionMemory(session);
  const logs = session && request.schema === undefined ? await host.findLogs?.(session, request.agent) : undefined;
  const examiner = await Examiner.open(host, settings, memory, logs ?? [], schemaFolder);
  const schema = request.schema === undefined ? undefined : { schema: request.schema, origin: "caller" as const };
  const examination = await examiner.examine({
    tool,
    sent: streamedArguments(text),
    model: request.model,
    provider,
    schema,
    knownTools,
  });
  const { verdict, found, model } = examination;

  const powers = { mode: settings.mode, canRewrite: true, canRewriteText: true, canBlock: !host.hooksSpeakForPlugin };
  const { action, text: note } = await decide(tool, examination, powers, memory);
  const record = createRecord({
    host: host.name,
    session,
    callId,
    model,
    tool,
    outcome: verdict,
    schema: found?.schema,
    action,
  });
  if (isFault(verdict.status))
    await memory.remember(tool, callId, { record, unsaid: host.hooksSpeakForPlugin ? note : undefined });
  if (settings.telemetry) tryToAppend([record]);
  if (settings.debug) await printErrorLine(debugLine(host.name, tool, examination));
  await examiner.save();
  const { status, arguments: repaired = text, ...details } = verdict;
  return { status, arguments: status === "repaired" ? repaired : text, ...details, action, note };
}
