import type { HookHost } from "../../protocols/hook/dialect.ts";
import { rawArguments } from "../../session/sent-arguments.ts";
import { sizeOf } from "../../util/log-chunks.ts";
import { dig, textOf } from "../../util/values.ts";
import type { Host } from "../host.ts";
import { BUILT_INS } from "./tools.ts";
import { learnFromTranscript, spreadString, transcriptsOf, unparsedInput } from "./transcript.ts";

export const claudeCode: Host & HookHost = {
  hooks: () => [claudeCode],
  wiring: async () => (await import("./wiring.ts")).claudeCodeWiring,
  logFormat: async () => (await import("./replay.ts")).claudeCodeTranscripts,
  name: "claude-code",
  catalog: "claude-code",
  bundledSchemas: async () => (await import("./schemas.json")).default,
  builtIns: BUILT_INS,
  learn: learnFromTranscript,
  findLogs: async (session, agent) => transcriptsOf((await import("./folders.ts")).findTranscript(session), agent),
  hooksSpeakForPlugin: true,
  canRewrite: true,
  hearsNotesBeforeCall: true,
  logPaths: (payload) => transcriptsOf(textOf(payload.transcript_path), textOf(payload.agent_id)),
  restore(call) {
    const input = typeof call.arguments === "object" ? call.arguments.value : undefined;
    const spread = spreadString(input);
    if (spread !== undefined) return { ...call, arguments: rawArguments(JSON.stringify(spread)) };
    const unparsed = unparsedInput(input);
    if (!unparsed) return call;
    return { ...call, arguments: unparsed.whole ? rawArguments(unparsed.raw) : "abridged" };
  },
  async validatesItself(tool, payload) {
    const transcript = textOf(dig(payload, "transcript_path"));
    if (tool.startsWith("mcp__") || transcript === undefined) return false;
    // The transcript may not be on disk yet. Only hooks get both variables; its shell commands get the first.
    return (
      Boolean(process.env.CLAUDECODE && process.env.CLAUDE_PROJECT_DIR) || (await sizeOf(transcript)) !== undefined
    );
  },
  isRefusal: (response) => /^(?:<tool_use_error>)?(?:InputValidationError|Error: No such tool)/.test(response),
};
