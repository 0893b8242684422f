// Claude Code: its built-in tools, the payloads of its command hooks, and how the proxy starts it.
//
// The command hooks see less than the mod in plugin.ts:
// - A built-in call that fails its schema, and any call that is not JSON, is refused before PreToolUse. Only
//   PostToolBatch shows it, so it can get a note but no repair.
// - An MCP call is not validated, and reaches PreToolUse with its top-level numbers, booleans and collections unquoted.
// - A Markdown link in a `file_path` arrives with `http://` shortened to `http:/`.
// - The Stop hook is not told why a reply ended, so one that a gateway's filter cut off at a colon looks like a stall.
import { existsSync } from "node:fs";
import type { BuiltIns } from "../../engine/tools.ts";
import type { HookDialect, Payload } from "../../entries/hook/payload.ts";
import type { ProxiedHost } from "../../entries/proxy/proxied-host.ts";
import type { LoggingHost } from "../../reports/scan/log-format.ts";
import { textOf } from "../../util/values.ts";
import { builtIn, type FileBehaviour, GLOB_ALIASES, GREP_ALIASES } from "../aliases.ts";
import type { Host } from "../host.ts";
import { sentArguments } from "./sent-input.ts";
import {
  findTranscript,
  hasLaterReply,
  historyIn,
  instructionsIn,
  isLastAtTokenLimit,
  isLikelyToHitLimit,
  learnFromTranscript,
  transcriptsOf,
} from "./transcript.ts";

const behaviour: FileBehaviour = {
  pathForms: ["relative", "home"],
  refusesCarriageReturns: true,
  straightens: "quotes",
};
const reading: FileBehaviour = { ...behaviour, success: /^ *\d+[\t→]/m };
const writing: FileBehaviour = { ...behaviour, success: /^(?:File created successfully|The file .* has been updated)/ };

export const BUILT_INS: BuiltIns = {
  Read: builtIn("read", ["file_path"], { behaviour: reading, blanks: ["pages"] }),
  Write: builtIn("write", ["file_path", "content"], { behaviour: writing }),
  Edit: builtIn("edit", ["file_path", "old_string", "new_string", "replace_all"], { behaviour: writing }),
  NotebookEdit: builtIn("other", ["notebook_path"]),
  Bash: builtIn("shell", ["command", "run_in_background"]),
  Glob: builtIn("glob", [], { aliases: GLOB_ALIASES }),
  Grep: builtIn("grep", ["pattern", "glob"], { aliases: GREP_ALIASES }),
  WebFetch: builtIn("fetch", ["url"]),
  WebSearch: builtIn("search", []),
  TodoWrite: builtIn("todos", ["todos"]),
  Agent: builtIn("agent", ["subagent_type"]),
  Skill: builtIn("skill", ["skill"]),
  PowerShell: { runsCommands: true },
  // These run git, and change the working folder.
  EnterWorktree: { runsCommands: true },
  ExitWorktree: { runsCommands: true },
  TaskOutput: { waits: true },
  Monitor: { waits: true },
  ScheduleWakeup: { waits: true },
  ListAgents: { waits: true },
};

const DEFERRED_LIST = /^The following deferred tools are now available.*\n((?:[\w.-]+(?:\n|$))+)/gm;

const proxiedClaudeCode: ProxiedHost = {
  programs: ["claude", "claude-code"],
  pointAt(url) {
    // An installed plugin would check and count each call a second time.
    const env = { ANTHROPIC_BASE_URL: url, TOOL_REPAIR_DISABLE: "1" };
    // `env` in the user's settings overrules the environment, and this flag overrules that.
    return { args: ["--settings", JSON.stringify({ env })], env };
  },
  unlistedTools(history) {
    const lists = history.userTexts().flatMap((text) => [...text.matchAll(DEFERRED_LIST)]);
    const names = new Set(lists.flatMap(([, list = ""]) => list.trim().split("\n")));
    return [...names].map((name) => ({ name }));
  },
};

/**
 * Whether a running Claude Code started this process as a hook, in which case the transcript may not be on disk yet.
 * A command in Claude Code's shell gets only the first variable.
 */
const isRunByClaudeCode = (): boolean => Boolean(process.env.CLAUDECODE && process.env.CLAUDE_PROJECT_DIR);

const logPaths = (payload: Payload): string[] =>
  transcriptsOf(textOf(payload.transcript_path), textOf(payload.agent_id));

export const claudeCode: Host & HookDialect & LoggingHost = {
  hooks: () => [claudeCode],
  wiring: async () => (await import("./install.ts")).claudeCodeWiring,
  proxied: async () => proxiedClaudeCode,
  logFormat: async () => (await import("./replay.ts")).claudeCodeTranscripts(claudeCode),
  name: "claude-code",
  catalog: "claude-code",
  bundledSchemas: async () => (await import("./schemas.json")).default,
  builtIns: BUILT_INS,
  resumes: ["empty", "reasoning", "limit"],
  learn: learnFromTranscript,
  findLogs: async (session, agent) => transcriptsOf(findTranscript(session), agent),
  historyIn: ([transcript]) => historyIn(transcript),
  instructionsIn: ([transcript]) => instructionsIn(transcript),
  recognises: (payload) =>
    payload.hook_event_name === "PostToolBatch" || "prompt_id" in payload || "permission_mode" in payload,
  // The mod sets this variable to its session's id. A mere flag would be inherited by a Claude Code started from there.
  isLeftToPlugin: (payload) =>
    typeof payload.session_id === "string" && payload.session_id === process.env.TOOL_REPAIR_MOD,
  showsNotices: true,
  replyOf({ last_assistant_message: text }) {
    const content = textOf(text);
    return content === undefined ? undefined : { content };
  },
  followsBatches: true,
  canRewrite: true,
  hearsNotesBeforeCall: true,
  logPaths,
  async restore(sent, payload, event) {
    const call = { ...sent, ...sentArguments(sent.input) };
    const [transcript] = logPaths(payload);
    if (event !== "PreToolUse" || transcript === undefined) return call;
    const mayWait = isRunByClaudeCode() && isLikelyToHitLimit(call);
    return { ...call, cutOff: await isLastAtTokenLimit(call, transcript, mayWait).catch(() => false) };
  },
  validatesItself(tool, payload) {
    const transcript = textOf(payload.transcript_path);
    if (tool.startsWith("mcp__") || transcript === undefined) return false;
    return isRunByClaudeCode() || existsSync(transcript);
  },
  async hasSeenResult(callId, payload) {
    const [transcript] = logPaths(payload);
    return (await hasLaterReply(callId, transcript)) ?? !isRunByClaudeCode();
  },
  isRefusal: (response) => /^(?:<tool_use_error>)?(?:InputValidationError|Error: No such tool)/.test(response),
};
