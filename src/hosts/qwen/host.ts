// Qwen Code: its built-in tools, the payloads of its command hooks, and how the proxy and `doctor --live` start it. It
// has no plugin, because its hooks run after it has validated a call and carry no schema. It runs a quoted `<invoke>`
// block outside a code fence by itself, with or without the proxy.
import { join } from "node:path";
import type { BuiltIns } from "../../engine/tools.ts";
import type { HookDialect } from "../../entries/hook/payload.ts";
import type { HistoryTexts, ProxiedHost } from "../../entries/proxy/proxied-host.ts";
import type { HostProgram } from "../../install/wiring.ts";
import type { OfferedTool } from "../../session/turn.ts";
import { expandHome, userHome } from "../../state/config/environment.ts";
import { dig, textOf, tryParse } from "../../util/values.ts";
import { builtIn, type FileBehaviour, GLOB_ALIASES } from "../aliases.ts";
import type { Host } from "../host.ts";

const behaviour: FileBehaviour = { pathForms: [], straightens: "punctuation" };
const writing: FileBehaviour = {
  ...behaviour,
  success: /^(?:Successfully |Created new file|The file: .* has been updated)/,
};

export const BUILT_INS: BuiltIns = {
  read_file: builtIn("read", ["file_path"], { behaviour }),
  write_file: builtIn("write", ["file_path", "content"], { behaviour: writing }),
  edit: builtIn("edit", ["file_path", "old_string", "new_string", "replace_all"], { behaviour: writing }),
  notebook_edit: builtIn("other", ["notebook_path"]),
  run_shell_command: builtIn("shell", ["command", "is_background"]),
  glob: builtIn("glob", [], { aliases: GLOB_ALIASES }),
  grep_search: builtIn("grep", ["pattern", "path", "glob"]),
  web_fetch: builtIn("fetch", ["url"]),
  todo_write: builtIn("todos", ["todos"]),
  agent: builtIn("agent", ["subagent_type"]),
  skill: builtIn("skill", ["skill"]),
  list_directory: { readsOnly: true },
  list_agents: { waits: true },
  monitor: { waits: true },
  loop_wakeup: { waits: true },
};

/** Reminders name the deferred tools, and only the results of `tool_search` hold their schemas. */
function deferredTools(history: HistoryTexts): OfferedTool[] {
  const reminders = history.userTexts().filter((text) => text.includes("`tool_search`"));
  const names = reminders.flatMap((text) => [...text.matchAll(/^- "([\w.-]+)"/gm)].map(([, name = ""]) => name));
  const schemas = new Map<string, unknown>(names.map((name) => [name, undefined]));
  for (const line of history.resultsOf("tool_search").flatMap((result) => result.split("\n"))) {
    const found = tryParse(/^<function>(.*)<\/function>$/s.exec(line)?.[1] ?? "");
    const name = textOf(dig(found, "name"));
    if (name) schemas.set(name, dig(found, "parametersJsonSchema"));
  }
  return [...schemas].map(([name, schema]) => ({ name, schema }));
}

const proxied: ProxiedHost = {
  programs: ["qwen", "qwen-code"],
  pointAt: (url) => ({ env: { OPENAI_BASE_URL: url, ANTHROPIC_BASE_URL: url } }),
  unlistedTools: deferredTools,
  hasFailed(result) {
    const status = /^Exit Code: (.+)$/m.exec(result)?.[1];
    return status === undefined ? undefined : status !== "0";
  },
};

const program: HostProgram = {
  name: "qwen",
  testedVersions: ["0.24.4"],
  isProxyable: true,
  launch({ home, url, model, apiKey }) {
    const settings = { privacy: { usageStatisticsEnabled: false } };
    return {
      args: ["--auth-type", "openai", "-p", "go"],
      files: { [join(home, ".qwen", "settings.json")]: JSON.stringify(settings) },
      env: { OPENAI_BASE_URL: url, OPENAI_API_KEY: apiKey, OPENAI_MODEL: model },
    };
  },
};

export const qwen: Host & HookDialect = {
  name: "qwen",
  catalog: "qwen",
  builtIns: BUILT_INS,
  wrapper: { tool: "tool_call", isRequired: false },
  resumes: ["empty", "reasoning", "limit"],
  program: async () => program,
  proxied: async () => proxied,
  historyFolder: () =>
    `${expandHome(process.env.QWEN_RUNTIME_DIR || process.env.QWEN_HOME) || `${userHome()}/.qwen`}/projects`,
  hooks: () => [qwen],
  // Its payloads and variables are otherwise like those of Claude Code.
  isUnmistakable: (payload) =>
    "timestamp" in payload &&
    ("tool_call_id" in payload ||
      /########\d/.test(textOf(payload.prompt_id) ?? "") ||
      /[\\/]chats[\\/][^\\/]+$/.test(textOf(payload.transcript_path) ?? "")),
  // Qwen Code makes up a new `tool_use_id` for each hook, except in a batch. The model's id is in `tool_call_id`.
  restore: (call, payload) => ({ ...call, id: textOf(payload.tool_call_id) ?? call.id }),
  // It runs its hooks on calls that it has validated and coerced.
  validatesItself: () => true,
};
