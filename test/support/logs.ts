// Session logs and hook payloads in the shapes that the hosts write them.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { toLines, write } from "./sandbox.ts";

export const RECORD = "mcp__demo__record";
export const RECORD_SCHEMA = {
  type: "object",
  properties: {
    label: { type: "string" },
    limit: { type: "integer" },
    tags: { type: "array", items: { type: "string" } },
    file_path: { type: "string" },
    content: { type: "string" },
    parent: { type: ["string", "null"] },
  },
  required: ["label"],
  additionalProperties: false,
};

const definitions = (tools, schemaKey) =>
  Object.entries(tools).map(([name, schema]) => ({
    name,
    description: schema.description ?? "A tool.",
    [schemaKey]: schema,
  }));

export const claudeRecords = {
  tools: (tools) => ({ type: "api-request-shape", shape: { tools: definitions(tools, "input_schema") } }),
  snapshot: (tools) => ({
    type: "attachment",
    attachment: {
      type: "prompt_snapshot",
      tools: definitions(tools, "input_schema").map((schema) => ({ name: schema.name, schema })),
    },
  }),
  deferred: (tools) => ({
    type: "attachment",
    attachment: { type: "deferred_tools_record", entries: definitions(tools, "input_schema") },
  }),
  reply: (text, model = "glm-5") => ({
    type: "assistant",
    message: { role: "assistant", model, content: [{ type: "text", text }] },
  }),
};

export const dshRecords = {
  tools: (tools, model = "deepseek-v4") => ({
    type: "request/header",
    data: { header: { config: { provider: "scripted", model }, tools: definitions(tools, "parameters") } },
  }),
  reply: (text) => ({ type: "assistant/message", data: { message: { content: [{ type: "text", text }] } } }),
  call: (callId, name, text) => ({ type: "tool/call", data: { callId, name, arguments: text } }),
  result: (callId) => ({ type: "tool/result", data: { message: { source: { kind: "tool", callId } } } }),
};

/** DSH packs each flush as a zstd frame of its own. */
export function logBytes(path, records) {
  return path.endsWith(".zstd")
    ? Buffer.concat(records.map((record) => Bun.zstdCompressSync(toLines([record]))))
    : Buffer.from(toLines(records));
}

const DIALECTS = {
  "claude-code": { file: "transcript.jsonl", records: claudeRecords, keys: { prompt_id: "p1", model: "glm-5" } },
  dsh: { file: "session.jsonl.zstd", records: dshRecords, keys: {} },
  "dsh-codex": { file: "session.jsonl.zstd", records: dshRecords, keys: { turn_id: "1", model: "" } },
};

let callCount = 0;

/** A session whose log offers `tools`, or holds nothing if that is null. */
export function createSession(folder, host, { tools = { [RECORD]: RECORD_SCHEMA }, id = "s1", file } = {}) {
  const { records, keys, ...dialect } = DIALECTS[host];
  const log = join(folder, "logs", id, file ?? dialect.file);
  write(log, logBytes(log, tools ? [records.tools(tools)] : []));
  const common = { session_id: id, transcript_path: log, ...keys };
  const event = (name, tool, input, more) => ({
    ...common,
    hook_event_name: name,
    tool_name: tool,
    tool_input: input,
    tool_use_id: `call-${++callCount}`,
    ...more,
  });
  return {
    log,
    records,
    append: (...more) => appendFileSync(log, logBytes(log, more)),
    before: (tool, input, more) => event("PreToolUse", tool, input, more),
    after: (tool, input, more) => event("PostToolUse", tool, input, { tool_response: "done", ...more }),
    batch: (...calls) => ({
      ...common,
      hook_event_name: "PostToolBatch",
      tool_calls: calls.map(({ tool_name, tool_input, tool_use_id, tool_response }) => ({
        tool_name,
        tool_input,
        tool_use_id,
        tool_response,
      })),
    }),
  };
}
