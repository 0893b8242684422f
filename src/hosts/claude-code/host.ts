import { existsSync } from "node:fs";
import type { HookDialect } from "../../entries/hook/dialect.ts";
import { textOf } from "../../util/values.ts";
import type { Host } from "../host.ts";
import { sentArguments } from "./sent-input.ts";
import { isLastAtTokenLimit, isWorthWaitingFor } from "./token-limit.ts";
import { BUILT_INS } from "./tools.ts";
import { learnFromTranscript, transcriptsOf } from "./transcript.ts";

/** The transcript may not be on disk yet. Only hooks get both variables; its shell commands get the first. */
const isLive = (): boolean => Boolean(process.env.CLAUDECODE && process.env.CLAUDE_PROJECT_DIR);

export const claudeCode: Host & HookDialect = {
  hooks: () => [claudeCode],
  wiring: async () => (await import("./install.ts")).claudeCodeWiring,
  proxied: async () => (await import("./proxied.ts")).proxiedClaudeCode,
  logFormat: async () => (await import("./replay.ts")).claudeCodeTranscripts(claudeCode),
  name: "claude-code",
  catalog: "claude-code",
  bundledSchemas: async () => (await import("./schemas.json")).default,
  builtIns: BUILT_INS,
  resumes: ["empty", "reasoning", "limit"],
  learn: learnFromTranscript,
  findLogs: async (session, agent) => transcriptsOf((await import("./folders.ts")).findTranscript(session), agent),
  historyIn: async ([transcript]) => (await import("./conversation.ts")).historyIn(transcript),
  instructionsIn: async ([transcript]) => (await import("./conversation.ts")).instructionsIn(transcript),
  recognises: (payload) =>
    payload.hook_event_name === "PostToolBatch" || "prompt_id" in payload || "permission_mode" in payload,
  // The mod sets this for the session that it guards. A Claude Code started from that session inherits it.
  isLeftToPlugin: (payload) =>
    typeof payload.session_id === "string" && payload.session_id === process.env.TOOL_REPAIR_MOD,
  showsNotices: true,
  hearsStop: true,
  followsBatches: true,
  canRewrite: true,
  hearsNotesBeforeCall: true,
  logPaths: (payload) => transcriptsOf(textOf(payload.transcript_path), textOf(payload.agent_id)),
  async restore(sent, payload, event) {
    const call = { ...sent, ...sentArguments(sent.input) };
    const [transcript] = await claudeCode.logPaths(payload);
    if (event !== "PreToolUse" || transcript === undefined) return call;
    const mayWait = isLive() && isWorthWaitingFor(call);
    return { ...call, cutOff: await isLastAtTokenLimit(call, transcript, mayWait).catch(() => false) };
  },
  validatesItself(tool, payload) {
    const transcript = textOf(payload.transcript_path);
    if (tool.startsWith("mcp__") || transcript === undefined) return false;
    return isLive() || existsSync(transcript);
  },
  async hasSeenResult(callId, payload) {
    const [transcript] = await claudeCode.logPaths(payload);
    return (await (await import("./conversation.ts")).hasLaterReply(callId, transcript)) ?? !isLive();
  },
  isRefusal: (response) => /^(?:<tool_use_error>)?(?:InputValidationError|Error: No such tool)/.test(response),
};
