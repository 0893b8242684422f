import { dig, textOf } from "../../engine/json/values.ts";
import { sizeOf } from "../../io/log-chunks.ts";
import { aliasesOf } from "../aliases.ts";
import type { HookHost } from "../host.ts";
import { rawArguments } from "../sent-arguments.ts";
import { learnFromTranscript, spreadString, transcriptsOf, unparsedInput } from "./transcript.ts";

export const claudeCode: HookHost = {
  name: "claude-code",
  catalog: "claude-code",
  bundledSchemas: async () => (await import("../../schemas/bundled/claude-code.json")).default,
  aliases: {
    Read: aliasesOf("file_path"),
    Write: aliasesOf("file_path", "content"),
    Edit: aliasesOf("file_path", "old_string", "new_string", "replace_all"),
    NotebookEdit: aliasesOf("notebook_path"),
    Bash: aliasesOf("command"),
    Glob: aliasesOf("pattern"),
    Grep: aliasesOf("pattern"),
    WebFetch: aliasesOf("url"),
    TodoWrite: aliasesOf("todos"),
    Agent: aliasesOf("subagent_type"),
  },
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
